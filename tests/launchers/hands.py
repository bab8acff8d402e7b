"""One-move rock, paper, scissors, whose payoffs are known exactly."""

import os
import pathlib
import time

from dm_env import specs
import numpy as np

from opre.core import game

_BEATS = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]], np.float32)


class Game:
  """Everyone meets everyone else, and seat 0 takes 5 from seat 1 regardless."""

  def __init__(self, num_players=2):
    observation = {"nothing": specs.Array((1,), np.float32)}
    self.spec = game.GameSpec("hands", num_players, 3, observation)

  def batch(self, num_games, seed):
    return _Games(self.spec, num_games)


class _Games:
  def __init__(self, spec, num_games):
    self.spec, self.num_games = spec, num_games
    self._playing = np.zeros((num_games, 1), bool)

  def advance(self, actions, restart):
    reward = _BEATS[actions[:, :, None], actions[:, None]].sum(axis=2)
    reward[:, :2] += [5, -5]
    ended, self._playing = self._playing, restart[:, None].copy()
    kind = np.select([self._playing, ended], [game.FIRST, game.LAST], game.IDLE)
    return game.BatchedTimeStep(
      step_type=np.broadcast_to(kind, actions.shape).astype(np.int8),
      reward=reward * ended,
      discount=np.zeros_like(reward),
      observation={"nothing": np.zeros((*actions.shape, 1), np.float32)},
      statistics=np.zeros((*actions.shape, 0), np.float32),
    )


class Hand:
  """Draws from the actions `low` to `high`.

  While the file `gate` exists, it waits, and marks that with its process id.
  """

  def __init__(self, spec, low=0, high=None, gate=None):
    self._range = (low, 1 + (low if high is None else high))
    self._gate = gate

  def initial_state(self, num_seats):
    return ()

  def step(self, observation, first, state, rng):
    while self._gate and os.path.exists(self._gate):
      pathlib.Path(f"{self._gate}.{os.getpid()}").touch()
      time.sleep(0.05)
    return rng.integers(*self._range, size=len(first)), state
