"""Trains a population. The same command resumes it, and Ctrl-C saves it."""

if __name__ == "__main__" and not __package__:
  import _checkout  # noqa: F401


import opre
from opre.launchers import command
from opre.launchers import run_flags

FLAGS: command.Table = {
  **run_flags.RUN,
  "report": (
    bool,
    "Ends by writing report.html and episode.gif to the run folder. By default"
    " every preset but smoke does.",
  ),
}


def main(given: command.Given) -> None:
  print(opre.train(**{"report": None} | given, verbose=True))


if __name__ == "__main__":
  command.run("population", __doc__, FLAGS, main)
