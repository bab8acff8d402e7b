"""Emulated levels as a `game.Game`, with a process for each game."""

from collections.abc import Sequence
import functools

import gymnasium
import numpy as np

from opre.core import game
from opre.core import seeding
from opre.core import transfer
from opre.environments import checks
from opre.environments.retro import catalogue
from opre.environments.retro import emulator


class Retro:
  """Implements `game.Game`. Game g of a batch plays the g-th level, in turn."""

  def __init__(
    self, source: str, names: Sequence[str], frame_size: int, max_steps: int
  ):
    known, zones = catalogue.levels(source), catalogue.split(source).zones
    self._builders = [
      functools.partial(emulator.Emulator, known[name], frame_size, max_steps)
      for name in names
    ]
    self._zones = [zones.index(transfer.zone(name)) for name in names]
    self.spec = transfer.game_spec(
      source, frame_size, len(zones), max_steps, {}
    )

  def batch(self, num_games: int, seed: int) -> "GameBatch":
    turns = [g % len(self._zones) for g in range(num_games)]
    envs = gymnasium.vector.AsyncVectorEnv(
      [self._builders[turn] for turn in turns], context="spawn"
    )
    envs.reset(
      seed=[seeding.derive(seed, "games", g) for g in range(num_games)]
    )
    return GameBatch(self.spec, envs, [self._zones[turn] for turn in turns])


class GameBatch:
  """Implements `game.GameBatch`. `close` ends its processes."""

  def __init__(
    self,
    spec: game.GameSpec,
    envs: gymnasium.vector.AsyncVectorEnv,
    zones: Sequence[int],
  ):
    self.spec, self.num_games = spec, len(zones)
    self._envs, self._zones = envs, np.array(zones, np.int32)[:, None]
    self._returns = np.zeros(self.num_games)
    self.close = envs.close

  def advance(
    self, actions: np.ndarray, restart: np.ndarray
  ) -> game.BatchedTimeStep:
    actions, restart = checks.step(self, actions, restart)
    pixels, reward, _, _, info = self._envs.step(
      np.where(restart, emulator.RESTART, actions[:, 0])
    )
    self._returns = np.where(restart, 0, self._returns + reward)
    # In the contest's scenario, only the finish gives the whole reward.
    finished = self._returns >= transfer.PROGRESS_REWARD
    return game.BatchedTimeStep(
      info["step_type"].astype(np.int8)[:, None],
      reward.astype(np.float32)[:, None],
      info["discount"].astype(np.float32)[:, None],
      {transfer.PIXELS: pixels[:, None]},
      finished.astype(np.float32)[:, None, None],
      {transfer.ZONE: self._zones.copy()},
    )

  def render(self, g: int = 0) -> np.ndarray:
    return self._envs.call("screen")[g]
