"""Keeps a game's global view, such as Melting Pot's `WORLD.RGB`, from policies.

It would give away what the critic is meant to see only in hindsight. Networks
that opre 0.1.0 trained read it, and so a spec and a frame keep their `exposed`
forms for those networks alone.
"""

from collections.abc import Callable, Collection, Mapping
import dataclasses
from typing import Any, TypeVar

import numpy as np

from opre.core import game as game_lib
from opre.core import policy

# In `Player.info`: true of a player that was trained on the exposed game.
SEES = "sees_world"

# What the rules that choose among a game's observations begin with.
SETTINGS = "observations."

# Melting Pot's substrates give these, and its tests keep them from policies.
_PRIVILEGED = (
  "INTERACTION_INVENTORIES",
  "MISMATCHED_COIN_COLLECTED_BY_PARTNER",
  "NUM_OTHERS_WHO_CLEANED_THIS_STEP",
)

_T = TypeVar("_T")


def is_privileged(name: str) -> bool:
  """Whether an observation is concealed unless a setting says otherwise."""
  return _is_global(name) or any(f".{x}." in f".{name}." for x in _PRIVILEGED)


def hidden(game: game_lib.Game) -> game_lib.Game:
  """Returns `game` with any privileged observations concealed."""
  spec = game.spec
  if any(rule.startswith(SETTINGS) for rule in spec.rules):
    return game  # Its user has chosen.
  return concealing(game, list(filter(is_privileged, spec.observation)), spec)


def concealing(
  game: game_lib.Game,
  names: Collection[str],
  exposed_spec: game_lib.GameSpec | None = None,
) -> game_lib.Game:
  """Returns `game` with these observations moved to the critic."""
  if not names:
    return game
  spec = game.spec
  observation, concealed = _split(
    spec.observation, spec.concealed, names, spec.num_players, lambda x, _: x
  )
  spec = dataclasses.replace(
    spec, observation=observation, concealed=concealed, exposed=exposed_spec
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
    self, actions: np.ndarray, restart: np.ndarray, *paused: Any
  ) -> game_lib.BatchedTimeStep:
    frame = self._games.advance(actions, restart, *paused)
    observation, concealed = _split(
      frame.observation,
      frame.concealed,
      frame.observation.keys() - self.spec.observation.keys(),
      self.spec.num_players,
      lambda array, seats: np.roll(array, -seats, axis=1),
    )
    return frame._replace(
      observation=observation,
      concealed=concealed,
      exposed=frame if self.spec.exposed else None,
    )

  def close(self) -> None:
    game_lib.close(self._games)


def _is_global(name: str) -> bool:
  return ".WORLD." in f".{name}"  # At any depth of a flattened nest.


def _split(
  observation: Mapping[str, _T],
  concealed: Mapping[str, _T] | None,
  names: Collection[str],
  num_players: int,
  further_on: Callable[[_T, int], _T],
) -> tuple[dict[str, _T], dict[str, _T]]:
  """Returns what a policy sees, and what its critic sees.

  Args:
    observation: Arrays, or their specs.
    concealed: Likewise; None stands for the other players' observations.
    names: The observations to conceal.
    num_players: P.
    further_on: Returns an item as the player so many seats on has it.
  """
  own = {k: v for k, v in observation.items() if k not in names}
  if concealed is None:
    # A lone opponent's arrays keep their names, and so share their encoders.
    plain = own if num_players == 2 else ()
    concealed = {
      name if name in plain else f"{name}+{seats}": further_on(item, seats)
      for name, item in observation.items()
      if name in own or not _is_global(name)
      for seats in range(1, num_players)
    }
  world = {k: v for k, v in observation.items() if k not in own}
  return own, {**world, **concealed}
