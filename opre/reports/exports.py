"""A finished figure as SVG, PDF and CSV, and the folder that holds them."""

import base64
from collections.abc import Iterable, Mapping
import dataclasses
import io
import mimetypes
import pathlib
import re
import warnings

from matplotlib import figure as figure_lib
from matplotlib import transforms

from opre.io import spreadsheets
from opre.runs import destinations
from opre.runs import files

_LIST = ".figures"  # The names of the files that `save` last wrote.
_DPI = 200  # Of the pictures inside a figure.


@dataclasses.dataclass(frozen=True)
class Figure:
  """A figure with its data. A notebook shows it.

  Attributes:
    name: The stem of its files.
    title: A few words.
    caption: What it shows, and what its intervals are.
    inches: Its width.
    content: By suffix: `svg`, `pdf` and `csv`, or `gif`. The first is shown.
  """

  name: str
  title: str
  caption: str
  inches: float
  content: Mapping[str, bytes] = dataclasses.field(repr=False)

  def files(self, prefix: str = "") -> dict[str, bytes]:
    return {f"{prefix}{self.name}.{k}": v for k, v in self.content.items()}

  def data_url(self, suffix: str) -> str:
    encoded = base64.b64encode(self.content[suffix]).decode()
    return f"data:{mimetypes.types_map['.' + suffix]};base64,{encoded}"

  def _repr_html_(self) -> str:
    return f'<img src="{self.data_url(next(iter(self.content)))}">'


def export(
  drawn: figure_lib.Figure,
  name: str,
  title: str,
  caption: str,
  rows: Iterable[Iterable[object]],
) -> Figure:
  """Encodes a figure. The same data give the same bytes."""
  content = {}
  with warnings.catch_warnings():
    # A browser draws a name in any script, with fonts of its own.
    warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently")
    needed = drawn.get_tightbbox().padded(0.04)
    box = transforms.Bbox.union([needed, drawn.bbox_inches])
    for suffix, date in (("svg", "Date"), ("pdf", "CreationDate")):
      encoded = io.BytesIO()
      drawn.savefig(
        encoded, format=suffix, bbox_inches=box, dpi=_DPI, metadata={date: None}
      )
      content[suffix] = encoded.getvalue()
  content["csv"] = spreadsheets.to_csv(rows)
  return Figure(name, title, caption, box.width, content)


def slug(text: str) -> str:
  """Returns a name that is safe for a file and for a link."""
  return re.sub(r"[^a-z0-9_]+", "-", text.lower())[-80:].strip("-")


def check(folder: pathlib.Path, names: Iterable[str]) -> None:
  """Refuses names whose files are there, and did not come from `save`."""
  listed = _listed(folder)
  kind = destinations.Kind("set of figures", lambda path: path.name in listed)
  for name in names:
    destinations.check(folder / name, kind)


def save(folder: pathlib.Path, content: Mapping[str, bytes]) -> None:
  """Writes files, and removes those that the last call wrote and this lacks."""
  check(folder, content)
  stale = _listed(folder) - content.keys()
  # Listed first, so that the files of an interrupted call are known as ours.
  files.write(folder / _LIST, "\n".join([*content, *sorted(stale)]))
  for name, data in content.items():
    files.write(folder / name, data)
  for path in list(folder.glob("*")):
    if path.name in stale:
      path.unlink()
  files.write(folder / _LIST, "\n".join(content))


def _listed(folder: pathlib.Path) -> set[str]:
  path = folder / _LIST
  return set(path.read_text().split()) if path.exists() else set()
