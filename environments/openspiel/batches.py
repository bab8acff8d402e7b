"""Many episodes of an OpenSpiel game at once."""

from collections.abc import Callable, Sequence
import random
from typing import Protocol

import numpy as np
import pyspiel

from opre.core import game as game_lib
from opre.core import seeding
from opre.environments import checks
from opre.environments import turns
from opre.environments.openspiel import states

_NO_ACTION = 0  # For a player that has no move where others move at once.


class Walker(Protocol):
  """Takes G episodes from one decision to the next, through chance."""

  def move(
    self, games: np.ndarray, actions: np.ndarray, restart: np.ndarray
  ) -> states.Positions:
    """Restarts or plays the games at these indices, and returns all G."""

  def state(self, g: int) -> pyspiel.State:
    """Returns where one game stands. It must not be changed."""


class Batch:
  """A `game.TurnBatch`.

  Attributes:
    walker: The states underneath.
  """

  def __init__(
    self,
    spec: game_lib.GameSpec,
    build: Callable[[Sequence[random.Random]], Walker],
    num_games: int,
    seed: int,
  ):
    """Calls `build` with a random generator for each game."""
    checks.count(num_games)
    self.spec, self.num_games = spec, num_games
    seeds = [seeding.derive(seed, g) for g in range(num_games)]
    self.walker = build(list(map(random.Random, seeds)))
    shape = (num_games, spec.num_players)
    self._turns = turns.Turns(shape)
    self._returns = np.zeros(shape)
    self._mask: np.ndarray | None = None

  def advance(
    self,
    actions: np.ndarray,
    restart: np.ndarray,
    paused: np.ndarray | None = None,
  ) -> game_lib.BatchedTimeStep:
    """See `game.TurnBatch.advance`. Bad arguments leave each game as it was."""
    actions, restart = checks.step(self, actions, restart)
    with checks.naming(self.spec.name), states.explaining_failure():
      acting = self._turns.acting(actions, restart, paused, self._mask)
      moving = restart.copy()
      moving[acting.nonzero()[0]] = True
      actions = np.where(acting, actions, _NO_ACTION)
      now = self.walker.move(moving.nonzero()[0], actions, restart)
    self._returns[restart] = 0
    reward, self._returns = now.returns - self._returns, now.returns
    self._mask = now.observation[game_lib.ACTION_MASK].copy()
    last = now.over & moving[:, None]
    return game_lib.BatchedTimeStep(
      step_type=self._turns.update(restart, paused, now.acts, last),
      reward=reward.astype(np.float32),
      discount=(~now.over).astype(np.float32),
      observation=now.observation,
      statistics=np.zeros((*reward.shape, 0), np.float32),
    )
