"""How every figure looks. Nothing is told apart by hue alone."""

import contextlib
import textwrap
from typing import Any

from matplotlib import axes as axes_lib
from matplotlib import figure as figure_lib
from matplotlib import image as image_lib
from matplotlib import style as matplotlib_style
import numpy as np

# Okabe and Ito's colours, which suit every common kind of colour blindness.
COLOURS = (
  "#0072b2",
  "#e69f00",
  "#009e73",
  "#000000",
  "#d55e00",
  "#56b4e9",
  "#cc79a7",
  "#f0e442",
)
GRID = "#e2e5e9"

_MARKERS = "os^vDPX"  # Seven, so that 56 curves differ in colour or marker.
_DASHES = ("-", "--", ":", "-.")
_SETTINGS: dict[str, Any] = {
  "axes.edgecolor": "#7b838c",
  "axes.spines.right": False,
  "axes.spines.top": False,
  "axes.titlesize": 10,
  "axes.axisbelow": True,
  "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
  "font.size": 9.5,
  "grid.color": GRID,
  "hatch.linewidth": 0.6,
  "legend.frameon": False,
  "legend.fontsize": 9,
  "pdf.fonttype": 42,  # Journals refuse Type 3.
  "svg.fonttype": "none",
  "svg.hashsalt": "opre",
  "text.parse_math": False,  # Names may hold dollar signs.
}


def applied() -> contextlib.AbstractContextManager[None]:
  """Sets the style, whatever the user's own matplotlibrc says."""
  return matplotlib_style.context(["default", _SETTINGS])


def line(index: int) -> dict[str, Any]:
  """Returns the colour, marker and dashes of a figure's `index`-th curve."""
  turn, marker = divmod(index, len(_MARKERS))
  return {
    "color": COLOURS[index % len(COLOURS)],
    "marker": _MARKERS[marker],
    "linestyle": _DASHES[turn % len(_DASHES)],
  }


def label(text: str, width: int = 32, lines: int = 1) -> str:
  """Returns a name that fits. Both of its ends are kept."""
  text = "".join(c if c.isprintable() else " " for c in text)
  if len(text) > (room := width * lines):
    text = f"{text[: room // 3]}…{text[room // 3 + 1 - room :]}"
  return textwrap.fill(text, width)


def number(value: float) -> str:
  """Returns a value in a few characters."""
  size = abs(value)
  if size >= 1e5:
    return f"{value:.2g}"
  return f"{value:z.{0 if size >= 99.95 else 1 if size >= 0.995 else 2}f}"


def add_axes(
  figure: figure_lib.Figure,
  left: float,
  top: float,
  width: float,
  height: float,
) -> axes_lib.Axes:
  """Adds axes by inches from the top left. What overflows enlarges the file."""
  across, down = figure.get_size_inches()
  bottom = 1 - (top + height) / down
  return figure.add_axes((left / across, bottom, width / across, height / down))


def write_cells(image: image_lib.AxesImage, values: np.ndarray) -> None:
  """Writes each value on its cell of a heat map, in black or white."""
  colours = image.to_rgba(np.asarray(image.get_array()))
  brightness = colours[..., :3] @ (0.299, 0.587, 0.114)
  for row, column in np.argwhere(~np.isnan(values)):
    image.axes.text(
      column,
      row,
      number(values[row, column]),
      color="black" if brightness[row, column] > 0.5 else "white",
      fontsize=8,
      ha="center",
      va="center",
      in_layout=False,
    )


def count(steps: float) -> str:
  """Returns a number of steps such as 2.5M."""
  for unit, size in (("B", 1e9), ("M", 1e6), ("k", 1e3)):
    if abs(steps) >= size:
      return f"{round(steps / size, 2):g}{unit}"
  return f"{steps:g}"
