"""A user's levels as a `game.Game`, stepped in this process."""

from collections.abc import Sequence

import gymnasium
import numpy as np
from PIL import Image

from opre.core import game
from opre.core import seeding
from opre.core import transfer
from opre.environments import checks
from opre.environments.gymnasium_levels import catalogue


class Levels:
  """Implements `game.Game`. Game g of a batch plays the g-th level, in turn."""

  def __init__(
    self, reference: str, names: Sequence[str], frame_size: int, max_steps: int
  ):
    self._known, self._names = catalogue.Catalogue(reference), names
    self.spec = transfer.game_spec(
      reference,
      frame_size,
      len(self._known.split.zones),
      max_steps,
      {},
      *self._known.interface(names[0]),
    )

  def batch(self, num_games: int, seed: int) -> "GameBatch":
    names = [self._names[g % len(self._names)] for g in range(num_games)]
    envs = [self._known.build(name) for name in names]
    # Nothing reads the zone of a level from outside training.
    index = {zone: i for i, zone in enumerate(self._known.split.zones)}
    zones = [index.get(transfer.zone(name), 0) for name in names]
    return GameBatch(self.spec, envs, zones, seed)


class GameBatch:
  """Implements `game.GameBatch`."""

  def __init__(
    self,
    spec: game.GameSpec,
    envs: Sequence[gymnasium.Env],
    zones: Sequence[int],
    seed: int,
  ):
    self.spec, self.num_games, self._envs = spec, len(envs), envs
    self._zones = np.array(zones, np.int32)[:, None]
    # Each is given to its game's first reset alone, as Gymnasium has it.
    self._seeds = {
      g: seeding.derive(seed, "games", g) % 2**32 for g in range(len(envs))
    }
    shape = spec.observation[transfer.PIXELS].shape
    self._pixels = np.zeros((len(envs), *shape), np.uint8)
    self._steps = np.full(len(envs), -1)  # While a game is over.
    self._finished = np.zeros(len(envs), np.float32)

  def advance(
    self, actions: np.ndarray, restart: np.ndarray
  ) -> game.BatchedTimeStep:
    actions, restart = checks.step(self, actions, restart)
    step_type = np.full(actions.shape, game.IDLE, np.int8)
    reward, discount = np.zeros((2, *actions.shape), np.float32)
    for g, env in enumerate(self._envs):
      if restart[g]:
        seen, _ = env.reset(seed=self._seeds.pop(g, None))
        self._steps[g] = self._finished[g] = 0
        step_type[g], discount[g] = game.FIRST, 1
      elif self._steps[g] >= 0:
        seen, reward[g], ended, is_cut, info = env.step(int(actions[g, 0]))
        self._steps[g] += 1
        step_type[g], discount[g] = game.MID, not ended
        if ended or is_cut or self._steps[g] == self.spec.max_steps:
          has_won = ended and reward[g, 0] > 0
          self._finished[g] = info.get("is_success", has_won)
          self._steps[g], step_type[g] = -1, game.LAST
      else:
        continue
      self._pixels[g] = _resized(seen, self._pixels.shape[1])
    return game.BatchedTimeStep(
      step_type,
      reward,
      discount,
      {transfer.PIXELS: self._pixels[:, None].copy()},
      self._finished[:, None, None].copy(),
      {transfer.ZONE: self._zones.copy()},
    )

  def render(self, g: int = 0) -> np.ndarray:
    """Returns the level's own picture, or else what the agent sees."""
    if self._envs[g].render_mode == "rgb_array":
      return np.asarray(self._envs[g].render())
    pixels = self._pixels[g]
    return pixels[..., [0, 1, 2] if pixels.shape[2] == 3 else [-1] * 3]

  def close(self) -> None:
    for env in self._envs:
      env.close()


def _resized(image: np.ndarray, size: int) -> np.ndarray:
  channels = map(Image.fromarray, np.moveaxis(np.atleast_3d(image), 2, 0))
  return np.dstack(
    [np.asarray(c.resize((size, size), Image.Resampling.BOX)) for c in channels]
  )
