"""A tournament's results as text for the terminal."""

from opre.analysis import results
from opre.analysis import summaries
from opre.io import columns

_TOP = 20  # Beyond these, only players with weight are listed.
_MAX_ROWS = 60
_MAX_ARCHITECTURES = 12


def describe(summary: summaries.Summary) -> str:
  label = results.label(summary)
  heading = label.lines() if label else []
  if len(heading) > _MAX_ROWS:
    heading[_MAX_ROWS:] = ["... and more, which ranking.csv in --output lists."]
  parts = ["\n".join([*heading, *summary.notes]), _ranking(summary)]
  if 1 < len(summary.architectures.names) < len(summary.weights):
    parts.append(_architectures(summary.architectures))
  if summary.populations:
    rows = [
      [
        each.name,
        str(each.size),
        _with_interval(each.effective_diversity, each.effective_diversity_ci95),
      ]
      for each in summary.populations
    ]
    parts.append(
      columns.text(["population", "size", "effective diversity"], rows)
    )
  diversity = _with_interval(
    summary.effective_diversity, summary.effective_diversity_ci95
  )
  parts.append(f"Effective diversity: {diversity}")
  if summary.bootstrap_draws:
    parts[-1] += (
      f"\n[95% intervals] are from {summary.bootstrap_draws} bootstrap draws;"
      " +/- is one standard error."
    )
  return "\n\n".join(filter(None, parts))


def _ranking(summary: summaries.Summary) -> str:
  intervals = summary.weights_ci95 or {}
  rows = [
    [
      f"{rank:>{len(str(len(summary.ranking)))}} {each.name}",
      _with_error(each.mean_payoff, each.standard_error),
      _with_interval(summary.weights[each.name], intervals.get(each.name)),
    ]
    for rank, each in enumerate(summary.ranking, start=1)
    if rank <= _TOP or summary.weights[each.name]
  ][:_MAX_ROWS]
  text = columns.text(["player", "mean payoff", "Nash weight"], rows)
  if rest := len(summary.ranking) - len(rows):
    text += f"\n... and {rest} more, which ranking.csv in --output lists."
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


def _with_interval(value: float, interval: summaries.Interval | None) -> str:
  ends = f" [{interval[0]:.3f}, {interval[1]:.3f}]" if interval else ""
  return f"{value:.3f}{ends}"
