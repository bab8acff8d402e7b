"""Keeps a game's global view, such as Melting Pot's `WORLD.RGB`, from policies.

It would give away what the critic is meant to see only in hindsight. Networks
that opre 0.1.0 trained read it, and so a spec and a frame keep their `exposed`
forms for those networks alone.
"""

from collections.abc import Callable, Mapping
import dataclasses
from typing import TypeVar

import numpy as np

from opre.core import game as game_lib
from opre.core import policy

# In `Player.info`: true of a player that was trained on the exposed game.
SEES = "sees_world"

_T = TypeVar("_T")


def hidden(game: game_lib.Game) -> game_lib.Game:
  """Returns `game` with any `WORLD.` observations concealed."""
  spec = game.spec
  if not any(map(_is_global, spec.observation)):
    return game
  observation, concealed = _split(
    spec.observation, spec.concealed, spec.num_players, lambda leaf, _: leaf
  )
  spec = dataclasses.replace(
    spec, observation=observation, concealed=concealed, exposed=spec
  )
  return _Game(spec, game)


def exposed(game: game_lib.Game) -> game_lib.Game:
  """The inverse of `hidden`."""
  return game.exposed if isinstance(game, _Game) else game


def as_seen_by(
  player: policy.Player, frame: game_lib.BatchedTimeStep
) -> game_lib.BatchedTimeStep:
  return frame.exposed if frame.exposed and player.info.get(SEES) else frame


@dataclasses.dataclass(frozen=True)
class _Game:
  spec: game_lib.GameSpec
  exposed: game_lib.Game

  def batch(self, num_games: int, seed: int) -> game_lib.GameBatch:
    return _Games(self.spec, self.exposed.batch(num_games, seed))


class _Games:
  def __init__(self, spec: game_lib.GameSpec, games: game_lib.GameBatch):
    self.spec, self.num_games, self._games = spec, games.num_games, games

  def advance(
    self, actions: np.ndarray, restart: np.ndarray
  ) -> game_lib.BatchedTimeStep:
    frame = self._games.advance(actions, restart)
    observation, concealed = _split(
      frame.observation,
      frame.concealed,
      self.spec.num_players,
      lambda array, seats: np.roll(array, -seats, axis=1),
    )
    return frame._replace(
      observation=observation, concealed=concealed, exposed=frame
    )

  def close(self) -> None:
    game_lib.close(self._games)


def _is_global(name: str) -> bool:
  return ".WORLD." in f".{name}"  # At any depth of a flattened nest.


def _split(
  observation: Mapping[str, _T],
  concealed: Mapping[str, _T] | None,
  num_players: int,
  further_on: Callable[[_T, int], _T],
) -> tuple[dict[str, _T], dict[str, _T]]:
  """Returns what a policy sees, and what its critic sees.

  Args:
    observation: Arrays, or their specs.
    concealed: Likewise; None stands for the other players' observations.
    num_players: P.
    further_on: Returns an item as the player so many seats on has it.
  """
  own = {k: v for k, v in observation.items() if not _is_global(k)}
  if concealed is None:
    # A lone opponent's arrays keep their names, and so share their encoders.
    concealed = {
      name if num_players == 2 else f"{name}+{seats}": further_on(item, seats)
      for name, item in own.items()
      for seats in range(1, num_players)
    }
  world = {k: v for k, v in observation.items() if k not in own}
  return own, {**world, **concealed}
