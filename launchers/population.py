"""Trains a population. The same command resumes it, and Ctrl-C saves it."""

if __name__ == "__main__" and not __package__:
  import _checkout  # noqa: F401

import time

from absl import flags

from opre.experiments.training import run_flags
from opre.launchers import command


def define_flags(values: flags.FlagValues) -> None:
  run_flags.define(values)
  flags.DEFINE_bool(
    "report",
    None,
    "Ends by writing report.html and episode.gif to the run folder. By default"
    " every preset but smoke does.",
    flag_values=values,
  )


def main(values: flags.FlagValues) -> None:
  started = time.monotonic()
  run = run_flags.load(values)
  logdir = run_flags.logdir(values, run)
  run = run_flags.load(values, run_flags.begun([logdir]))
  from opre.experiments.training import exhibits
  from opre.experiments.training import summary
  from opre.experiments.training import trainer
  from opre.runs import folder as folder_lib

  folder = folder_lib.Folder(logdir)
  starts = folder.starts() if folder.exists() else 0
  trainer.train(run, folder)
  wanted = run.preset != "smoke" if values.report is None else values.report
  made = exhibits.make(folder) if wanted and folder.starts() > starts else []
  print(summary.text(folder, time.monotonic() - started, made))


if __name__ == "__main__":
  command.run("population", __doc__, define_flags, main)
