"""Turns `--levels` into its split, and its levels into batches of games."""

from collections.abc import Iterator, Sequence
import contextlib
import math
import pathlib
from typing import Any

from opre import environments
from opre.core import errors
from opre.core import fingerprints
from opre.core import game as game_lib
from opre.core import imports
from opre.core import transfer
from opre.core import transfer_config
from opre.environments.gymnasium_levels import catalogue as own_catalogue
from opre.environments.gymnasium_levels import games as own_games
from opre.environments.retro import catalogue
from opre.experiments.transfer import presets


def are_own(source: str) -> bool:
  """Returns whether they are a user's, and so outside the contest's rules."""
  is_emulated = source.startswith(catalogue.PREFIX)
  return imports.is_reference(source) and not is_emulated


def defaults(source: str) -> dict[str, Any]:
  """Returns the changes to a preset that suit these levels."""
  if are_own(source):
    return presets.OWN_LEVELS
  if source.startswith(catalogue.PREFIX):
    return presets.OTHER_GAME
  return presets.SONIC if source == catalogue.SONIC else {}


def split(run: transfer_config.Run) -> transfer.Split:
  """Returns the run's levels, once it is sure that they can be played."""
  if run.levels in environments.PLATFORMERS:
    from opre.environments.platformer import levels

    whole = levels.SPLIT
  elif run.levels == catalogue.SONIC or run.levels.startswith(catalogue.PREFIX):
    catalogue.check_imported(run.levels)
    whole = catalogue.split(run.levels)
    if run.levels == catalogue.SONIC:
      whole = _with_own_validation(whole)
  elif are_own(run.levels):
    own = own_catalogue.Catalogue(run.levels)
    own.check()
    whole = own.split
  else:
    choices = [*environments.PLATFORMERS, catalogue.SONIC]
    choices += ["retro:GAME", "package.module:name"]
    raise errors.unknown("source of levels", run.levels, choices)
  if run.scored == "validation":
    whole = whole._replace(test=whole.validation, unseen=())
  if not run.max_levels:
    return whole
  _, validation, test, unseen = (names[: run.max_levels] for names in whole)
  # Training keeps the zones of the test levels, so that they have experts.
  zones = set(map(transfer.zone, test))
  train = tuple(name for name in whole.train if transfer.zone(name) in zones)
  return transfer.Split(train or whole.train, validation, test, unseen)


def _with_own_validation(whole: transfer.Split) -> transfer.Split:
  """Takes it from training, so that no choice is made on the test levels."""
  zones = [
    [name for name in whole.train if transfer.zone(name) == zone]
    for zone in whole.zones
  ]
  held = tuple(names[-1] for names in zones if len(names) > 1)[::2]
  train = tuple(name for name in whole.train if name not in held)
  return whole._replace(train=train, validation=held)


def game(run: transfer_config.Run, names: Sequence[str]) -> game_lib.Game:
  size = run.network.frame_size
  if run.levels in environments.PLATFORMERS:
    return environments.make(
      run.levels, levels=tuple(names), frame_size=size, max_steps=run.max_steps
    )
  if are_own(run.levels):
    return own_games.Levels(run.levels, names, size, run.max_steps)
  from opre.environments.retro import games

  return games.Retro(run.levels, names, size, run.max_steps)


def inputs(
  run: transfer_config.Run, split: transfer.Split
) -> fingerprints.Inputs:
  """Returns the rules' version and a user's code, or a ROM and its levels."""
  if run.levels in environments.PLATFORMERS or are_own(run.levels):
    return fingerprints.of_game(game(run, split.train).spec)
  import stable_retro

  return {
    f"the files of {name}": fingerprints.of_files(
      [pathlib.Path(stable_retro.data.get_romfile_path(name)).parent]
    )
    for name in {level.game for level in catalogue.levels(run.levels).values()}
  }


@contextlib.contextmanager
def batch(
  run: transfer_config.Run, names: Sequence[str], at_least: int, seed: int
) -> Iterator[Any]:
  """Yields `game.GameBatch` that can `render`, with as many on each level."""
  count = len(names) * math.ceil(at_least / len(names))
  games = game(run, names).batch(count, seed)
  try:
    yield games
  finally:
    game_lib.close(games)
