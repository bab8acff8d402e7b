"""Trains a population. The same command resumes it, and Ctrl-C saves it."""

if __name__ == "__main__" and not __package__:
  import _checkout  # noqa: F401

import time

from absl import flags

from opre.launchers import command
from opre.launchers.training import run_flags


def define_flags(values: flags.FlagValues) -> None:
  run_flags.define(values)


def main(values: flags.FlagValues) -> None:
  started = time.monotonic()
  run = run_flags.load(values)
  from opre.launchers.training import summary
  from opre.launchers.training import trainer
  from opre.runs import folder as folder_lib

  folder = folder_lib.Folder(run_flags.logdir(values, run))
  trainer.train(run, folder)
  print(summary.text(folder, time.monotonic() - started))


if __name__ == "__main__":
  command.run("population", __doc__, define_flags, main)
