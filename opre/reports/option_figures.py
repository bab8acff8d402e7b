"""Figures 12 and 5 of the paper, from an option analysis."""

from collections.abc import Sequence
import io
import math

from matplotlib import axes as axes_lib
from matplotlib import figure as figure_lib
from matplotlib import patches
from matplotlib import ticker
import numpy as np
from PIL import Image

from opre.analysis import option_profiles
from opre.reports import exports
from opre.reports import style

_LABELS = {
  "length": "episode length",
  "tags": "tags fired",
  "confrontations": "hits",
  "scouted": "steps scouting",
  option_profiles.MEAN_P: "mean p(z)",
}
_HATCHES = ("", "///", "...", "\\\\\\", "xx", "--", "||", "oo")
_CELL = (0.43, 0.29)  # Inches.


def draw(analysis: option_profiles.Analysis) -> list[exports.Figure]:
  """Returns the options' profiles, and then a figure for each trace."""
  with style.applied():
    traces = enumerate(analysis.traces, start=1)
    return [_profiles(analysis), *(_episode(*each) for each in traces)]


def shown(analysis: option_profiles.Analysis) -> list[str]:
  """Returns the measures that figures and tables show."""
  return [name for name in analysis.measures if name != "most_collected"]


def _profiles(analysis: option_profiles.Analysis) -> exports.Figure:
  measures = shown(analysis)
  policies = list(dict.fromkeys(each.policy for each in analysis.profiles))
  groups = list(dict.fromkeys(each.opponents for each in analysis.profiles))
  means = np.full((len(policies), len(groups), len(measures)), np.nan)
  for each in analysis.profiles:
    means[policies.index(each.policy), groups.index(each.opponents)] = [
      each.measures[name].mean if name in each.measures else np.nan
      for name in measures
    ]
  low = np.minimum(np.nanmin(means, axis=(0, 1)), 0)
  span = np.nanmax(means, axis=(0, 1)) - low
  shades = (means - low) / np.where(span > 0, span, 1)

  columns = min(2, len(policies))
  rows = math.ceil(len(policies) / columns)
  width, height = _CELL[0] * len(measures), _CELL[1] * len(groups)
  pitch = (width + 0.25, height + 0.42)
  size = (1.1 + columns * pitch[0] + 0.6, rows * pitch[1] + 1.15)
  figure = figure_lib.Figure(figsize=size)
  names = [style.label(_LABELS.get(name, name), 20) for name in measures]
  for index, policy in enumerate(policies):
    row, column = divmod(index, columns)
    corner = (1.1 + column * pitch[0], 0.32 + row * pitch[1])
    axes = style.add_axes(figure, *corner, width, height)
    image = axes.imshow(shades[index], "cividis", vmin=0, vmax=1, aspect="auto")
    image.set_interpolation("none")
    style.write_cells(image, means[index])
    axes.set_title(policy, loc="left", fontweight="bold", pad=4, y=1)
    axes.set(xticks=[], yticks=[], frame_on=False)
    axes.tick_params(length=0)
    if column == 0:
      axes.set_yticks(range(len(groups)), [style.label(g, 24) for g in groups])
      axes.set_ylabel("Opponent")
    if row == 0 and rows > 3:  # The labels at the bottom are far away.
      above = axes.secondary_xaxis(1 + 0.22 / height)
      above.set_xticks(range(len(names)), names, rotation=40, ha="left")
      above.tick_params(length=0)
      above.spines[:].set_visible(False)
    if index + columns >= len(policies):
      axes.set_xticks(
        range(len(names)),
        names,
        rotation=40,
        rotation_mode="anchor",
        ha="right",
      )
      axes.set_xlabel("Measure")
  scale = style.add_axes(figure, size[0] - 0.65, 0.32, 0.12, max(height, 0.9))
  figure.colorbar(image, scale).set_ticks([0, 1], labels=["low", "high"])
  episodes = min(each.episodes for each in analysis.profiles)
  caption = (
    f"Means over at least {episodes:,} episodes a row, with each option forced"
    " throughout (the paper's figure 12). Each measure has one colour scale"
    " across the plates, from 0 or its lowest value. Mean p(z) is the option's"
    " weight in unforced play. The CSV file has 95% intervals."
  )
  if len(policies) == 1:
    caption = f"This player has no options. Means over {episodes:,} episodes."
  title = "What each option does"
  return exports.export(figure, "options", title, caption, analysis.table())


def stack(
  axes: axes_lib.Axes, weights: Sequence[list[float]], name: str
) -> None:
  """Draws a distribution over options, [T, K], as bands that sum to 1."""
  edges = np.cumsum(np.pad(weights, ((0, 0), (1, 0))), axis=1)
  edges = np.concatenate([edges, edges[-1:]])  # Each step has a width.
  for k in range(edges.shape[1] - 1):
    turn, colour = divmod(k, len(style.COLOURS))
    axes.fill_between(
      range(len(edges)),
      edges[:, k],
      edges[:, k + 1],
      step="post",
      facecolor=style.COLOURS[colour],
      edgecolor="white",
      linewidth=0,
      hatch=_HATCHES[turn % len(_HATCHES)],
      label=f"option {k}",
    )
  axes.set(xlim=(0, len(weights)), ylim=(0, 1), yticks=[0, 0.5, 1], ylabel=name)
  axes.xaxis.set_major_locator(ticker.MaxNLocator("auto", integer=True))


def add_beliefs(
  figure: figure_lib.Figure,
  trace: option_profiles.Trace,
  top: float,
  legend_columns: int,
) -> list[axes_lib.Axes]:
  """Draws p over q, in 3.3 inches from `top` and a legend below that."""
  beliefs = {"p(z | own history)": trace.p}
  if trace.q is not None:
    beliefs["q(z | concealed)"] = trace.q
  width, pitch = figure.get_figwidth() - 0.85, 2.8 / len(beliefs)
  panels = []
  for index, (name, weights) in enumerate(beliefs.items()):
    axes = style.add_axes(figure, 0.65, top + index * pitch, width, pitch - 0.2)
    stack(axes, weights, name)
    axes.tick_params(labelbottom=index == len(beliefs) - 1)
    panels.append(axes)
  axes.set_xlabel("Step of the episode")
  figure.legend(
    *axes.get_legend_handles_labels(),
    loc="upper center",
    bbox_to_anchor=(0.5, 1 - (top + 3.05) / figure.get_figheight()),
    ncols=legend_columns,
    columnspacing=1.2,
    handlelength=1.5,
  )
  return panels


def _episode(number: int, trace: option_profiles.Trace) -> exports.Figure:
  pictures = [Image.open(io.BytesIO(moment.png)) for moment in trace.moments]
  pitch = 2.04
  height = (pitch - 0.08) * max(
    (p.height / p.width for p in pictures), default=0
  )
  top = height + 1.15 if pictures else 0.15
  figure = figure_lib.Figure(figsize=(11, top + 3.45))
  panels = add_beliefs(figure, trace, top, legend_columns=8)
  for index, moment in enumerate(trace.moments):
    left = 0.65 + index * pitch
    axes = style.add_axes(figure, left, 0.5, pitch - 0.08, height)
    axes.imshow(pictures[index])
    axes.set_axis_off()
    event = moment.event.replace("; ", ",\n")
    axes.set_title(f"step {moment.step}\n{event}".strip(), fontsize=9)
    own, *others = (", ".join(map(str, each)) for each in moment.inventories)
    held = f"({own}) against ({others[0]})" if len(others) == 1 else f"({own})"
    below = (0.5, -0.22 / height)
    axes.annotate(held, below, xycoords="axes fraction", ha="center", size=9)
    link = patches.ConnectionPatch(
      (0.5, -0.3 / height),
      (moment.step, 1),
      axes.transAxes,
      panels[0].transData,
      linewidth=0.8,
    )
    figure.add_artist(link)
    for panel in panels:
      panel.axvline(moment.step, color="white", linewidth=0.9, linestyle=":")
  beliefs = {"p": trace.p} | ({} if trace.q is None else {"q": trace.q})
  header = [f"{name}_{k}" for name in beliefs for k in range(len(trace.p[0]))]
  values = np.hstack(list(beliefs.values())).tolist()
  rows: list[list] = [["step", *header]]
  rows += ([step, *row] for step, row in enumerate(values))
  caption = (
    f"One unforced episode against {trace.opponent}, with a return of"
    f" {trace.total_return:+z.1f} (the paper's figure 5). The seed chose it,"
    " not its outcome."
  )
  if trace.q is not None:
    caption += " Only p acts, while q sees what is concealed."
  if pictures:
    caption += (
      " The player is the white pointer. Under each map are inventories of"
      " (rock, paper, scissors), its own first."
    )
  name = f"episode_{number}_{exports.slug(trace.opponents[-40:])}"
  title = f"p(z) through an episode against {trace.opponents}"
  return exports.export(figure, name, title, caption, rows)
