"""A game that says in every observation where it is, and keeps a ledger.

The observation is (game, episode, seat, t). Episodes have random lengths, and
end or are cut off. With three or more players, some leave early.
"""

import dataclasses

from dm_env import specs
import numpy as np

from opre.core import game

NUM_ACTIONS = 8
_GAMES_PER_BATCH = 10_000  # Keeps the numbers of two batches' games apart.


@dataclasses.dataclass
class Episode:
  """What the game knows. `rewards[t]` is earned on the way to step t."""

  lengths: np.ndarray  # [P]
  discount: float
  rewards: np.ndarray  # [steps + 1, P]
  actions: list  # For each player, those that it has taken.
  t: int = 0

  @property
  def is_over(self):
    return self.t >= self.lengths.max()

  def statistics(self, t):
    """[P, 2]: the steps taken so far, and a pseudo-reward of a quarter each."""
    return np.minimum(t, self.lengths)[:, None] * [1, 0.25]


class Game:
  """A `game.Game`.

  Attributes:
    ledger: Every episode begun in any batch, by (game, episode).
  """

  def __init__(self, num_players=2, pseudo_reward=False, secret=False):
    self.ledger = {}
    self._batches = 0
    self.spec = game.GameSpec(
      name="tracing",
      num_players=num_players,
      num_actions=NUM_ACTIONS,
      observation={"trace": specs.Array((4,), np.int32)},
      concealed={"secret": specs.Array((4,), np.int32)} if secret else None,
      statistics=("moves", game.PSEUDO_REWARD if pseudo_reward else "spare"),
      max_steps=7,
    )

  def batch(self, num_games, seed):
    self._batches += 1
    return _Games(self, num_games, seed, self._batches * _GAMES_PER_BATCH)


class _Games:
  def __init__(self, owner, num_games, seed, offset):
    self.spec, self.num_games = owner.spec, num_games
    self._ledger, self._offset = owner.ledger, offset
    self._rng = np.random.default_rng(seed)
    self._numbers = [-1] * num_games

  def _begin(self):
    players = self.spec.num_players
    lengths = self._rng.integers(1, 8, players if players > 2 else 1)
    lengths = np.broadcast_to(lengths, players)
    rewards = self._rng.integers(-9, 10, (lengths.max() + 1, players))
    steps = np.arange(len(rewards))[:, None]
    rewards *= (steps > 0) & (steps <= lengths)
    actions = [[] for _ in range(players)]
    return Episode(lengths, self._rng.integers(2), rewards, actions)

  def advance(self, actions, restart):
    shape = actions.shape
    trace = np.zeros((*shape, 4), np.int32)
    frame = game.BatchedTimeStep(
      step_type=np.full(shape, game.IDLE, np.int8),
      reward=np.zeros(shape, np.float32),
      discount=np.ones(shape, np.float32),
      observation={"trace": trace},
      statistics=np.zeros((*shape, 2), np.float32),
    )
    for g in range(self.num_games):
      episode = self._ledger.get((self._offset + g, self._numbers[g]))
      is_over = episode is None or episode.is_over
      if restart[g]:
        assert is_over, "An episode was abandoned."
        self._numbers[g] += 1
        episode = self._begin()
        self._ledger[self._offset + g, self._numbers[g]] = episode
      elif is_over:
        continue
      else:
        episode.t += 1
      t = episode.t
      frame.reward[g] = episode.rewards[t]
      frame.statistics[g] = episode.statistics(t)
      for p, length in enumerate(episode.lengths.tolist()):
        trace[g, p] = self._offset + g, self._numbers[g], p, t
        if 0 < t <= length:
          episode.actions[p].append(int(actions[g, p]))
        if t < length:
          frame.step_type[g, p] = game.MID if t else game.FIRST
        elif t == length:
          frame.step_type[g, p] = game.LAST
          frame.discount[g, p] = episode.discount
    if self.spec.concealed:
      return frame._replace(concealed={"secret": -trace})
    return frame


class Constant:
  """A policy that signs its seats by always taking one action."""

  def __init__(self, spec=None, action=0):
    self._action = action

  def initial_state(self, num_seats):
    return ()

  def step(self, observation, first, state, rng):
    return np.full(len(first), self._action), state
