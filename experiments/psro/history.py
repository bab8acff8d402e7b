"""`psro.json`: where PSRO started, and each iteration that it has finished."""

import dataclasses
import pathlib
from typing import Any

from opre.analysis import intervals
from opre.core import labels
from opre.core import settings
from opre.io import columns
from opre.runs import reuse
from opre.runs import versioned

NAME = "psro.json"

_VERSION = 3
_MAX_STATISTICS_SHOWN = 3
_MAX_PLAYERS_SHOWN = 3


@settings.frozen
class Start:
  """What a resume must repeat, beside the settings of training.

  Attributes:
    players: The first population: names, and fingerprints of their weights.
    weights: The first mixture, or None for the Nash equilibrium.
    episodes: For each estimate of exploitability.
    pair_episodes: For each pair of the meta-game.
  """

  players: dict[str, str | None]
  weights: list[float] | None
  episodes: int
  pair_episodes: int


@settings.frozen
class Estimate:
  """How a response does against a mixture, on episodes that chose nothing.

  Attributes:
    exploitability: What a seat gains by playing the response instead of the
      mixture. A better response may exist, so it is a lower bound.
    exploitability_ci95: Student's interval over the episodes.
    mean_return: The response's. In a zero-sum game it equals the gain.
    win_rate: The share of all episodes in which that return is positive.
    loss_rate: The share in which it is negative.
    statistics: The game's figures for the response, such as what it collects,
      as means over episodes.
  """

  exploitability: float
  exploitability_ci95: intervals.Interval | None
  mean_return: float
  win_rate: float
  loss_rate: float
  statistics: dict[str, float]


@settings.frozen
class Iteration:
  """One best response.

  Attributes:
    response: Its name in the meta-game, with which its run folders' begin.
    snapshot: Its weights, within PSRO's folder.
    steps: The steps that it learned from.
    mixture: The players that it trained against, with their weights.
    estimate: How it does against them.
    label: What that was measured on. Version 1 has none.
    inputs: Of the game, the agent, the first population and these weights.
      Version 1 has none.
    unchecked: Whether it rests on anything that was kept without inputs.
    tried: Where there was a choice, what the best of each run folder gained on
      the episodes that made it. Versions 1 and 2 have none.
  """

  response: str
  snapshot: str
  steps: int
  mixture: dict[str, float]
  estimate: Estimate
  label: labels.Label | None = None
  inputs: dict[str, Any] | None = None
  unchecked: bool = True
  tried: dict[str, float] = dataclasses.field(default_factory=dict)


@settings.frozen
class History:
  start: Start
  iterations: tuple[Iteration, ...] = ()


def save(folder: pathlib.Path, history: History) -> None:
  versioned.write(folder / NAME, _VERSION, history)


def read(folder: pathlib.Path) -> History | None:
  """Returns None if PSRO has not started in `folder`."""
  path = folder / NAME
  if not path.exists():
    return None
  remedy = "Delete it, and the same command rebuilds it from the responses."
  return versioned.read(path, _VERSION, History, f"is damaged. {remedy}")


def text(history: History) -> str:
  """Returns a table with the game's first few statistics."""
  names = list(history.iterations[0].estimate.statistics)
  names = names[:_MAX_STATISTICS_SHOWN]
  rows = []
  for each in history.iterations:
    score = each.estimate
    rows.append(
      [
        each.snapshot.partition("/")[0],
        f"{each.steps:,}",
        columns.estimate(score.exploitability, score.exploitability_ci95),
        f"{score.win_rate:.1%}",
        *(f"{score.statistics[name]:.2f}" for name in names),
        mixture_text(each.mixture),
      ]
    )
  header = ["response", "steps", "exploitability", "wins", *names, "against"]
  lines = [
    columns.text(header, rows),
    "Each exploitability is a lower bound for the mixture, with its 95% "
    f"interval over {history.start.episodes:,} episodes.",
  ]
  for each in history.iterations:
    if len(each.tried) > 1:
      gains = ", ".join(f"{name} {x:+.2f}" for name, x in each.tried.items())
      lines.append(f"It was chosen on other episodes, from: {gains}.")
  if unchecked := [e.response for e in history.iterations if e.unchecked]:
    lines.append(
      f"Unchecked: {', '.join(unchecked)}, from results that were "
      f"{reuse.UNCHECKED}."
    )
  return "\n".join(lines)


def mixture_text(mixture: dict[str, float]) -> str:
  names = sorted(mixture, key=lambda name: -mixture[name])
  parts = [f"{mixture[name]:.0%} {name}" for name in names[:_MAX_PLAYERS_SHOWN]]
  if rest := len(names) - len(parts):
    parts.append(f"{rest} more")
  return ", ".join(parts)
