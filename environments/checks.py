"""The checks that every `game.GameBatch` makes of its arguments."""

from typing import Any

import numpy as np

from opre.core import errors
from opre.core import game
from opre.core import policy


def is_integer(value: object) -> bool:
  return isinstance(value, int | np.integer) and not isinstance(value, bool)


def count(value: int, limit: int = 1_000_000, name: str = "num_games") -> None:
  if not is_integer(value) or not 1 <= value <= limit:
    raise errors.UserError(
      f"{name} must be an integer from 1 to {limit:,}, not {value!r}."
    )


def index(g: int, num_games: int) -> None:
  if not is_integer(g) or not 0 <= g < num_games:
    raise errors.UserError(f"There is no game {g!r}: use 0 to {num_games - 1}.")


def step(
  games: game.GameBatch, actions: Any, restart: Any
) -> tuple[np.ndarray, np.ndarray]:
  """Returns the arguments of `advance` as arrays. `restart` is a copy."""
  spec, restart = games.spec, np.array(restart)
  seats = (games.num_games, spec.num_players)
  actions = policy.checked_actions(actions, seats, spec.num_actions, spec.name)
  if restart.dtype != bool or restart.shape != seats[:1]:
    raise errors.UserError(
      f"{spec.name}: restart must be booleans of shape {seats[:1]}, not"
      f" {restart.dtype} of shape {restart.shape}."
    )
  return actions, restart
