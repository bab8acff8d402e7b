"""Plays an agent in a batch of one-player games, and keeps the true score."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

import numpy as np

from opre.core import game
from opre.core import transfer
from opre.core import transfer_config

Arrays = Mapping[str, np.ndarray]

_ROUNDING = 1e-3  # Going back and forth can add so much to a return.


class TimeStep(NamedTuple):
  """One step of G games. An episode's last observation has a row of its own.

  Attributes:
    step_type: [G], as in `game.BatchedTimeStep`.
    reward: [G], to learn from: scaled, and perhaps shaped.
    discount: [G], 0 where an episode has just ended, but 1 for a cut-off.
    pixels: uint8 [G, H, W, C].
    zone: [G]. Only q, in OPRE's joint training, learns from it.
  """

  step_type: np.ndarray
  reward: np.ndarray
  discount: np.ndarray
  pixels: np.ndarray
  zone: np.ndarray


class Agent(Protocol):
  """Acts and learns. One is reused, so that its graphs are traced once."""

  def begin(
    self, phase: transfer_config.Phase, seed: int, weights: Arrays | None
  ) -> None:
    """Forgets everything, and starts from `weights` or from new ones."""

  def step(self, row: TimeStep, learn: bool) -> np.ndarray:
    """Returns actions [G]. Once `learn` is false, it stays so until `begin`."""

  def weights(self) -> Arrays:
    """Returns what `begin` takes."""

  def save(self) -> Arrays:
    """Returns the weights and the optimiser's state."""

  def restore(self, state: Arrays) -> None:
    """Follows `begin`, to go on from `save`."""

  def figures(self) -> dict[str, float]:
    """Returns what to log about the updates since the last call."""


class Episode(NamedTuple):
  """The steps of all games when it began, and the game's own return."""

  began: int
  total_return: float
  length: int
  finished: bool


class Loop:
  """Steps the games and the agent in turn.

  Attributes:
    steps: The actions that the agent has taken while it could learn.
    episodes: Those that have ended. The caller may empty it.
    row: The latest.
  """

  row: TimeStep

  def __init__(
    self,
    games: game.GameBatch,
    agent: Agent,
    reward_scale: float,
    shaped: bool,
    patience: int = 0,
  ):
    """`shaped` and `patience` are as in `transfer_config.Phase`."""
    self._games, self._agent = games, agent
    self._scale, self._shaped = reward_scale, shaped
    self._patience = patience or np.inf
    self._actions = np.zeros(games.num_games, np.int32)
    self._over = np.ones(games.num_games, bool)
    self._returns, self._best = np.zeros((2, games.num_games))
    self._began, self._lengths = np.zeros((2, games.num_games), int)
    self._best_at = np.zeros(games.num_games, int)  # The length at that time.
    self.steps = 0
    self.episodes: list[Episode] = []

  def step(self, learn: bool = True, restart: bool = True) -> None:
    starting = self._over & restart
    frame = self._games.advance(self._actions[:, None], starting)
    step_type, reward = frame.step_type[:, 0].copy(), frame.reward[:, 0]
    step_type[self._over & ~starting] = game.IDLE  # One given up plays on.
    if starting.any():
      for column in (self._returns, self._best, self._lengths, self._best_at):
        column[starting] = 0
      self._began[starting] = self.steps
    self._returns += reward
    gain = np.maximum(self._returns - self._best, 0)
    self._best += gain
    np.copyto(self._best_at, self._lengths, where=gain > _ROUNDING)
    is_stuck = self._lengths - self._best_at >= self._patience
    step_type[is_stuck & (step_type == game.MID)] = game.LAST
    assert frame.concealed is not None
    self.row = TimeStep(
      step_type,
      (self._scale * (gain if self._shaped else reward)).astype(np.float32),
      frame.discount[:, 0],
      frame.observation[transfer.PIXELS][:, 0],
      frame.concealed[transfer.ZONE][:, 0],
    )
    self._actions = self._agent.step(self.row, learn)
    self._over = step_type >= game.LAST
    self._lengths += ~self._over
    self.steps += learn * int(np.count_nonzero(~self._over))
    for g in np.flatnonzero(step_type == game.LAST):
      self.episodes.append(
        Episode(
          int(self._began[g]),
          float(self._returns[g]),
          int(self._lengths[g]),
          bool(frame.statistics[g, 0, 0]),
        )
      )

  def play_out(self) -> None:
    """Ends the episodes under way, without learning.

    To drop them would favour short episodes.
    """
    while not self._over.all():
      self.step(learn=False, restart=False)
