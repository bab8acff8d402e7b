"""The parts of a report: their words, tables and figures."""

from collections.abc import Callable, Iterator, Sequence
import dataclasses
import functools
import itertools

import numpy as np

from opre.analysis import habits
from opre.analysis import option_profiles
from opre.analysis import results as results_lib
from opre.core import labels as labels_lib
from opre.io import columns
from opre.reports import comparisons
from opre.reports import curve_figures
from opre.reports import curves
from opre.reports import exports
from opre.reports import option_figures
from opre.reports import overlays as overlays_lib
from opre.reports import quantities
from opre.reports import sources
from opre.reports import style
from opre.reports import tournament_figures
from opre.reports import transfer_figures
from opre.reports import transfer_tables
from opre.runs import records


@dataclasses.dataclass(frozen=True)
class Table(columns.Table):
  """Cells of text. A folded table opens on a click; an empty one is hidden."""

  title: str
  folded: bool = False


@dataclasses.dataclass(frozen=True)
class Section:
  """One comparison of runs, one tournament or one option analysis."""

  title: str
  description: str
  figures: Sequence[exports.Figure]
  tables: Sequence[Table] = ()
  diagnostics: Sequence[exports.Figure] = ()
  notes: Sequence[str] = ()


def plan(
  found: sources.Found, overlays: Sequence[overlays_lib.Overlay]
) -> list[Callable[[], Section]]:
  """Returns a function for each section, which draws it."""
  partial = functools.partial
  return [
    *(partial(_runs, c, overlays) for c in comparisons.compare(found.runs)),
    *(partial(_tournament, *each) for each in found.tournaments.items()),
    *(partial(_options, *each) for each in found.analyses.items()),
    *(partial(_transfer, c) for c in transfer_tables.grouped(found.transfers)),
  ]


def _runs(
  comparison: comparisons.Comparison, overlays: Sequence[overlays_lib.Overlay]
) -> Section:
  groups = comparison.groups
  overlays = [o for o in overlays if o.game in ("", comparison.game.lower())]
  labels = list(dict.fromkeys(overlay.label for overlay in overlays))

  def figures(
    listed: Sequence[quantities.Quantity], scores: bool
  ) -> Iterator[exports.Figure]:
    for quantity in listed:
      lines = []
      for look, group in enumerate(groups):
        curve = (group.scores if scores else group.metric)(quantity.key)
        if curve and len(curve.steps):
          lines.append(curve_figures.Line(group.label, look, curve))
      if quantity is quantities.WIN_RATE and _has_victories(groups):
        wanted = any(o.quantity == quantity.name for o in overlays)
        lines = lines if wanted else []
      for label, _, name, curve in overlays:
        if name == quantity.name:
          look = len(groups) + labels.index(label)
          lines.append(curve_figures.Line(f"{label} (overlay)", look, curve))
      if lines:
        large = quantity in quantities.HEADLINES
        yield curve_figures.draw(quantity, lines, large)

  runs = [run for group in groups for run in group.runs]
  keys = (k for run in runs for m in run.metrics for line in m for k in line)
  scored = list(figures(quantities.SCORES, scores=True))
  notes = list(comparison.notes)
  if behind := sum(run.steps < run.config.num_steps for run in runs):
    notes.append(
      f"Still training, or stopped early: {behind} of {len(runs)} run folders."
    )
  if not any(lines for run in runs for lines in run.scores):
    notes.append("No snapshot has been scored, so these runs have no scores.")
  return Section(
    comparison.title,
    "Curves are means over independent runs, and bands are Student's 95%"
    f" intervals. {comparison.description}",
    scored,
    [_latest(groups), _stages(runs), _habits(runs), _folders(groups)],
    list(figures(quantities.diagnostics(keys), scores=False)),
    notes,
  )


def _has_victories(groups: Sequence[comparisons.Group]) -> bool:
  return any(group.scores(quantities.VICTORIES.key) for group in groups)


def _latest(groups: Sequence[comparisons.Group]) -> Table:
  wins = quantities.VICTORIES if _has_victories(groups) else quantities.WIN_RATE
  gaps = [group.scores(quantities.NASH_CONV.key) for group in groups]
  rows = []
  for group, gap in zip(groups, gaps, strict=True):
    curve, won = group.scores(quantities.RETURN.key), group.scores(wins.key)
    if curve and won and len(curve.steps):
      last = _last_full(curve)
      count, steps = f"{curve.runs[last]:.0f}", style.count(curve.steps[last])
      rows.append([group.label, count, steps, _estimate(curve), _estimate(won)])
      if any(gaps):
        rows[-1].append(_estimate(gap, 3) if gap and len(gap.steps) else "")
  title = "Scores at the last step that all of a curve's runs have reached"
  header = ["Curve", "Runs", "Steps", "Return", wins.title]
  return Table(header + [quantities.NASH_CONV.title] * any(gaps), rows, title)


def _last_full(curve: curves.Curve) -> int:
  return int(np.flatnonzero(curve.runs == curve.runs.max())[-1])


def _estimate(curve: curves.Curve, digits: int = 0) -> str:
  last = _last_full(curve)
  mean = curve.mean[last]
  return _plus_minus(mean, curve.high[last] - mean, digits)


def _plus_minus(value: float, reach: float | None, digits: int = 0) -> str:
  """Without `digits`, it shows as many as the numbers' sizes call for."""
  if reach is None or np.isnan(reach):
    return f"{value:z.{digits}f}" if digits else style.number(value)
  ends = value - reach, value + reach
  digits = digits or (1 if reach >= 1 else 2)
  return columns.estimate(value, ends, f"z.{digits}f", "\xa0±\xa0")


def _by_stage(
  runs: Sequence[sources.RunRecords],
) -> Iterator[tuple[str, str, str, int, list[records.Record]]]:
  """Yields a folder, a member, a stage, the step it began at, and its lines."""
  for run in runs:
    for member, metrics in enumerate(run.metrics):
      start = 0
      for stage, group in itertools.groupby(metrics, habits.stage):
        lines = list(group)
        yield run.name, str(member), stage, start, lines
        start = lines[-1]["steps"]


def _stages(runs: Sequence[sources.RunRecords]) -> Table:
  rows = []
  for folder, member, stage, start, lines in _by_stage(runs):
    if stage:
      span = f"{style.count(start)} to {style.count(lines[-1]['steps'])}"
      stage += ", with nothing discovered" * habits.found_nothing(lines[-1])
      rows.append([folder, member, stage, span])
  header = ["Folder", "Member", "Stage", "Steps"]
  return Table(header, rows, "Stages", folded=len(rows) > 6)


def _habits(runs: Sequence[sources.RunRecords]) -> Table:
  rows = []
  for folder, member, stage, _, lines in _by_stage(runs):
    last = max(lines[-2:], key=lambda line: line.get("episodes", 0))
    for k, habit in enumerate(habits.habits(last)):
      share = last[f"option_{k}_episodes"] / max(last["episodes"], 1)
      rows.append([folder, member, stage, str(k), habit, f"{share:.0%}"])
  header = ["Folder", "Member", "Stage", "Option", "Stands out by", "Episodes"]
  title = "What each option had come to do by the end of each stage"
  return Table(header, rows, title, folded=len(rows) > 18)


def _folders(groups: Sequence[comparisons.Group]) -> Table:
  rows = [
    [
      run.name,
      run.config.agent,
      str(run.config.seed),
      str(run.config.population_size),
      f"{style.count(run.steps)} of {style.count(run.config.num_steps)}",
      group.differences,
    ]
    for group in groups
    for run in group.runs
  ]
  header = ["Folder", "Agent", "Seed", "Members", "Steps", "Differing settings"]
  return Table(header, rows, "Run folders", folded=True)


def _tournament(name: str, results: results_lib.Results) -> Section:
  summary = results.summary
  description = f"{len(summary.weights):,} players"
  if episodes := summary.source.get("episodes_per_pair"):
    description += f", {episodes} episodes for each pair"
  rows = [
    [
      f"{rank}. {each.name}",
      each.architecture or "",
      _plus_minus(each.mean_payoff, each.standard_error),
      f"{summary.weights[each.name]:.3f}",
      style.number(each.payoff_against_nash),
    ]
    for rank, each in enumerate(summary.ranking, start=1)
  ]
  payoff = "Mean payoff ± standard error"
  header = ["Player", "Architecture", payoff, "Nash weight", "Against the Nash"]
  return Section(
    f"Tournament: {name}",
    f"{description}.{labels_lib.sentences(results_lib.label(summary))}",
    tournament_figures.draw(results),
    [Table(header, rows, "Ranking", folded=len(rows) > 12)],
    notes=summary.notes,
  )


def _options(name: str, analysis: option_profiles.Analysis) -> Section:
  trained = ""
  if analysis.steps is not None:
    trained = f" after {style.count(analysis.steps)} steps"
  rows = [[k, ", ".join(names)] for k, names in analysis.groups.items()]
  return Section(
    f"Options: {name}",
    f"{analysis.player}{trained}, on {analysis.game}."
    + labels_lib.sentences(analysis.label),
    option_figures.draw(analysis),
    [Table(["Group", "Players"], rows, "Opponents", folded=True)],
  )


def _transfer(found: transfer_tables.Comparison) -> Section:
  run, split = found.settings, found.split
  tables = {
    "Methods": found.methods(),
    "Methods against their controls": found.pairs(),
    "Checkpoint selection": found.selection(),
    "The router": found.router(),
    "OPRE's options, on the validation levels": found.options(),
  }
  return Section(
    f"Transfer: {run.levels}, {run.preset}",
    f"A budget of {run.tuning.steps:,} steps on each of {len(split.test)} test"
    " levels. Intervals are Student's 95% over seeds, from"
    f" {', '.join(each.name for each in found.runs)}.",
    list(transfer_figures.draw(found)),
    [Table(each.header, each.rows, title) for title, each in tables.items()],
    notes=found.notes(),
  )
