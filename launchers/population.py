"""Trains a population. The same command resumes it, and Ctrl-C saves it."""

if __name__ == "__main__" and not __package__:
  import _checkout  # noqa: F401

from absl import flags

import opre
from opre.launchers import command
from opre.launchers import run_flags

_FLAGS: run_flags.Table = {
  **run_flags.RUN,
  "report": (
    bool,
    "Ends by writing report.html and episode.gif to the run folder. By default"
    " every preset but smoke does.",
  ),
}


def define_flags(values: flags.FlagValues) -> None:
  run_flags.define(values, _FLAGS)


def main(values: flags.FlagValues) -> None:
  arguments = {"report": None} | run_flags.arguments(values)
  print(opre.train(**arguments, verbose=True))


if __name__ == "__main__":
  command.run("population", __doc__, define_flags, main)
