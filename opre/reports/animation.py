"""A traced episode as a GIF: the game, and beside it p and q as they unfold."""

from collections.abc import Callable
import dataclasses
import math

from matplotlib import figure as figure_lib
from matplotlib.backends import backend_agg
import numpy as np
from PIL import Image

from opre.analysis import option_profiles
from opre.io import gif
from opre.reports import exports
from opre.reports import option_figures
from opre.reports import style

MAX_FRAMES = 250  # A longer episode skips steps evenly.

_DPI = 100
_LEGEND_COLUMNS = 4
_FRAME_MILLISECONDS, _PAUSE_MILLISECONDS = 120, 2000


def animate(
  still: exports.Figure,
  trace: option_profiles.Trace,
  picture: Callable[[int], np.ndarray],
) -> exports.Figure:
  """Sets a trace's figure in motion. `picture` draws steps 0 to T."""
  length = len(trace.p)
  chart, boxes = _chart(trace)

  def frame(step: int) -> Image.Image:
    shown = chart.copy()
    for left, top, right, bottom in boxes:
      now = left + round((right - left) * min(step + 1, length) / length)
      future = shown[top:bottom, now:right]
      future[:] = future // 5 + 204
    game = Image.fromarray(picture(step))
    height = max(game.height, len(chart))
    image = Image.new("RGB", (game.width + chart.shape[1], height), "white")
    image.paste(game, (0, (height - game.height) // 2))
    image.paste(
      Image.fromarray(shown), (game.width, (height - len(chart)) // 2)
    )
    return image

  samples = [np.array(frame(length * part // 4)) for part in range(5)]
  palette = Image.fromarray(np.vstack(samples)).quantize(
    255, Image.Quantize.MAXCOVERAGE, kmeans=1
  )
  steps = [*range(0, length, math.ceil(length / MAX_FRAMES)), length]
  durations = [_FRAME_MILLISECONDS] * (len(steps) - 1) + [_PAUSE_MILLISECONDS]
  encoded = gif.encode(map(frame, steps), palette, durations)
  return dataclasses.replace(still, content={"gif": encoded})


def _chart(trace: option_profiles.Trace) -> tuple[np.ndarray, list[list[int]]]:
  """Returns the whole chart, and each panel's left, top, right and bottom."""
  legend = 0.2 * math.ceil(len(trace.p[0]) / _LEGEND_COLUMNS)
  with style.applied():
    figure = figure_lib.Figure(figsize=(5, 3.5 + legend), dpi=_DPI)
    panels = option_figures.add_beliefs(figure, trace, 0.2, _LEGEND_COLUMNS)
    canvas = backend_agg.FigureCanvasAgg(figure)
    canvas.draw()
  chart = np.array(canvas.buffer_rgba())[..., :3]
  boxes = [
    [round(x) for x in (b.x0, len(chart) - b.y1, b.x1, len(chart) - b.y0)]
    for b in (panel.bbox for panel in panels)
  ]
  return chart, boxes
