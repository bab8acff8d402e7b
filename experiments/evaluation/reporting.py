"""`opre.report`: one HTML page from runs, tournaments and option analyses."""

from collections.abc import Sequence
import dataclasses
import os
import pathlib

from opre.core import errors
from opre.core import layers
from opre.core import narration
from opre.io import progress_bar
from opre.reports import exports
from opre.reports import overlays as overlays_lib
from opre.reports import page
from opre.reports import sections as sections_lib
from opre.reports import sources
from opre.runs import destinations


@dataclasses.dataclass(frozen=True)
class Report:
  """The page at `path`. `notes` say what was left out of it, and why."""

  path: pathlib.Path
  sections: list[sections_lib.Section]
  notes: list[str]

  @property
  def figures(self) -> list[exports.Figure]:
    """Those of all sections, but for their diagnostics."""
    return [figure for section in self.sections for figure in section.figures]

  def __str__(self) -> str:
    lines = ["\n  ".join([each.title, *each.notes]) for each in self.sections]
    folder = page.figure_folder(self.path)
    return "\n".join(
      [*lines, f"Wrote {self.path}, with its figures in {folder}"]
    )


def report(
  logdir: layers.Path | Sequence[layers.Path] = "runs",
  *,
  overlay: layers.Path | Sequence[layers.Path] = (),
  output: layers.Path | None = None,
  title: str = "OPRE report",
  verbose: bool = False,
) -> Report:
  """Writes one HTML page, and each figure as SVG, PDF and CSV beside it.

  Args:
    logdir: Runs, which may still be training, or folders that hold runs,
      tournaments and option analyses at any depth.
    overlay: CSV files of your own curves, to draw with ours.
    output: The page, or a folder for `report.html`. By default the first
      `logdir`.
    title: The page's heading.
    verbose: Whether to show progress.
  """
  if not (roots := _paths(logdir)):
    raise errors.UserError(
      "--logdir is empty. Name a run, or a folder of runs."
    )
  found = sources.find(roots)
  games = {run.config.game.lower() for run in found.runs}
  overlays, notes = [], found.notes
  for path in _paths(overlay):
    curves, remarks = overlays_lib.read(path)
    notes += remarks + overlays_lib.unplaced(path, curves, games)
    overlays += curves
  path = pathlib.Path(output or roots[0]).expanduser()
  if path.suffix.lower() not in (".html", ".htm"):
    if not path.is_dir() and path.suffix[1:].isalpha():
      raise errors.UserError(
        f"The report is a web page: --output must end in .html, not"
        f" {path.suffix}, or be a folder."
      )
    path /= "report.html"
  destinations.check(path, page.KIND)
  plan, sections = sections_lib.plan(found, overlays), []
  with narration.on(verbose), progress_bar.show("Sections", len(plan)) as done:
    for draw in plan:
      sections.append(draw())
      done(1)
  page.write(path, title, sections, notes)
  return Report(path, sections, notes)


def _paths(given: layers.Path | Sequence[layers.Path]) -> list[pathlib.Path]:
  """Splits text at commas, unless the whole of it is a path that exists."""
  if not isinstance(given, str | os.PathLike):
    return [path for each in given for path in _paths(each)]
  names = [given]
  if isinstance(given, str) and not os.path.exists(given):
    names = [name.strip() for name in given.split(",")]
  return [pathlib.Path(os.path.expanduser(name)) for name in names if name]
