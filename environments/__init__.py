"""The games, and ways to use them from any framework. No TensorFlow."""

from typing import Any

from opre.core import errors
from opre.core import game as game_lib
from opre.core import imports
from opre.core import settings as settings_lib
from opre.environments import dm_envs
from opre.environments import grid_game
from opre.environments import rules

NAMES = tuple(rules.GAMES)


def make(name: str, /, **settings: Any) -> game_lib.Game:
  """Returns a game. `make(spec.name, **spec.rules)` rebuilds it.

  Args:
    name: One of `NAMES`, or `package.module:name` for a game of one's own.
    **settings: Changes to the fields of `rules.Rules`, or that game's own.

  Raises:
    UserError: The game or a setting is unknown, or a value is bad.
  """
  if imports.is_reference(name):
    from opre.environments import external

    return external.make(name, **settings)
  if name not in NAMES:
    raise errors.unknown("game", name, [*NAMES, "package.module:name"])
  changed = settings_lib.updated(rules.GAMES[name], settings, "game.")
  return grid_game.GridGame(name, changed)


def load(
  name: str, /, seed: int | None = None, **settings: Any
) -> dm_envs.Environment:
  """Returns one game as a dm_env. Without a seed, each call plays its own."""
  return dm_envs.Environment(make(name, **settings), seed)


def load_batched(
  name: str, /, num_games: int, seed: int | None = None, **settings: Any
) -> dm_envs.BatchedEnvironment:
  """Returns games that step together and restart themselves, as a dm_env."""
  return dm_envs.BatchedEnvironment(make(name, **settings), num_games, seed)
