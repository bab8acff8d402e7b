"""Makes one HTML page from runs, tournaments and option analyses.

Runs may still be training. Each figure is also saved as SVG, PDF and CSV.
"""

if __name__ == "__main__" and not __package__:
  import _checkout  # noqa: F401

import sys

import opre
from opre.launchers import command

FLAGS: command.Table = {
  "logdir": (
    (),
    "Runs, or folders that hold runs, tournaments and option analyses at any"
    " depth. Comma-separated, and may repeat. Default: runs.",
  ),
  "overlay": (
    (),
    "CSV files of your own curves, to draw with ours. Their columns are steps,"
    " return or victories, and if you wish curve and seed.",
  ),
  "output": (
    str,
    "The page, NAME.html, or a folder for report.html. Figures go beside it, in"
    " NAME_figures. Default: the first --logdir.",
  ),
  "title": ("OPRE report", "The page's heading."),
}


def main(given: command.Given) -> None:
  report = opre.report(**given, verbose=True)
  for note in report.notes:
    print(f"Note: {note}", file=sys.stderr)
  print(report)


if __name__ == "__main__":
  command.run("report", __doc__, FLAGS, main)
