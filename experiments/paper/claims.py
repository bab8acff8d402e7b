"""The claims of section 5 of the paper, each with the test that decides it."""

from collections.abc import Callable, Collection, Iterator, Sequence
import functools
from typing import NamedTuple

import numpy as np

from opre.analysis import verdicts
from opre.experiments.paper import design
from opre.experiments.paper import measurements

NOT_RUN = "not run"
_BASELINES = ("baseline", "baseline_cc")

# Gives an agent's values in an experiment, and raises KeyError if it has none.
_Lookup = Callable[..., list[float]]


class Finding(NamedTuple):
  """The verdict on one claim.

  Attributes:
    section: Of the paper.
    game: Its name.
    claim: In our words.
    verdict: One of `verdicts`, or `NOT_RUN`.
    steps: Its budget: the fewest that any player behind it learned from.
  """

  section: str
  game: str
  claim: str
  verdict: str
  steps: int | None = None


def judge(
  measured: Sequence[measurements.Measurement],
  experiments: Collection[str] = tuple(design.EXPERIMENTS),
) -> Iterator[Finding]:
  """Yields every claim that `experiments` can test.

  One that lacks a measurement is `NOT_RUN`.
  """
  found = {each[:4]: each for each in measured}
  used: list[measurements.Measurement] = []

  def get(
    game: str, experiment: str, agent: str, quantity: str = "mean_return"
  ) -> list[float]:
    if experiment not in experiments:
      raise _UntestableError
    used.append(found[game, experiment, agent, quantity])
    return used[-1].values

  for section, games, claim, test in _CLAIMS:
    for game in games:
      used.clear()
      try:
        verdict = test(functools.partial(get, game))
      except KeyError:
        yield Finding(section, game, claim, NOT_RUN)
      except _UntestableError:
        continue
      else:
        steps = min((each.steps for each in used if each.steps), default=None)
        yield Finding(section, game, claim, verdict, steps)


class _UntestableError(Exception):
  """A claim needs an experiment that its tier does not have."""


def _leads(
  experiment: str,
  agent: str,
  others: Sequence[str],
  quantity: str = "mean_return",
) -> Callable[[_Lookup], str]:
  def test(get: _Lookup) -> str:
    first = get(experiment, agent, quantity)
    return verdicts.every(
      verdicts.exceeds(first, get(experiment, other, quantity))
      for other in others
      if other != agent
    )

  return test


def _all_exploit(get: _Lookup) -> str:
  return verdicts.every(
    verdicts.exceeds(get("exploit", agent), 0.0) for agent in design.MAIN
  )


def _baselines_near_zero(get: _Lookup) -> str:
  """Near means within a tenth of what the best agent gains by exploiting."""
  best = max(np.mean(get("exploit", agent)) for agent in design.MAIN)
  return verdicts.every(
    verdicts.exceeds(float(best) / 10, get("generalise", agent))
    for agent in _BASELINES
  )


def _exploiting_pays_more(get: _Lookup) -> str:
  return verdicts.exceeds(get("exploit", "opre"), get("generalise", "opre"))


def _ablations_fall_short(get: _Lookup) -> str:
  return verdicts.every(
    verdicts.exceeds(get("generalise", "opre"), get("ablations", agent))
    for agent in design.ABLATIONS
  )


def _nash_is_opre(get: _Lookup) -> str:
  weight = sum(get("tournament", a, "nash_weight")[0] for a in design.MAIN[:2])
  if weight > 0.9:
    return verdicts.REPRODUCED
  return verdicts.NOT_REPRODUCED if weight < 0.5 else verdicts.UNDECIDED


def _options_divide_the_resources(get: _Lookup) -> str:
  whole = {count == 3 for count in get("options", "opre", "resources")}
  if len(whole) > 1:
    return verdicts.UNDECIDED
  return verdicts.REPRODUCED if True in whole else verdicts.NOT_REPRODUCED


_BOTH, _RWS = design.GAMES, ("rws",)
_CLAIMS = (
  ("5.2", _BOTH, "Every agent learns to beat the pure opponents", _all_exploit),
  (
    "5.2",
    _BOTH,
    "OPRE mix PG exploits them best",
    _leads("exploit", "opre_mix_pg", design.MAIN),
  ),
  (
    "5.2",
    _BOTH,
    "Baseline CC does no better than Baseline",
    _leads("exploit", "baseline", ["baseline_cc"]),
  ),
  (
    "5.3",
    _BOTH,
    "From self-play, OPRE's return is above both baselines'",
    _leads("generalise", "opre", _BASELINES),
  ),
  (
    "5.3",
    _BOTH,
    "It is above OPRE mix PG's too",
    _leads("generalise", "opre", ["opre_mix_pg"]),
  ),
  ("5.3", _BOTH, "The baselines stay near zero", _baselines_near_zero),
  (
    "5.3",
    _BOTH,
    "OPRE has more victories than the baselines",
    _leads("generalise", "opre", _BASELINES, "victories"),
  ),
  ("5.3", _BOTH, "OPRE gains more by exploiting", _exploiting_pays_more),
  ("5.4", _RWS, "Every ablation falls short of OPRE", _ablations_fall_short),
  (
    "5.5",
    _RWS,
    "OPRE wins the most from the other architectures",
    _leads("tournament", "opre", design.MAIN, "payoff"),
  ),
  ("5.5", _RWS, "The Nash equilibrium is made of OPREs", _nash_is_opre),
  (
    "5.5",
    _RWS,
    "OPRE's populations are the most diverse",
    _leads("tournament", "opre", design.MAIN, "diversity"),
  ),
  (
    "5.6",
    _RWS,
    "Each resource has an option that collects it",
    _options_divide_the_resources,
  ),
)
