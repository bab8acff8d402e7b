"""The games, and ways to use them from any framework. No TensorFlow."""

import typing
from typing import Any

from opre.core import errors
from opre.core import game as game_lib
from opre.core import imports
from opre.core import settings as settings_lib
from opre.environments import dm_envs
from opre.environments.grid import grid_game
from opre.environments.grid import rules

if typing.TYPE_CHECKING:
  from opre.environments.adapters import gymnasium_envs
  from opre.environments.adapters import parallel_env
  from opre.environments.adapters import single_seat
  from opre.environments.adapters import single_seat_dm_env

NAMES = tuple(rules.GAMES)  # The paper's.
PLATFORMERS = {"platformer": 1, "platformer_v2": 2}  # Their levels' versions.


def make(name: str, /, **settings: Any) -> game_lib.Game:
  """Returns a game. `make(spec.name, **spec.rules)` rebuilds it.

  Args:
    name: One of `NAMES` or `PLATFORMERS`, `openspiel:NAME`, `meltingpot:NAME`,
      or one's own `package.module:name`.
    **settings: Changes to the fields of `rules.Rules`, or that game's own.

  Raises:
    UserError: The game or a setting is unknown, or a value is bad.
  """
  if name.startswith(game_lib.OPENSPIEL):
    from opre.environments import openspiel

    return openspiel.make(name, **settings)
  if imports.is_reference(name):
    from opre.environments import external

    return external.make(name, **settings)
  if name in PLATFORMERS:
    from opre.environments.platformer import games

    chosen = settings_lib.updated(games.Rules(), settings, "game.")
    return games.Platformer(name, PLATFORMERS[name], chosen)
  if name not in NAMES:
    choices = [*NAMES, *PLATFORMERS, "openspiel:NAME", "package.module:name"]
    raise errors.unknown("game", name, choices)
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


def pettingzoo_env(
  name: str, /, render_mode: str | None = None, **settings: Any
) -> "parallel_env.ParallelEnv":
  """Returns a game as a PettingZoo parallel environment."""
  from opre.environments.adapters import parallel_env

  return parallel_env.ParallelEnv(make(name, **settings), render_mode)


def single_seat_env(
  name: str,
  /,
  opponents: "single_seat.Opponents" = None,
  seed: int | None = None,
  **settings: Any,
) -> "single_seat_dm_env.Environment":
  """Returns one seat as a dm_env, against policies or players (or random)."""
  from opre.environments.adapters import single_seat_dm_env

  return single_seat_dm_env.Environment(make(name, **settings), opponents, seed)


def gymnasium_env(
  name: str,
  /,
  opponents: "single_seat.Opponents" = None,
  render_mode: str | None = None,
  **settings: Any,
) -> "gymnasium_envs.Env":
  """Returns what `single_seat_env` does, as a Gymnasium environment."""
  from opre.environments.adapters import gymnasium_envs

  return gymnasium_envs.Env(make(name, **settings), opponents, render_mode)


def gymnasium_vector_env(
  name: str,
  /,
  opponents: "single_seat.Opponents" = None,
  *,
  num_envs: int,
  render_mode: str | None = None,
  **settings: Any,
) -> "gymnasium_envs.VectorEnv":
  """Returns `num_envs` of `gymnasium_env`, which step in one kernel call."""
  from opre.environments.adapters import gymnasium_envs

  game = make(name, **settings)
  return gymnasium_envs.VectorEnv(
    game, opponents, num_envs=num_envs, render_mode=render_mode
  )
