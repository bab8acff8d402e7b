"""One quantity against steps, for several experiments (figures 4 and 6)."""

from collections.abc import Sequence
from typing import NamedTuple

from matplotlib import axes as axes_lib
from matplotlib import figure as figure_lib
from matplotlib import lines as lines_lib
from matplotlib import ticker
import numpy as np

from opre.reports import curves
from opre.reports import exports
from opre.reports import quantities
from opre.reports import style


class Line(NamedTuple):
  """A curve with its label, and an index that fixes its look everywhere."""

  label: str
  look: int
  curve: curves.Curve


def draw(
  quantity: quantities.Quantity,
  lines: Sequence[Line],
  large: bool = False,
  steps: str = "Steps learned from, per member",
) -> exports.Figure:
  width, height = (4.9, 3.3) if large else (3.9, 2.55)
  with style.applied():
    figure = figure_lib.Figure(figsize=(width, height))
    axes = style.add_axes(figure, 0.7, 0.08, width - 0.9, height - 0.6)
    handles = [_plot(axes, line) for line in lines]
    axes.set(xlabel=steps, ylabel=quantity.axis)
    axes.set_xlim(left=0)
    axes.xaxis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(lambda steps, _: style.count(steps))
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.grid()
    caveats = [*_caveats(lines), *_zoom(axes, lines)]
    room = round(width * 11)
    labels = [style.label(line.label, room, 3) for line in lines]
    figure.legend(
      handles,
      labels,
      loc="upper center",
      bbox_to_anchor=(0.5, 0.01),
      borderaxespad=0,
      columnspacing=1.2,
      ncols=max(1, min(3, (room + 6) // (max(map(len, labels)) + 6))),
    )
    rows: list[list[object]] = [
      ["curve", "steps", quantity.name, "low", "high", "runs"]
    ]
    for label, _, c in lines:
      table = np.column_stack([c.steps, c.mean, c.low, c.high, c.runs])
      for step, *values, runs in table.tolist():
        count = int(runs) if runs > 0 else None
        rows.append([label, int(step), *values, count])
    caption = " ".join([quantity.meaning, *caveats]).strip()
    name = exports.slug(quantity.name)
    return exports.export(figure, name, quantity.title, caption, rows)


def _plot(axes: axes_lib.Axes, line: Line) -> lines_lib.Line2D:
  curve, look = line.curve, style.line(line.look)
  if not np.isnan(curve.low).all():
    axes.fill_between(
      curve.steps, curve.low, curve.high, color=look["color"], alpha=0.16, lw=0
    )
  if len(curve.steps) == 1:
    axes.vlines(curve.steps, curve.low, curve.high, color=look["color"])
  look |= {"markersize": 4.5, "markeredgecolor": "#333", "markeredgewidth": 0.4}
  full = np.where(curve.runs < curve.runs.max(), np.nan, curve.mean)
  axes.plot(curve.steps, full, linewidth=1.7, **look)[0].set_marker("")
  every = max(1, len(curve.steps) // 6)
  marks = (line.look % every, every)
  thin = "" if np.isfinite(full).all() else "-"
  (marked,) = axes.plot(curve.steps, curve.mean, markevery=marks, **look)
  marked.set(linestyle=thin, linewidth=0.7)
  return lines_lib.Line2D([], [], linewidth=1.7, **look)


def _zoom(axes: axes_lib.Axes, lines: Sequence[Line]) -> list[str]:
  """Stops the wide bands of two or three runs from flattening the means."""
  means = np.concatenate([line.curve.mean for line in lines])
  (bottom, top), span = axes.get_ylim(), np.ptp(means)
  if not 0 < 3 * span < top - bottom:
    return []
  axes.set_ylim(max(bottom, means.min() - span), min(top, means.max() + span))
  return ["Wide bands run off the axes."]


def _caveats(lines: Sequence[Line]) -> list[str]:
  """Says which curves have no interval, and whether any lacks some runs."""
  single = [line.label for line in lines if line.curve.runs.max() == 1]
  caveats = []
  if len(single) == len(lines):
    caveats.append("One run a curve, so no interval.")
  elif single:
    caveats.append(f"One run, so no interval: {'; '.join(single)}.")
  if any(np.ptp(line.curve.runs) > 0 for line in lines):
    caveats.append("A line is thin where some of its runs are missing.")
  return caveats
