"""Flags that are the arguments of a call that trains or measures."""

from collections.abc import Mapping
from typing import Any

from absl import flags

from opre import environments
from opre.agents import table
from opre.core import presets
from opre.core import values as values_lib

# Each flag's default, or its type if it has none, and its help.
Table = Mapping[str, tuple[Any, str]]

_DEFINE: dict[type, Any] = {
  bool: flags.DEFINE_bool,
  int: flags.DEFINE_integer,
  float: flags.DEFINE_float,
  str: flags.DEFINE_string,
  list: flags.DEFINE_list,
  tuple: flags.DEFINE_multi_string,
}
_SETTINGS = {
  "agent": f"{', '.join(table.AGENTS)}, or package.module:name.",
  "game": f"{', '.join(environments.NAMES)}, or package.module:name.",
  "preset": f"Settings to start from: {', '.join(presets.PRESETS)}.",
  "recipe": "discovery (only laptop self-play has it by default) or plain.",
  "init": "Trained players, whose weights the members start from in turn.",
  "population_size": "The number of members.",
  "opponents": "self, or frozen players: pure, holdout, validation or a list.",
  "num_steps": "The steps that each member learns from, such as 5e6.",
  "num_actors": "The number of actors.",
  "seed": "Every random stream is derived from it.",
  "launch": "local (processes), inline (one process, repeatable) or ray.",
}
_NUMBERS = ("population_size", "num_steps", "num_actors", "seed")
_LAPTOP = presets.start("laptop")

RUN: Table = {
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
JOBS: Table = {
  "job_index": (
    int,
    "Runs this job alone, counting from 0, for a scheduler's job array.",
  ),
  "dry_run": (False, "Checks and lists the jobs, and writes nothing."),
}


def logdir(default: str) -> tuple[type, str]:
  return str, f"The folder. Default: runs/{default}."


def define(
  values: flags.FlagValues, wanted: Table, without: tuple[str, ...] = ()
) -> None:
  for name, (default, text) in wanted.items():
    if name not in without:
      kind = default if isinstance(default, type) else type(default)
      default = None if default is kind else default
      _DEFINE[kind](name, default, text, flag_values=values)


def arguments(values: flags.FlagValues) -> dict[str, Any]:
  """Returns the flags that were typed. The call has the others' defaults."""
  typed = {name: values[name].value for name in values if values[name].present}
  for name in typed.keys() & _NUMBERS:
    typed[name] = values_lib.parse(str(typed[name]))
  if "set" in typed:
    typed["settings"] = values_lib.assignments(typed.pop("set"))
  return typed
