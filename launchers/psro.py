"""Grows a population by best responses, or estimates its exploitability.

Each iteration solves the game among the players so far, trains a response to
that equilibrium, scores it on fresh episodes and adds it. The same command
resumes, and a larger --iterations goes on.
"""

if __name__ == "__main__" and not __package__:
  import _checkout  # noqa: F401


import opre
from opre.launchers import command
from opre.launchers import run_flags

FLAGS: command.Table = {
  "players": (
    "random",
    "The first population, comma-separated: random, shipped players or sets,"
    " snapshots, run folders, package.module:name.",
  ),
  "iterations": (3, "The responses to add."),
  "exploitability": (
    False,
    "Only estimates that of --players, by the best of several responses, or by"
    " one if --agent or --init is given.",
  ),
  "weights": (
    str,
    "The first mixture: nash, uniform, or a number for each player. Default:"
    " nash, but uniform with --exploitability.",
  ),
  "episodes": (4000, "For each exploitability."),
  "pair_episodes": (1000, "For each meta-game pair."),
  **run_flags.without("opponents", "recipe"),
  "agent": ("baseline", run_flags.RUN["agent"][1]),
  "num_steps": ("10000000", run_flags.RUN["num_steps"][1]),
  "population_size": (
    "1",
    "The responses tried each iteration; the best is added.",
  ),
  "logdir": run_flags.logdir("psro-<agent>-<game>-<preset>-<seed>"),
}


def main(given: command.Given) -> None:
  found = opre.psro(**given, verbose=True)
  if found.meta_game:
    print(f"\n{found.meta_game}")
  print(f"\n{found}\nThe results are in {found.path}.")


if __name__ == "__main__":
  command.run("psro", __doc__, FLAGS, main)
