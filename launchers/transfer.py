"""Learns fast on unseen levels, by joint training, zone experts and a router.

The same command resumes it, and Ctrl-C saves it. A stage first does the earlier
ones that it needs.
"""

if __name__ == "__main__" and not __package__:
  import _checkout  # noqa: F401

from absl import flags

import opre
from opre.experiments.transfer import methods
from opre.experiments.transfer import presets
from opre.launchers import command
from opre.launchers import run_flags

_FLAGS: run_flags.Table = {
  "levels": ("platformer", "platformer, sonic or retro:GAME."),
  "stage": (
    "all",
    "all, joint, select, experts, router, test. all ends in a report.",
  ),
  "method": (
    list(methods.DEFAULT),
    f"all, or some of {', '.join(methods.METHODS)}.",
  ),
  "preset": ("laptop", f"{', '.join(presets.PRESETS)}."),
  "seed": run_flags.RUN["seed"],
  "logdir": run_flags.logdir("transfer-<levels>-<preset>-<seed>"),
  "config": run_flags.RUN["config"],
  "set": ((), "A setting, such as tuning.steps=1e5. May repeat."),
}


def define_flags(values: flags.FlagValues) -> None:
  run_flags.define(values, _FLAGS)


def main(values: flags.FlagValues) -> None:
  opre.transfer(**run_flags.arguments(values), verbose=True)


if __name__ == "__main__":
  command.run("transfer", __doc__, define_flags, main)
