"""The flags of a training run, and the settings that they add up to."""

from collections.abc import Mapping
import os
import pathlib
import re
import tomllib
from typing import Any

from absl import flags

from opre import environments
from opre.agents import table
from opre.core import config
from opre.core import errors
from opre.core import settings
from opre.core import values as values_lib
from opre.launchers.training import presets

_HELP = {
  "agent": f"{', '.join(table.AGENTS)}, or package.module:name.",
  "game": f"{', '.join(environments.NAMES)}, or package.module:name.",
  "preset": f"Settings to start from: {', '.join(presets.PRESETS)}.",
  "population_size": "The number of members.",
  "opponents": "self, or frozen players: pure, holdout, validation or a list.",
  "num_steps": "The steps that each member learns from, such as 5e6.",
  "num_actors": "The number of actors.",
  "seed": "Every random stream is derived from it.",
  "launch": "local (processes), inline (one process, repeatable) or ray.",
}
_TEXT = ("agent", "game", "preset", "opponents", "launch")
_MAX_CONFIG_BYTES = 1_000_000


def define(values: flags.FlagValues, without: tuple[str, ...] = ()) -> None:
  """Defines the flags of `population`, but for those that a command fixes."""
  for name, text in _HELP.items():
    if name not in without:
      default = getattr(config.Run(), name)
      flags.DEFINE_string(name, str(default), text, flag_values=values)
  flags.DEFINE_string(
    "logdir",
    None,
    "The run folder. Default: runs/<agent>-<game>-<preset>-<seed>.",
    flag_values=values,
  )
  flags.DEFINE_string(
    "config", None, "A TOML file of settings.", flag_values=values
  )
  flags.DEFINE_multi_string(
    "set",
    [],
    "A setting, such as loss.discount=0.99 or game.max_steps=200. May repeat.",
    flag_values=values,
  )


def load(
  values: flags.FlagValues, defaults: Mapping[str, Any] | None = None
) -> config.Run:
  """Applies, in order: the preset, `defaults`, --config, flags and --set."""
  in_file = read(values.config) if values.config else {}
  typed = {
    name: values[name].value
    if name in _TEXT
    else values_lib.parse(str(values[name].value))
    for name in _HELP
    if name in values and values[name].present
  }
  typed |= values_lib.assignments(values.set)
  preset = str(typed.get("preset", in_file.get("preset", config.Run().preset)))
  if preset not in presets.PRESETS:
    source = "" if "preset" in typed else f"{values.config}: "
    unknown = errors.unknown("preset", preset, presets.PRESETS)
    raise errors.UserError(f"{source}{unknown}")
  opponents = {**(defaults or {}), **in_file, **typed}.get("opponents", "self")
  run = changed(presets.start(preset, opponents == "self"), defaults or {})
  try:
    run = changed(run, in_file)
    _check_names(run, in_file, typed)
  except errors.UserError as error:
    raise errors.UserError(f"{values.config}: {error}") from None
  return changed(run, typed)


def _check_names(
  run: config.Run, in_file: Mapping[str, Any], typed: Mapping[str, Any]
) -> None:
  """Checks a file's agent and game now, while an error can name the file."""
  if "agent" in in_file and "agent" not in typed:
    table.get(run.agent)
  if "game" in in_file and not any(name.startswith("game.") for name in typed):
    game = typed.get("game", run.game)
    if game in environments.NAMES or "game" not in typed:
      environments.make(game, **run.rules)


def changed(run: config.Run, changes: Mapping[str, Any]) -> config.Run:
  """As `settings.updated`, with the game's rules under `game.`."""
  renamed: dict[str, Any] = {}
  for name, value in changes.items():
    if name == "game" and isinstance(value, Mapping):
      renamed |= {f"rules.{key}": item for key, item in value.items()}
      if "name" in value:
        renamed["game"] = renamed.pop("rules.name")
    else:
      renamed[re.sub(r"^game\.", "rules.", name)] = value
  return settings.updated(run, renamed)


def logdir(values: flags.FlagValues, run: config.Run) -> pathlib.Path:
  name = f"{run.agent}-{run.game}-{run.preset}-{run.seed}".replace(":", ".")
  return pathlib.Path(os.path.expanduser(values.logdir or f"runs/{name}"))


def read(name: str) -> dict[str, Any]:
  """Returns the content of a TOML file of settings."""
  path = os.path.expanduser(name)
  try:
    with open(path, encoding="utf-8-sig") as file:
      text = file.read(_MAX_CONFIG_BYTES + 1)
    if len(text) > _MAX_CONFIG_BYTES:
      raise errors.UserError("it is past the 1 MB limit")
    return tomllib.loads(text)
  except UnicodeDecodeError:
    raise errors.UserError(f"{path} is not UTF-8. Save it as UTF-8.") from None
  except (OSError, ValueError, RecursionError) as error:
    reason = getattr(error, "strerror", error)
    raise errors.UserError(f"Cannot read {path} as TOML: {reason}.") from None
