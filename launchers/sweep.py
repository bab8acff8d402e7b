"""Trains a grid of settings over seeds, and ranks them on `validation`.

The same command resumes, and repeats no finished job. Several copies of it can
run at once, and share out the jobs.
"""

if __name__ == "__main__" and not __package__:
  import _checkout  # noqa: F401


import opre
from opre.experiments.sweep import grid
from opre.launchers import command
from opre.launchers import run_flags

FLAGS: command.Table = {
  "grid": (
    (),
    "name=[values], such as 'loss.discount=[0.99,0.997]', or a TOML file of"
    " such lists. May repeat. It overrides other flags. A sweep has at most"
    f" {grid.MAX_JOBS:,} jobs.",
  ),
  "seeds": (
    "3",
    "How many seeds, counting up from --seed, or a list such as 0,1,2.",
  ),
  "episodes": (2400, "The episodes that score each finished run."),
  **run_flags.JOBS,
  **run_flags.RUN,
  "logdir": run_flags.logdir("sweep-<agent>-<game>-<preset>-<seed>"),
}


def main(given: command.Given) -> None:
  opre.sweep(**given, verbose=True)


if __name__ == "__main__":
  command.run("sweep", __doc__, FLAGS, main)
