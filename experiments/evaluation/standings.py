"""A tournament's results for a script, and as text for the terminal."""

import typing
from typing import Any

import numpy as np

from opre.analysis import results
from opre.analysis import summaries
from opre.analysis import tables
from opre.io import columns

if typing.TYPE_CHECKING:
  from opre.reports import exports

_TOP = 20  # Beyond these, only players with weight are listed.
_MAX_ROWS = 60
_MAX_ARCHITECTURES = 12
_LISTED = "which ranking.csv in --output lists."


class Tournament(results.Results):
  """A `table` of payoffs, and a `summary` of what it says of its players."""

  @property
  def names(self) -> tuple[str, ...]:
    return self.table.names

  @property
  def payoffs(self) -> np.ndarray:
    """[N, N]: what the row wins from the column."""
    return self.table.payoffs

  @property
  def nash(self) -> np.ndarray:
    """[N]: the weights of the maximum-entropy Nash equilibrium."""
    return np.array(list(self.summary.weights.values()))

  @property
  def ranking(self) -> columns.Table:
    """A row for each player, best first."""
    return results.ranking(self.summary)

  @property
  def figures(self) -> list["exports.Figure"]:
    """The Nash weights, the diversity and the payoffs, drawn."""
    from opre.reports import tournament_figures  # Loads Matplotlib.

    return tournament_figures.draw(self)

  def to_pandas(self) -> Any:
    """Returns the payoffs as a DataFrame, with names on both axes."""
    return tables.square(self.names, self.payoffs).to_pandas().set_index("")

  def __str__(self) -> str:
    summary = self.summary
    label = results.label(summary)
    heading = label.lines() if label else []
    if len(heading) > _MAX_ROWS:
      heading[_MAX_ROWS:] = [f"... and more, {_LISTED}"]
    parts = ["\n".join([*heading, *summary.notes]), _ranking(summary)]
    if 1 < len(summary.architectures.names) < len(summary.weights):
      parts.append(_architectures(summary.architectures))
    if summary.populations:
      header = ["population", "size", "effective diversity"]
      rows = [[p.name, str(p.size), _diversity(p)] for p in summary.populations]
      parts.append(columns.text(header, rows))
    parts.append(f"Effective diversity: {_diversity(summary)}")
    if summary.bootstrap_draws:
      parts[-1] += (
        f"\n[95% intervals] are from {summary.bootstrap_draws} bootstrap draws;"
        " +/- is one standard error."
      )
    return "\n\n".join(filter(None, parts))


def _ranking(summary: summaries.Summary) -> str:
  weights, intervals = summary.weights, summary.weights_ci95 or {}
  rows = [
    [
      f"{rank:>{len(str(len(summary.ranking)))}} {each.name}",
      _with_error(each.mean_payoff, each.standard_error),
      columns.estimate(weights[each.name], intervals.get(each.name), ".3f"),
    ]
    for rank, each in enumerate(summary.ranking, start=1)
    if rank <= _TOP or weights[each.name]
  ][:_MAX_ROWS]
  text = columns.text(["player", "mean payoff", "Nash weight"], rows)
  if rest := len(summary.ranking) - len(rows):
    text += f"\n... and {rest} more, {_LISTED}"
  return text


def _architectures(between: summaries.Architectures) -> str:
  if len(between.names) > _MAX_ARCHITECTURES:
    return "Payoffs between architectures are in nash.json in --output."
  rows = [
    [name, *(f"{value:+.3g}" if value else "0" for value in row)]
    for name, row in zip(between.names, between.payoffs, strict=True)
  ]
  return columns.text(["row against column", *between.names], rows)


def _with_error(value: float, error: float | None) -> str:
  return f"{value:+.4g}" + ("" if error is None else f" +/- {error:.2g}")


def _diversity(of: summaries.Summary | summaries.Population) -> str:
  interval = of.effective_diversity_ci95
  return columns.estimate(of.effective_diversity, interval, ".3f")
