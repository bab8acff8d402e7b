"""Trains on Kuhn and Leduc poker beside OpenSpiel's NFSP, and scores exactly.

The same command resumes, and repeats no finished job.
"""

if __name__ == "__main__" and not __package__:
  import _checkout  # noqa: F401

import opre
from opre.launchers import command
from opre.launchers import interruptions
from opre.launchers import run_flags

FLAGS: command.Table = {
  "game": (["all"], "all, kuhn or leduc."),
  "num_steps": (
    str,
    "For each of our agents. NFSP gets the CPU time of the slowest."
    " Default: 2e6.",
  ),
  "seeds": (3, "The runs of each agent."),
  "seed": (100, "Of each agent's first run. Its other runs count up from it."),
  "logdir": run_flags.logdir("poker"),
  "peers_dir": ("~/.cache/opre/peers", "Holds NFSP's Python environment."),
  "install_peers": (
    False,
    "First install that environment, with pip. It has PyTorch, which takes"
    " several GB unless pip is set to find a CPU build.",
  ),
}


def main(given: command.Given) -> None:
  with interruptions.term_as_ctrl_c():
    opre.poker(**given, verbose=True)


if __name__ == "__main__":
  command.run("poker", __doc__, FLAGS, main)
