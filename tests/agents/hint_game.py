"""A game whose concealed type is hinted once and must be remembered.

The hint shows on the first step alone. The last action earns 1 if it names the
type, so the best return is 1, and a player with no memory gets 1 / TYPES.
"""

from dm_env import specs
import numpy as np

from opre.core import game

TYPES, STEPS = 3, 4


class Game:
  spec = game.GameSpec(
    name="hint",
    num_players=1,
    num_actions=TYPES,
    observation={"hint": specs.DiscreteArray(TYPES + 1)},
    concealed={"type": specs.DiscreteArray(TYPES)},
    max_steps=STEPS,
  )

  def batch(self, num_games, seed):
    return _Games(num_games, seed)


class _Games:
  spec = Game.spec

  def __init__(self, num_games, seed):
    self.num_games = num_games
    self._rng = np.random.default_rng(seed)
    self._time = np.full((num_games, 1), STEPS + 1)
    self._type = np.zeros((num_games, 1), np.int32)

  def advance(self, actions, restart):
    self._time += 1
    self._time[restart] = 0
    self._type[restart] = self._rng.integers(TYPES, size=(restart.sum(), 1))
    time = self._time
    step_type = np.select(
      [time == 0, time < STEPS, time == STEPS],
      [game.FIRST, game.MID, game.LAST],
      game.IDLE,
    )
    return game.BatchedTimeStep(
      step_type=step_type.astype(np.int8),
      reward=np.float32((time == STEPS) & (actions == self._type)),
      discount=np.float32(time < STEPS),
      observation={"hint": np.where(time == 0, self._type, np.int32(TYPES))},
      statistics=np.zeros((self.num_games, 1, 0), np.float32),
      concealed={"type": self._type.copy()},
    )
