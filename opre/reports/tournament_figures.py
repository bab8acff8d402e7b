"""Figures 10 and 11 of the paper, and the whole table of payoffs."""

from collections.abc import Sequence
import itertools
import os
from typing import NamedTuple

from matplotlib import axes as axes_lib
from matplotlib import figure as figure_lib
import numpy as np

from opre.analysis import results as results_lib
from opre.analysis import summaries
from opre.analysis import tables
from opre.reports import exports
from opre.reports import style

_MAX_NAMES = 40  # On one axis.
_LABEL_WIDTH = 40
_MAX_WRITTEN = 14  # The side of a table whose cells show their numbers.


class _Bar(NamedTuple):
  name: str
  value: float
  interval: summaries.Interval | None


def draw(results: results_lib.Results) -> list[exports.Figure]:
  summary = results.summary
  with style.applied():
    figures = [_nash(summary), _diversity(summary)]
    if len(summary.architectures.names) > 1:
      figures.append(_architectures(summary.architectures))
    return [*figures, _payoffs(results)]


def _payoffs(results: results_lib.Results) -> exports.Figure:
  table, summary = results
  kinds = [*summary.architectures.names, None]
  ranking = sorted(summary.ranking, key=lambda s: kinds.index(s.architecture))
  names = [standing.name for standing in ranking]
  order = [table.names.index(name) for name in names]
  payoffs = table.payoffs[np.ix_(order, order)]
  blocks = [
    (kind or "others", len(list(members)))
    for kind, members in itertools.groupby(s.architecture for s in ranking)
  ]
  figure, axes = _heat_map(payoffs, names, "Player")
  ends = np.cumsum([size for _, size in blocks])
  if 1 < len(blocks) <= min(_MAX_NAMES, len(names) - 1):
    for end in ends[:-1] - 0.5:
      axes.axhline(end, color="black", linewidth=0.6)
      axes.axvline(end, color="black", linewidth=0.6)
    if len(names) > _MAX_NAMES:
      middles = ends - np.array([size + 1 for _, size in blocks]) / 2
      _name_ticks(axes, middles.tolist(), [kind for kind, _ in blocks])
  caption = (
    "What the row wins from the column. Players are ordered by architecture,"
    " and then by rank."
  )
  data = tables.square(names, payoffs)
  return exports.export(figure, "payoffs", "Payoffs", caption, data)


def _architectures(table: summaries.Architectures) -> exports.Figure:
  figure, _ = _heat_map(np.array(table.payoffs), table.names, "Architecture")
  rows: list[list[object]] = [
    ["architecture", "against", "payoff", "standard_error"]
  ]
  for (i, row), (j, column) in itertools.product(
    enumerate(table.names), repeat=2
  ):
    error = table.standard_errors[i][j] if table.standard_errors else None
    rows.append([row, column, table.payoffs[i][j], error])
  caption = (
    "The mean payoff of a player of the row's architecture against one of the"
    " column's (the paper's figure 10b)."
  )
  title = "Payoffs between architectures"
  return exports.export(figure, "architectures", title, caption, rows)


def _heat_map(
  payoffs: np.ndarray, names: Sequence[str], kind: str
) -> tuple[figure_lib.Figure, axes_lib.Axes]:
  side = float(np.clip(0.45 * len(names), 2, 6))
  figure = figure_lib.Figure(figsize=(side + 1, side + 0.2))
  axes = style.add_axes(figure, 0.1, 0.1, side, side)
  reach = np.abs(payoffs).max() or 1
  image = axes.imshow(payoffs, "RdBu", vmin=-reach, vmax=reach)
  image.set_interpolation("none")
  if len(names) <= _MAX_WRITTEN:
    style.write_cells(image, payoffs)
  if len(names) <= _MAX_NAMES:
    _name_ticks(axes, range(len(names)), names)
  axes.set(xlabel="Opponent", ylabel=kind, frame_on=False)
  scale = style.add_axes(figure, side + 0.25, 0.1, 0.12, side)
  figure.colorbar(image, scale, label="Mean payoff to the row")
  return figure, axes


def _short(names: Sequence[str]) -> list[str]:
  """Drops the folders that all paths share, so that what differs has room."""
  paths = [name.replace("/members/", " #") for name in names]
  shared = os.path.commonprefix([path for path in paths if "/" in path])
  shared = shared[: shared.rfind("/") + 1]
  # A shipped set's name, as in holdout/rock_0, is worth its few letters.
  fits = max(map(len, paths)) <= _LABEL_WIDTH
  return [
    style.label(path if fits else path.removeprefix(shared), _LABEL_WIDTH)
    for path in paths
  ]


def _name_ticks(
  axes: axes_lib.Axes, positions: Sequence[float], names: Sequence[str]
) -> None:
  labels = _short(names)
  axes.set_xticks(
    positions, labels, rotation=50, rotation_mode="anchor", ha="right"
  )
  axes.set_yticks(positions, labels)
  axes.tick_params(length=0, labelsize=8.5)


def _nash(summary: summaries.Summary) -> exports.Figure:
  bounds = summary.weights_ci95 or {}
  bars = [_Bar(k, v, bounds.get(k)) for k, v in summary.weights.items()]
  bars.sort(key=lambda bar: (-bar.value, -max(bar.interval or [0])))
  count = sum(max(bar.value, *bar.interval or [0]) > 0 for bar in bars)
  count = min(count, _MAX_NAMES)
  caption = (
    "The maximum-entropy Nash equilibrium (the paper's figure 10a). Being in it"
    " is no proof of strength."
  )
  if count < len(bars):
    caption += f" The {count} heaviest of {len(bars)} players are shown."
  return exports.export(
    _bars(bars[:count], "Weight in the equilibrium", "Player"),
    "nash",
    "Nash weights",
    f"{caption} {_intervals(summary)}",
    _rows(bars, "player", "weight"),
  )


def _diversity(summary: summaries.Summary) -> exports.Figure:
  bars = [
    _Bar(each.name, each.effective_diversity, each.effective_diversity_ci95)
    for each in summary.populations
  ]
  bars.sort(key=lambda bar: -bar.value)
  overall = (summary.effective_diversity, summary.effective_diversity_ci95)
  bars.insert(0, _Bar("all players", *overall))
  caption = (
    "How much the players in an equilibrium exploit each other; 0 if one"
    " dominates (the paper's figure 11)."
  )
  if len(bars) > _MAX_NAMES:
    caption += f" The {_MAX_NAMES - 1} most diverse populations are shown."
  return exports.export(
    _bars(bars[:_MAX_NAMES], "Effective diversity", "Population"),
    "diversity",
    "Effective diversity",
    f"{caption} {_intervals(summary)}",
    _rows(bars, "population", "effective_diversity"),
  )


def _intervals(summary: summaries.Summary) -> str:
  if draws := summary.bootstrap_draws:
    return f"Lines are 95% intervals from {draws} bootstrap draws."
  return "There was no bootstrap, so there are no intervals."


def _rows(bars: Sequence[_Bar], *header: str) -> list[list[object]]:
  return [
    [*header, "low", "high"],
    *([name, value, *(bounds or (None, None))] for name, value, bounds in bars),
  ]


def _bars(bars: Sequence[_Bar], measure: str, kind: str) -> figure_lib.Figure:
  height = max(0.9, 0.24 * len(bars))
  figure = figure_lib.Figure(figsize=(3.9, height + 0.6))
  axes = style.add_axes(figure, 1.2, 0.08, 2.55, height)
  values = [bar.value for bar in bars]
  axes.barh(range(len(bars)), values, 0.65, color=style.COLOURS[5])
  for index, bar in enumerate(bars):
    if bar.interval:
      axes.plot(bar.interval, [index] * 2, "k|-", linewidth=1, markersize=5)
  axes.set_yticks(range(len(bars)), _short([bar.name for bar in bars]))
  axes.set(xlabel=measure, ylabel=kind, ylim=(len(bars) - 0.3, -0.7))
  axes.set_xlim(left=0)
  axes.tick_params(axis="y", length=0, labelsize=8.5)
  axes.grid(axis="x")
  return figure
