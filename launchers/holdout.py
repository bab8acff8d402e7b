"""Trains a set of opponents as in section 2.3 of the paper, and exports it.

All members train together. Most are paid +10 for each of their own resource and
-5 for any other, and the rest are paid nothing extra. With the defaults this
makes the shipped `holdout` set.
"""

if __name__ == "__main__" and not __package__:
  import _checkout  # noqa: F401


import opre
from opre.launchers import command
from opre.launchers import run_flags

FLAGS: command.Table = {
  **run_flags.without("population_size", "opponents", "recipe"),
  "agent": ("baseline", run_flags.RUN["agent"][1]),
  "num_steps": ("3000000", run_flags.RUN["num_steps"][1]),
  "name": ("holdout", "The name of the set."),
  "pure": (4, "The members paid for each resource."),
  "free": (2, "The members paid nothing extra."),
  "version": (1, "The version of the set, which every score names."),
  "output": (str, "The folder for the snapshots. Default: <logdir>/<name>."),
}


def main(given: command.Given) -> None:
  print(opre.holdout(**given, verbose=True))


if __name__ == "__main__":
  command.run("holdout", __doc__, FLAGS, main)
