"""The report: one HTML file that needs no other, and its figures' files."""

from collections.abc import Sequence
import datetime
import pathlib

import jinja2

from opre.reports import exports
from opre.reports import sections as sections_lib
from opre.runs import destinations
from opre.runs import files

_MAX_DOWNLOAD = 2**20  # Bytes. The page offers no copy of a larger file.
_FOOTER = b"Made by opre, an independent implementation of <cite>"

KIND = destinations.Kind("report", lambda path: _FOOTER in path.read_bytes())


def figure_folder(path: pathlib.Path) -> pathlib.Path:
  return path.with_name(f"{path.stem}_figures")


def write(
  path: pathlib.Path,
  title: str,
  sections: Sequence[sections_lib.Section],
  notes: Sequence[str],
) -> None:
  """Writes the page, and each figure's files to `figure_folder(path)`."""
  named = {
    exports.slug(f"{number}-{section.title[:50]}"): section
    for number, section in enumerate(sections, start=1)
  }
  content: dict[str, bytes] = {}
  for name, section in named.items():
    for figure in (*section.figures, *section.diagnostics):
      content |= figure.files(f"{name}-")
  environment = jinja2.Environment(
    loader=jinja2.PackageLoader("opre.reports", "."),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
  )
  html = environment.get_template("page.html").render(
    title=title,
    sections=named,
    notes=notes,
    made=datetime.datetime.now(datetime.UTC),
    folder=figure_folder(path).name,
    max_download=_MAX_DOWNLOAD,
  )
  destinations.check(path, KIND)
  exports.save(figure_folder(path), content)
  files.write(path, html.encode(errors="replace"))
