"""The flags that several commands share."""

from opre import environments
from opre.agents import table
from opre.core import presets
from opre.launchers import command

_SETTINGS = {
  "agent": f"{', '.join(table.AGENTS)}, or package.module:name.",
  "game": (
    f"{', '.join(environments.NAMES)}, openspiel:NAME, meltingpot:NAME, or"
    " package.module:name."
  ),
  "preset": f"Settings to start from: {', '.join(presets.PRESETS)}.",
  "recipe": (
    "discovery, equilibrium or plain. Laptop self-play has the first by"
    " default, or the second in a game with no inventory to gather. All else"
    " is plain."
  ),
  "init": "Trained players, whose weights the members start from in turn.",
  "population_size": "The number of members.",
  "opponents": "self, or frozen players: pure, holdout, validation or a list.",
  "num_steps": "The steps that each member learns from, such as 5e6.",
  "num_actors": "The number of actors.",
  "seed": "Every random stream is derived from it.",
  "launch": "local (processes), inline (one process, repeatable) or ray.",
}
_LAPTOP = presets.start("laptop")

RUN: command.Table = {
  **{k: (str(getattr(_LAPTOP, k)), text) for k, text in _SETTINGS.items()},
  "logdir": (
    str,
    "The run folder. Default: runs/<agent>-<game>-<preset>-<seed>.",
  ),
  "config": (str, "A TOML file of settings."),
  "set": (
    (),
    "A setting, such as loss.discount=0.99 or game.max_steps=200. May repeat.",
  ),
}
JOBS: command.Table = {
  "job_index": (
    int,
    "Runs this job alone, counting from 0, for a scheduler's job array.",
  ),
  "dry_run": (False, "Checks and lists the jobs, and writes nothing."),
}


def logdir(default: str) -> tuple[type, str]:
  return str, f"The folder. Default: runs/{default}."


def without(*names: str) -> command.Table:
  return {name: flag for name, flag in RUN.items() if name not in names}
