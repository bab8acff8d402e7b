"""What a table of payoffs says about its players (section 5.5 of the paper)."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from opre.analysis import bootstrap
from opre.analysis import nash
from opre.analysis import tables
from opre.core import settings

Interval = tuple[float, float]  # 95%, from the bootstrap.


@settings.frozen
class Standing:
  """A player's line in the ranking.

  Attributes:
    name: The player's.
    architecture: None if unknown.
    population: None if it has none.
    mean_payoff: Against the other players.
    standard_error: Of that mean.
    payoff_against_nash: At most 0. Clones of an opponent do not sway it.
    in_nash: The share of the bootstrap's draws in which it has weight.
  """

  name: str
  architecture: str | None
  population: str | None
  mean_payoff: float
  standard_error: float | None
  payoff_against_nash: float
  in_nash: float | None


@settings.frozen
class Architectures:
  """The mean payoff of one architecture's players against another's."""

  names: list[str]
  payoffs: list[list[float]]
  standard_errors: list[list[float]] | None


@settings.frozen
class Population:
  """The diversity of two or more players, in the game among themselves."""

  name: str
  architecture: str | None  # If they share one.
  size: int
  effective_diversity: float
  effective_diversity_ci95: Interval | None


@settings.frozen
class Summary:
  """The content of `nash.json`. Intervals are None without a bootstrap.

  Attributes:
    weights: The maximum-entropy Nash equilibrium, in the order of the table.
    weights_ci95: By name.
    effective_diversity: Of all the players together.
    effective_diversity_ci95: Its interval.
    ranking: By mean payoff, best first.
    architectures: Payoffs between them.
    populations: The diversity of each.
    bootstrap_draws: How many tables were drawn for the intervals.
    asymmetry: As in `tables.Table`.
    notes: As in `tables.Table`.
    source: The file that was read, or the game, rules, episodes and seed.
  """

  weights: dict[str, float]
  weights_ci95: dict[str, Interval] | None
  effective_diversity: float
  effective_diversity_ci95: Interval | None
  ranking: list[Standing]
  architectures: Architectures
  populations: list[Population]
  bootstrap_draws: int
  asymmetry: float
  notes: list[str]
  source: dict[str, Any]


def summarise(
  table: tables.Table,
  draws: int = 0,
  seed: int = 0,
  on_draw: Callable[[], None] = lambda: None,
) -> Summary:
  """Analyses `table`, with a bootstrap if it has standard errors."""
  n = len(table.names)
  groups = _members(table.names, table.populations)
  groups = {name: group for name, group in groups.items() if len(group) > 1}

  def measure(payoffs: np.ndarray) -> np.ndarray:
    """Returns the weights, the diversity, then each population's diversity."""
    weights = nash.maximum_entropy(payoffs)
    figures = [nash.effective_diversity(payoffs, weights)]
    for group in groups.values():
      block = payoffs[np.ix_(group, group)]
      figures += [nash.effective_diversity(block, nash.maximum_entropy(block))]
    return np.r_[weights, figures]

  measured = measure(table.payoffs)
  samples = []
  if table.standard_errors is not None:
    for sample in bootstrap.redrawn(
      measure, table.payoffs, table.standard_errors, draws, seed
    ):
      samples.append(sample)
      on_draw()
  intervals: list[Any] = [None] * len(measured)
  in_nash: list[Any] = [None] * n
  if samples:
    intervals = np.percentile(samples, [2.5, 97.5], axis=0).T.tolist()
    in_nash = np.mean(np.array(samples)[:, :n] > 0, axis=0).tolist()
  populations = []
  for index, (name, group) in enumerate(groups.items(), start=n + 1):
    kinds = {table.architectures.get(table.names[i]) for i in group}
    populations.append(
      Population(
        name=name,
        architecture=kinds.pop() if len(kinds) == 1 else None,
        size=len(group),
        effective_diversity=measured[index],
        effective_diversity_ci95=intervals[index],
      )
    )
  weights_ci95 = dict(zip(table.names, intervals[:n], strict=True))
  return Summary(
    weights=dict(zip(table.names, measured[:n], strict=True)),
    weights_ci95=weights_ci95 if samples else None,
    effective_diversity=measured[n],
    effective_diversity_ci95=intervals[n],
    ranking=_ranking(table, measured[:n], in_nash),
    architectures=_architectures(table),
    populations=populations,
    bootstrap_draws=len(samples),
    asymmetry=table.asymmetry,
    notes=list(table.notes),
    source=dict(table.source),
  )


def _ranking(
  table: tables.Table, weights: np.ndarray, in_nash: Sequence[float | None]
) -> list[Standing]:
  others = max(len(table.names) - 1, 1)
  spread = table.standard_errors
  standings = [
    Standing(
      name=name,
      architecture=table.architectures.get(name),
      population=table.populations.get(name),
      mean_payoff=table.payoffs[i].sum() / others,
      standard_error=(
        None if spread is None else float(np.linalg.norm(spread[i]) / others)
      ),
      payoff_against_nash=0 if weights[i] else table.payoffs[i] @ weights,
      in_nash=in_nash[i],
    )
    for i, name in enumerate(table.names)
  ]
  return sorted(standings, key=lambda standing: -standing.mean_payoff)


def _architectures(table: tables.Table) -> Architectures:
  groups = _members(table.names, table.architectures)
  shares = np.zeros((len(groups), len(table.names)))
  for row, group in zip(shares, groups.values(), strict=True):
    row[group] = 1 / len(group)
  means = shares @ table.payoffs @ shares.T
  spread = None
  if table.standard_errors is not None:
    variances = shares**2 @ table.standard_errors**2 @ shares.T**2
    np.fill_diagonal(variances, 0)  # Against itself, one scores exactly 0.
    spread = np.sqrt(variances).tolist()
  return Architectures(
    names=list(groups),
    payoffs=((means - means.T) / 2).tolist(),
    standard_errors=spread,
  )


def _members(
  names: Sequence[str], group_of: Mapping[str, str]
) -> dict[str, list[int]]:
  groups: dict[str, list[int]] = {}
  for index, name in enumerate(names):
    if name in group_of:
      groups.setdefault(group_of[name], []).append(index)
  return groups
