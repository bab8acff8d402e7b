"""The task that every trainer is given: one policy in every seat of `rws`.

The network is one-hot cells and log(1 + inventory), a ReLU MLP, an LSTM, and
linear heads. Each step is learned from once.
"""

import numpy as np

from opre import environments
from opre.core import game

GAME = "rws"
TORSO = (64, 64)
LSTM = 128
UNROLL_LENGTH = 100
BATCH_SIZE = 16
STEPS_PER_UPDATE = UNROLL_LENGTH * BATCH_SIZE
REWARD_SCALE = 0.05


class SelfPlay:
  """`load_batched` as a peer wants it: a row of features for each seat.

  A game restarts on the step after its last. The peers count that row as a step
  learned from, and we do not.
  """

  def __init__(self, seats: int):
    spec = environments.make(GAME).spec
    self._games = environments.load_batched(
      GAME, seats // spec.num_players, seed=0
    )
    self._players = spec.num_players
    self._codes = np.eye(spec.observation["view"].maximum + 1, dtype=np.float32)
    self.num_actions = spec.num_actions
    self.num_features = self.reset().shape[1]

  def reset(self) -> np.ndarray:
    return self._features(self._games.reset().observation)

  def step(
    self, actions: np.ndarray
  ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Returns each seat's features and reward, and whether its game ended."""
    timestep = self._games.step(actions.reshape(-1, self._players))
    return (
      self._features(timestep.observation),
      timestep.reward.ravel() * np.float32(REWARD_SCALE),
      np.repeat(timestep.step_type == game.LAST, self._players),
    )

  def _features(self, observation: game.Observation) -> np.ndarray:
    inventory = observation["inventory"]
    counts = inventory.reshape(-1, inventory.shape[-1]).astype(np.float32)
    cells = self._codes.take(observation["view"], axis=0)
    return np.concatenate([np.log1p(counts), cells.reshape(len(counts), -1)], 1)
