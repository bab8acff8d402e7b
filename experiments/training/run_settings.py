"""The settings of a run, from what its caller asked for."""

from collections.abc import Iterable, Mapping
import operator
import os
import pathlib
import re
from typing import Any

from opre import environments
from opre.agents import table
from opre.core import config
from opre.core import layers
from opre.core import presets
from opre.core import settings
from opre.experiments.training import naming
from opre.runs import folder as folder_lib

_BATCH_SIZE = "learner.batch_size"


def asked(
  file: layers.Path | None, *given: Mapping[str, Any] | None
) -> layers.Layers:
  """Reads `file`. Each of `given` overrides it, and those before."""
  merged: dict[str, Any] = {}
  for changes in given:
    merged |= _with_rules(naming.named(changes or {}))
  return layers.Layers(file, _with_rules(layers.read(file)), merged)


def _with_rules(changes: Mapping[str, Any]) -> dict[str, Any]:
  """Users type as `game.NAME` what a run holds as `rules.NAME`."""
  renamed: dict[str, Any] = {}
  for name, value in changes.items():
    if name == "game" and isinstance(value, Mapping):
      renamed |= {f"rules.{key}": item for key, item in value.items()}
      if "name" in value:
        renamed["game"] = renamed.pop("rules.name")
    else:
      renamed[re.sub(r"^game\.", "rules.", name)] = value
  return renamed


def load(
  user: layers.Layers, defaults: Mapping[str, Any] | None = None
) -> config.Run:
  """Returns the preset, changed by `defaults` and then by what was asked."""
  preset = user.preset(presets.PRESETS)

  def layered(defaults: Mapping[str, Any]) -> config.Run:
    given = {**defaults, **user.in_file, **user.given}
    self_play = given.get("opponents", "self") == "self"
    start = presets.start(preset, self_play, given.get("recipe"))
    start = settings.updated(start, defaults)
    with user.blame():
      _check_names(settings.updated(start, user.in_file), user)
    return user.over(start)

  defaults = dict(defaults or {})
  given = defaults | user.in_file | user.given
  if given.get("opponents", "self") != "self":
    defaults.pop("recipe", None)  # That is for self-play.
  run = layered(defaults)
  implied = _implied(run, has_recipe="recipe" in given)
  if implied:
    run = layered(defaults := defaults | implied)
  if (run.recipe, run.preset) == ("equilibrium", "laptop"):
    run = layered({_BATCH_SIZE: presets.short_batch_size(run)} | defaults)
  elif run.init and run.learner.optimiser == "soap":
    run = layered(defaults | presets.SOAP_FROM_WEIGHTS)
  return run


def _implied(run: config.Run, has_recipe: bool) -> dict[str, Any]:
  """Returns the defaults that follow from a run's game, agent and `init`."""
  implied: dict[str, Any] = {}
  discovers = run.recipe == "discovery"
  chooses = discovers and not has_recipe and run.game not in environments.NAMES
  if run.init or chooses:
    spec = environments.make(run.game, **run.rules).spec
  if chooses:
    implied["recipe"] = presets.recipe_for(spec)
    discovers = implied["recipe"] == "discovery"
  agent = run.agent
  if run.init:
    from opre.agents import players

    header = players.trained(run.init, spec)[0].header
    implied["network"] = settings.to_json(header.network)
    if header.agent in table.AGENTS:
      agent = implied["agent"] = header.agent
  return implied | (for_agent(agent) if discovers else {})


def for_agent(name: str) -> dict[str, Any]:
  """Returns how an agent's loss differs from `presets.DISCOVERY`."""
  agent = table.get(name)
  changes: dict[str, Any] = {}
  if not agent.heads.options:
    changes |= presets.DISCOVERY_WITHOUT_OPTIONS
  if "behaviour_gradient" in agent.terms:
    changes |= presets.DISCOVERY_WITH_BEHAVIOUR_GRADIENT
  return changes


def begun(folders: Iterable[pathlib.Path]) -> dict[str, Any]:
  """Returns the defaults under which the runs in these folders go on.

  A run keeps the recipe that it began with, and with it that recipe's settings.
  A batch size that followed from its first budget stays when it is extended,
  and so does a default that has changed since.
  """
  found = map(folder_lib.Folder, folders)
  runs = [folder.config() for folder in found if folder.exists()]
  recipes = {
    run.recipe
    for run in runs
    if presets.default_recipe(run.preset, run.opponents == "self") != "plain"
  }
  sizes = {
    run.learner.batch_size for run in runs if run.recipe == "equilibrium"
  }
  kept: dict[str, set[Any]] = {"recipe": recipes, _BATCH_SIZE: sizes}
  for preset in {run.preset for run in runs}:
    for name, value in presets.FORMER.get(preset, {}).items():
      if all(operator.attrgetter(name)(each) == value for each in runs):
        kept[name] = {value}
  return {name: each.pop() for name, each in kept.items() if len(each) == 1}


def _check_names(run: config.Run, user: layers.Layers) -> None:
  """Checks a file's agent and game now, while an error can name the file."""
  in_file, given = (
    {name.partition(".")[0] for name in each}
    for each in (user.in_file, user.given)
  )
  if "agent" in in_file - given:
    table.get(run.agent)
  if in_file & {"game", "rules"} and "rules" not in given:
    game = user.given.get("game", run.game)
    if game in environments.NAMES or "game" not in given:
      environments.make(game, **run.rules)


def logdir(
  given: layers.Path | None, run: config.Run, prefix: str = ""
) -> pathlib.Path:
  name = f"{run.agent}-{run.game}-{run.preset}-{run.seed}".replace(":", ".")
  return pathlib.Path(os.path.expanduser(given or f"runs/{prefix}{name}"))
