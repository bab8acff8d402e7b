"""Makes one HTML page from runs, tournaments and option analyses.

Runs may still be training. Each figure is also saved as SVG, PDF and CSV.
"""

if __name__ == "__main__" and not __package__:
  import _checkout  # noqa: F401

from collections.abc import Sequence
import functools
import os
import pathlib
import sys

from absl import flags

from opre.core import errors
from opre.launchers import command


def define_flags(values: flags.FlagValues) -> None:
  string = functools.partial(flags.DEFINE_string, flag_values=values)
  paths = functools.partial(flags.DEFINE_multi_string, flag_values=values)
  paths(
    "logdir",
    None,
    "Runs, or folders that hold runs, tournaments and option analyses at any"
    " depth. Comma-separated, and may repeat. Default: runs.",
  )
  paths(
    "overlay",
    [],
    "CSV files of your own curves, to draw with ours. Their columns are steps,"
    " return or victories, and if you wish curve and seed.",
  )
  string(
    "output",
    None,
    "The page, NAME.html, or a folder for report.html. Figures go beside it, in"
    " NAME_figures. Default: the first --logdir.",
  )
  string("title", "OPRE report", "The page's heading.")


def main(values: flags.FlagValues) -> None:
  from opre.io import progress_bar
  from opre.reports import overlays as overlays_lib
  from opre.reports import page
  from opre.reports import sections as sections_lib
  from opre.reports import sources
  from opre.runs import destinations

  roots = _paths(values.logdir or ["runs"])
  if not roots:
    raise errors.UserError(
      "--logdir is empty. Name a run, or a folder of runs."
    )
  found = sources.find(roots)
  games = {run.config.game.lower() for run in found.runs}
  overlays, notes = [], found.notes
  for path in _paths(values.overlay):
    curves, remarks = overlays_lib.read(path)
    notes += remarks + overlays_lib.unplaced(path, curves, games)
    overlays += curves
  output = pathlib.Path(values.output or roots[0]).expanduser()
  if output.suffix.lower() not in (".html", ".htm"):
    if output.suffix and not output.is_dir() and output.suffix[1:].isalpha():
      raise errors.UserError(
        f"The report is a web page: --output must end in .html, not"
        f" {output.suffix}, or be a folder."
      )
    output /= "report.html"
  destinations.check(output, page.KIND)

  plan, sections = sections_lib.plan(found, overlays), []
  with progress_bar.show("Sections", len(plan)) as done:
    for draw in plan:
      sections.append(draw())
      done(1)
  page.write(output, values.title, sections, notes)
  for note in notes:
    print(f"Note: {note}", file=sys.stderr)
  for section in sections:
    print("\n  ".join([section.title, *section.notes]))
  print(f"Wrote {output}, with its figures in {page.figure_folder(output)}")


def _paths(texts: Sequence[str]) -> list[pathlib.Path]:
  """Splits lists at commas, unless the whole text is a path that exists."""
  lists = ([t] if os.path.exists(t) else t.split(",") for t in texts)
  names = (name.strip() for names in lists for name in names)
  return [pathlib.Path(os.path.expanduser(name)) for name in names if name]


if __name__ == "__main__":
  command.run("report", __doc__, define_flags, main)
