"""Catch, as in bsuite: move a paddle under a falling ball, for +1 or -1."""

import numpy as np

from opre.core import game
from opre.core import transfer

_SIZE, _CELL = 4, 4
_MOVES = np.array([("RIGHT" in b) - ("LEFT" in b) for b in transfer.BUTTONS])


class GameBatch:
  """In zone 1 the controls are reversed, and one channel is lit."""

  spec = transfer.game_spec("catch", _SIZE * _CELL, 2, _SIZE, {})

  def __init__(self, num_games, seed=0, num_zones=1):
    self.num_games, self._rng = num_games, np.random.default_rng(seed)
    self._zone = np.arange(num_games, dtype=np.int32) % num_zones
    self._ball, self._paddle = np.zeros((2, num_games), int)
    self._row = np.full(num_games, _SIZE)

  def advance(self, actions, restart):
    move = _MOVES[actions[:, 0]] * (1 - 2 * self._zone)
    self._paddle = np.where(
      restart, 1, np.clip(self._paddle + move, 0, _SIZE - 1)
    )
    fresh = self._rng.integers(_SIZE, size=self.num_games)
    self._ball = np.where(restart, fresh, self._ball)
    self._row = np.where(restart, 0, np.minimum(self._row + 1, _SIZE))
    kinds = np.array(
      [game.FIRST, game.MID, game.MID, game.LAST, game.IDLE], "i1"
    )
    step_type = kinds[self._row][:, None]
    caught = (self._ball == self._paddle)[:, None]
    reward = np.float32((step_type == game.LAST) * (2 * caught - 1))
    cells = np.zeros((self.num_games, _SIZE, _SIZE), np.uint8)
    games = np.arange(self.num_games)
    cells[games, np.minimum(self._row, _SIZE - 1), self._ball] = 255
    cells[games, -1, self._paddle] = 255
    pixels = np.kron(
      cells[:, None, ..., None], np.ones((_CELL, _CELL, 4), "u1")
    )
    pixels[self._zone == 1, :, :, :, 0] = 160
    return game.BatchedTimeStep(
      step_type,
      reward,
      np.float32(step_type < game.LAST),
      {transfer.PIXELS: pixels},
      np.float32(reward > 0)[..., None],
      {transfer.ZONE: self._zone[:, None]},
    )
