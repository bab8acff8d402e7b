"""The flags of a training run, and the settings that they add up to."""

from collections.abc import Iterable, Mapping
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
from opre.core import presets
from opre.core import settings
from opre.core import values as values_lib
from opre.runs import folder as folder_lib

_HELP = {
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
_TEXT = ("agent", "game", "preset", "recipe", "init", "opponents", "launch")
_MAX_CONFIG_BYTES = 1_000_000


def define(values: flags.FlagValues, without: tuple[str, ...] = ()) -> None:
  """Defines the flags of `population`, but for those that a command fixes."""
  defaults = presets.start(config.Run().preset)
  for name, text in _HELP.items():
    if name not in without:
      default = getattr(defaults, name)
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

  def layered(defaults: Mapping[str, Any]) -> config.Run:
    given = {**defaults, **in_file, **typed}
    self_play = given.get("opponents", "self") == "self"
    start = presets.start(preset, self_play, given.get("recipe"))
    run = changed(start, defaults)
    try:
      run = changed(run, in_file)
      _check_names(run, in_file, typed)
    except errors.UserError as error:
      raise errors.UserError(f"{values.config}: {error}") from None
    return changed(run, typed)

  run = layered(defaults or {})
  implied = _implied(run)
  return layered({**(defaults or {}), **implied}) if implied else run


def _implied(run: config.Run) -> dict[str, Any]:
  """Returns the defaults that follow from a run's game and its `init`."""
  implied: dict[str, Any] = {}
  may_be_alone = (
    run.recipe == "discovery" and run.game not in environments.NAMES
  )
  if not (may_be_alone or run.init):
    return implied
  spec = environments.make(run.game, **run.rules).spec
  if spec.num_players == 1:
    implied["recipe"] = "plain"  # It has no opponents to discover.
  if run.init:
    from opre.agents import players

    header = players.trained(run.init, spec)[0].header
    implied["network"] = settings.to_json(header.network)
    if header.agent in table.AGENTS:
      implied["agent"] = header.agent
  return implied


def begun(folders: Iterable[pathlib.Path]) -> dict[str, Any]:
  """Returns the defaults under which the runs in these folders go on.

  A run keeps the recipe that it began with, and with it that recipe's settings.
  """
  found = map(folder_lib.Folder, folders)
  runs = [folder.config() for folder in found if folder.exists()]
  recipes = {
    run.recipe
    for run in runs
    if presets.default_recipe(run.preset, run.opponents == "self") != "plain"
  }
  return {"recipe": "plain"} if recipes == {"plain"} else {}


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
