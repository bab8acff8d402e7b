"""Learns fast on unseen levels, by joint training, zone experts and a router.

The same command resumes it, and Ctrl-C saves it. A stage first does the earlier
ones that it needs.
"""

if __name__ == "__main__" and not __package__:
  import _checkout  # noqa: F401


import opre
from opre.experiments.transfer import methods
from opre.experiments.transfer import presets
from opre.launchers import command
from opre.launchers import run_flags

FLAGS: command.Table = {
  "levels": (
    "platformer_v2",
    "platformer_v2, platformer, sonic, retro:GAME or package.module:name.",
  ),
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


def main(given: command.Given) -> None:
  opre.transfer(**given, verbose=True)


if __name__ == "__main__":
  command.run("transfer", __doc__, FLAGS, main)
