"""The checks that games make of their arguments, and their errors."""

from collections.abc import Iterator
import contextlib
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


def fixed_seed(name: str) -> errors.UserError:
  return errors.UserError(
    f"With a fixed `{name}` argument every copy of the game would play the same"
    " episodes. Leave it out and use --seed."
  )


def simultaneous(spec: game.GameSpec, form: str) -> None:
  """Refuses a turn-based game for a `form` in which all act on every step."""
  if spec.turn_based:
    raise errors.UserError(
      f"{spec.name} is played in turns, and in {form} all players act on every"
      " step. Take one seat of it, with single_seat_env or gymnasium_env."
    )


@contextlib.contextmanager
def naming(name: str) -> Iterator[None]:
  """Puts the game's name in front of any `UserError`."""
  try:
    yield
  except errors.UserError as error:
    if str(error).startswith(f"Game {name}: "):
      raise
    raise errors.UserError(f"Game {name}: {error}") from error.__cause__
