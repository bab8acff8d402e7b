"""The platformer under the contest's rules, as a `game.Game`."""

import dataclasses
from typing import Annotated, NamedTuple

import numpy as np
import pydantic

from opre.core import game
from opre.core import jit
from opre.core import seeding
from opre.core import settings
from opre.core import transfer
from opre.environments import checks
from opre.environments.platformer import levels
from opre.environments.platformer import physics
from opre.environments.platformer import pictures
from opre.environments.platformer import zones

_MAX_PIXELS = 2**28  # In one batch.
_PICTURE_SIZE = 192
_LUMA = (0.299, 0.587, 0.114)


@settings.frozen
class Rules:
  """The platformer's settings.

  Attributes:
    levels: Levels or sets of them. Game g of a batch plays the g-th, in turn.
    frame_size: The height and width of the observation.
    sticky: The chance that the last action holds for a step's first frame.
    max_steps: An episode is cut off after so many.
  """

  levels: Annotated[tuple[str, ...], pydantic.Field(min_length=1)] | str = (
    "train"
  )
  frame_size: Annotated[int, pydantic.Field(ge=16, le=256)] = 32
  sticky: Annotated[float, pydantic.Field(ge=0, le=1)] = transfer.STICKY
  max_steps: Annotated[int, pydantic.Field(ge=1, le=10**6)] = transfer.MAX_STEPS


class Platformer:
  """Implements `game.Game`, with one player and its zone concealed."""

  renders = True

  def __init__(self, name: str, version: int, rules: Rules):
    self._version, self._rules = version, rules
    self._names = levels.SPLIT.resolve(rules.levels)
    spec = transfer.game_spec(
      name,
      rules.frame_size,
      zones.NUM_ZONES,
      rules.max_steps,
      settings.to_json(rules),
    )
    self.spec = dataclasses.replace(spec, stock_rules=settings.to_json(Rules()))

  def batch(self, num_games: int, seed: int) -> "GameBatch":
    checks.count(num_games, _MAX_PIXELS // self._rules.frame_size**2)
    chosen = [(n, levels.tiles(n, self._version)) for n in self._names]
    return GameBatch(self.spec, self._rules, chosen, num_games, seed)


class _State(NamedTuple):
  """The first four have a row for each level, and the rest for each game."""

  tiles: np.ndarray
  mechanics: np.ndarray
  patterns: np.ndarray
  greys: np.ndarray
  rng: np.ndarray
  body: np.ndarray
  steps: np.ndarray  # -1 while the game is over.
  action: np.ndarray
  statistics: np.ndarray
  frames: np.ndarray  # uint32: a byte for each of the last four.


class GameBatch:
  """Implements `game.GameBatch`."""

  def __init__(
    self,
    spec: game.GameSpec,
    rules: Rules,
    chosen: list[tuple[str, np.ndarray]],
    num_games: int,
    seed: int,
  ):
    self.spec, self.num_games, self._rules = spec, num_games, rules
    names, tiles = zip(*chosen, strict=True)
    indices = np.array([levels.zone_index(name) for name in names], np.int32)
    self._zone = np.resize(indices, (num_games, 1))
    looks = [zones.get(index) for index in indices.tolist()]
    self._palettes = np.array([pictures.palette(zone) for zone in looks])
    self._state = _State(
      tiles=np.array(tiles),
      mechanics=np.array([zone.mechanics for zone in looks], np.int32),
      patterns=np.array([zone.patterns for zone in looks], np.int32),
      greys=(self._palettes * _LUMA).sum(axis=2).round().astype(np.uint32),
      rng=np.random.PCG64(seeding.derive(seed, "games")).random_raw(num_games),
      body=np.zeros((num_games, physics.BODY_SIZE), np.int32),
      steps=np.full(num_games, -1, np.int32),
      action=np.zeros(num_games, np.int32),
      statistics=np.zeros((num_games, 1, len(spec.statistics)), np.float32),
      frames=np.zeros((num_games, *[rules.frame_size] * 2), "<u4"),
    )

  def advance(
    self, actions: np.ndarray, restart: np.ndarray
  ) -> game.BatchedTimeStep:
    """See `game.GameBatch`. Bad arguments leave the games as they were."""
    seats, state = (self.num_games, 1), self._state
    actions, restart = checks.step(self, actions, restart)
    step_type = np.zeros(seats, np.int8)
    reward, discount = np.zeros((2, *seats), np.float32)
    _advance(
      state,
      actions[:, 0].astype(np.int32),
      restart,
      self._rules.sticky,
      self._rules.max_steps,
      (step_type, reward, discount),
    )
    pixels = state.frames[:, None, :, :, None].copy().view(np.uint8)
    return game.BatchedTimeStep(
      step_type,
      reward,
      discount,
      {transfer.PIXELS: pixels},
      state.statistics.copy(),
      {transfer.ZONE: self._zone.copy()},
    )

  def render(self, g: int = 0) -> np.ndarray:
    """Returns game g's view, larger and in colour: uint8 [height, width, 3]."""
    checks.index(g, self.num_games)
    state, level = self._state, g % len(self._palettes)
    indices = np.empty((_PICTURE_SIZE, _PICTURE_SIZE), np.uint8)
    pictures.draw(
      state.body[g], state.tiles[level], state.patterns[level], indices
    )
    return self._palettes[level][indices]


@jit.cached
def _advance(
  state: _State,
  actions: np.ndarray,
  restart: np.ndarray,
  sticky: float,
  max_steps: int,
  outputs: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> None:
  step_type, reward, discount = outputs
  indices = np.empty(state.frames.shape[1:], np.uint8)
  for g in range(len(actions)):
    level, body = g % len(state.tiles), state.body[g]
    if restart[g]:
      physics.start(body)
      state.steps[g] = state.action[g] = 0
      state.statistics[g] = 0
      step_type[g, 0], discount[g, 0] = game.FIRST, 1
    elif state.steps[g] < 0:
      step_type[g, 0] = game.IDLE
      continue
    else:
      outcome, reward[g, 0] = _step(state, g, level, actions[g], sticky)
      discount[g, 0] = outcome == physics.ALIVE
      step_type[g, 0] = game.MID
      if outcome != physics.ALIVE or state.steps[g] >= max_steps:
        step_type[g, 0], state.steps[g] = game.LAST, -1
    pictures.draw(body, state.tiles[level], state.patterns[level], indices)
    frames, greys = state.frames[g].reshape(-1), state.greys[level]
    for i, index in enumerate(indices.reshape(-1)):
      if restart[g]:
        frames[i] = greys[index] * 0x01010101
      else:
        frames[i] = frames[i] >> 8 | greys[index] << 24


@jit.cached
def _step(
  state: _State, g: int, level: int, action: int, sticky: float
) -> tuple[int, float]:
  """Plays one step's frames, and returns their outcome and reward."""
  # Knuth's linear congruential generator, whose high bits are good.
  state.rng[g] = state.rng[g] * np.uint64(6364136223846793005) + np.uint64(1)
  sticks = (state.rng[g] >> np.uint64(40)) / 2**24 < sticky
  body, outcome = state.body[g], physics.ALIVE
  before = body[physics.X]
  for frame in range(transfer.FRAME_SKIP):
    pressed = state.action[g] if sticks and not frame else action
    outcome = physics.advance(
      body, state.tiles[level], state.mechanics[level], pressed
    )
    if outcome != physics.ALIVE:
      break
  state.action[g] = action
  state.steps[g] += 1
  length = physics.GOAL_X - physics.START_X
  reward = transfer.PROGRESS_REWARD * (body[physics.X] - before) / length
  if outcome == physics.FINISHED:
    left = max(0.0, 1 - state.steps[g] / transfer.MAX_STEPS)
    reward += transfer.FINISH_BONUS * left
    state.statistics[g, 0, 0] = 1
  return outcome, reward
