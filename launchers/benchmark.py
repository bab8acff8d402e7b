"""Measures our speed beside the peers', on pinned cores of an idle machine."""

if __name__ == "__main__" and not __package__:
  import _checkout  # noqa: F401

import opre
from opre.experiments.benchmarks import parts
from opre.launchers import command
from opre.launchers import interruptions

FLAGS: command.Table = {
  "output": (
    str,
    "A folder for benchmark.md and benchmark.json, which are saved as results"
    " arrive. Default: runs/benchmark-<date>-<time>.",
  ),
  "only": (
    [],
    f"The parts to run, or all. Default: {','.join(parts.USUAL)}. "
    + " ".join(f"{name}: {text}." for name, text in parts.PARTS.items()),
  ),
  "repeats": (3, "The samples of each figure."),
  "seconds": (
    5.0,
    "The least time that a sample of training takes. Other samples are in"
    " proportion.",
  ),
  "peers_dir": (
    "~/.cache/opre/peers",
    "Holds a Python environment for each peer.",
  ),
  "install_peers": (
    False,
    "First install, with pip, the peers that the parts need. Three need"
    " PyTorch, which takes several GB each unless pip is set to find a CPU"
    " build. PufferLib needs a C++ compiler.",
  ),
}


def main(given: command.Given) -> None:
  with interruptions.term_as_ctrl_c():
    opre.benchmark(**given, verbose=True)


if __name__ == "__main__":
  command.run("benchmark", __doc__, FLAGS, main)
