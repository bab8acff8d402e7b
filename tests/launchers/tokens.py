"""Two tiny games, given as a user would give them."""

import dm_env
from dm_env import specs
import numpy as np

KINDS = ("red", "green", "blue")
_STEPS = 4
_BEATS = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]])


class Tokens(dm_env.Environment):
  """Each action takes a token. The hands then play rock, paper, scissors.

  A player sees its own hand, and the other's last action.
  """

  def __init__(self, seed, stake=1.0):
    self._rng, self._stake = np.random.default_rng(seed), stake

  def observation_spec(self):
    return {
      "hand": specs.Array((2, 3), np.int32),
      "seen": specs.BoundedArray((2,), np.int32, 0, 3),
    }

  def action_spec(self):
    return specs.BoundedArray((2,), np.int32, 0, 2)

  def reset(self):
    self._steps, self._hands = 0, self._deal()
    return dm_env.restart(self._observe([3, 3]))

  def step(self, actions):
    self._steps += 1
    self._take(actions)
    seen = self._observe(actions[::-1])
    if self._steps < _STEPS:
      return dm_env.transition(np.zeros(2), seen)
    mine, theirs = self._hands / self._hands.sum(axis=1, keepdims=True)
    won = self._stake * mine @ _BEATS @ theirs
    return dm_env.termination(np.array([won, -won]), seen)

  def _deal(self):
    return np.ones((2, 3), np.int32)

  def _take(self, actions):
    self._hands[[0, 1], actions] += 1

  def _observe(self, seen):
    return {"hand": self._hands.copy(), "seen": np.array(seen, np.int32)}


class Cards(Tokens):
  """The hands are dealt, and nothing that a player does can change them."""

  def _deal(self):
    return self._rng.integers(1, 5, (2, 3), np.int32)

  def _take(self, actions):
    pass
