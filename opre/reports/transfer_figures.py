"""The figures of `transfer` runs."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from matplotlib import figure as figure_lib
import numpy as np

from opre.reports import curve_figures
from opre.reports import curves
from opre.reports import exports
from opre.reports import quantities
from opre.reports import style
from opre.reports import transfer_tables

_TUNING = quantities.Quantity(
  "score",
  "score",
  "Fine-tuning on the test levels",
  "Score so far",
  "The mean return of the episodes begun so far, averaged over the levels.",
)
_JOINT = quantities.Quantity(
  "joint_return",
  "episode_return",
  "Joint training",
  "Return per episode",
  "On the training levels.",
)
_GIF_INCHES = 3.0


def draw(found: transfer_tables.Comparison) -> Iterator[exports.Figure]:
  if found.names:
    yield _tuning(found)
  if lines := list(_joint(found)):
    yield curve_figures.draw(_JOINT, lines, large=True, steps="Steps")
  if found.names:
    yield _levels(found)
  split = found.split
  if cases := list(found.routed(sorted({*split.validation, *split.test}))):
    yield _confusion(cases, split.zones)
  run = found.runs[0]
  if run.options:
    yield _groups(run.options.q, run.header.run.seed)
  for method, path in run.gifs.items():
    caption = (
      f"The first episode after fine-tuning on {split.test[0]}, with seed "
      f"{run.header.run.seed}. A long one is cut short."
    )
    name = exports.slug(f"episode_{method}")
    content = {"gif": path.read_bytes()}
    yield exports.Figure(name, method, caption, _GIF_INCHES, content)


def _tuning(found: transfer_tables.Comparison) -> exports.Figure:
  lines = []
  for look, method in enumerate(found.names):
    means = [
      np.mean([scores[level].curve for level in found.split.test], axis=0)
      for scores in found.of(method)
    ]
    grid = np.linspace(0, found.settings.tuning.steps, len(means[0]) + 1)[1:]
    runs = [[curves.Series(grid, mean)] for mean in means]
    lines.append(curve_figures.Line(method, look, curves.at(grid, runs)))
  return curve_figures.draw(
    _TUNING, lines, large=True, steps="Steps on the level"
  )


def _joint(found: transfer_tables.Comparison) -> Iterator[curve_figures.Line]:
  learners = sorted({learner for run in found.runs for learner in run.joint})
  for look, learner in enumerate(learners):
    runs = []
    for lines in filter(None, (run.joint.get(learner) for run in found.runs)):
      points = [(line["steps"], line[_JOINT.key]) for line in lines]
      runs.append([curves.Series(*np.transpose(points))])
    curve = curves.of_rates(runs, int(max(run[0].steps[-1] for run in runs)))
    yield curve_figures.Line(learner, look, curve)


def _levels(found: transfer_tables.Comparison) -> exports.Figure:
  test, unseen = found.split.test, found.split.unseen
  by_method = [
    [np.mean([each[level].score for each in seeds]) for level in test + unseen]
    for seeds in map(found.of, found.names)
  ]
  scores = np.transpose(by_method)
  levels = [*test, *(f"{level} (unseen zone)" for level in unseen)]
  axes = ("Level", "Method", "Score")
  caption = (
    "The mean unshaped return over the whole budget, averaged over seeds."
  )
  title = "Score on each level"
  return _heat_map(scores, levels, found.names, axes, 0.62, title, caption)


def _confusion(
  cases: Sequence[tuple[int, np.ndarray]], zones: Sequence[str]
) -> exports.Figure:
  counts = np.zeros((len(zones), len(zones)))
  for zone, votes in cases:
    counts[zone] += votes
  met = np.flatnonzero(counts.any(axis=1))
  shares = counts[met] / counts[met].sum(axis=1, keepdims=True)
  axes = ("True zone", "The router's answer", "Share of frames")
  caption = "Over the validation and test levels, which the router never saw."
  rows, title = [zones[zone] for zone in met], "The router's confusion matrix"
  return _heat_map(shares, rows, zones, axes, 0.24, title, caption)


def _groups(q: Mapping[str, Sequence[float]], seed: int) -> exports.Figure:
  zones = sorted(q, key=lambda zone: int(np.argmax(q[zone])))
  shares = np.array([q[zone] for zone in zones])
  options = [str(k) for k in range(shares.shape[1])]
  caption = f"OPRE's q for each training zone, with seed {seed}."
  axes, title = ("Zone", "Option", "q"), "How q groups the zones"
  return _heat_map(shares, zones, options, axes, 0.4, title, caption)


def _heat_map(
  values: np.ndarray,
  rows: Sequence[str],
  columns: Sequence[str],
  labels: tuple[str, str, str],
  cell: float,
  title: str,
  caption: str,
) -> exports.Figure:
  """`labels` are of rows, columns and values, and `cell` is in inches."""
  width, height = max(2, cell * len(columns)), max(1.2, 0.24 * len(rows))
  with style.applied():
    figure = figure_lib.Figure(figsize=(max(6.6, width + 3), height + 1))
    axes = style.add_axes(figure, 1.9, 0.1, width, height)
    lowest = min(0, values.min())
    image = axes.imshow(values, cmap="cividis", aspect="auto", vmin=lowest)
    if cell > 0.5:
      style.write_cells(image, values)
    slant: dict[str, Any] = {"rotation": 60, "ha": "right"}
    axes.set_xticks(range(len(columns)), map(style.label, columns), **slant)
    axes.set_yticks(range(len(rows)), map(style.label, rows))
    axes.set(ylabel=labels[0], xlabel=labels[1])
    bar = style.add_axes(figure, 2.05 + width, 0.1, 0.14, height)
    figure.colorbar(image, cax=bar, label=labels[2])
    table = [
      [row, *line] for row, line in zip(rows, values.tolist(), strict=True)
    ]
    data = [[labels[0].lower(), *columns], *table]
    return exports.export(figure, exports.slug(title), title, caption, data)
