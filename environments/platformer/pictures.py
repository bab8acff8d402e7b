"""Draws the eight tiles by eight around a player."""

import numpy as np

from opre.core import jit
from opre.environments.platformer import levels
from opre.environments.platformer import physics
from opre.environments.platformer import zones

_SKY, _EARTH = 0, 2  # Each is followed by its pattern's colour.
_SPIKES, _PAD, _GATE, _GOAL, _PLAYER, _SPINNING, _DARK, _TRAP = range(4, 12)
_SHARED_COLOURS = (
  (245, 230, 230),
  (255, 175, 60),
  (60, 220, 255),
  (240, 228, 66),
  (255, 255, 255),
  (255, 200, 220),
  (0, 0, 0),
  (225, 170, 255),  # Each kind of trap has a colour.
  (170, 255, 150),
)
_TILE = zones.TILE
_PART = _TILE // 4
_FIRST_FLOOR, _FIRST_AIR = levels.TRAP_FLOORS[0][0], levels.TRAP_AIRS[0][0]
_WINDOW = 8 * _TILE
_BEHIND, _BELOW = 2 * _TILE, 7 * _TILE // 2


def palette(zone: zones.Zone) -> np.ndarray:
  """Returns uint8 [colours, 3], which `draw` indexes."""
  return np.array([*zone.colours, *_SHARED_COLOURS], np.uint8)


@jit.cached
def draw(
  body: np.ndarray, tiles: np.ndarray, patterns: np.ndarray, out: np.ndarray
) -> None:
  """Fills the square `out` with indices into `palette`. Row 0 is the top."""
  size = len(out)
  left, bottom = body[physics.X] - _BEHIND, body[physics.Y] - _BELOW
  offsets = (2 * np.arange(size) + 1) * _WINDOW // (2 * size)
  for row in range(size):
    dy = offsets[size - 1 - row]
    y = bottom + dy
    for column in range(size):
      dx = offsets[column]
      x = left + dx
      tile = physics.tile_at(tiles, x, y)
      across, up = x // _PART & 3, y // _PART & 3
      if tile == levels.AIR:
        drift = (left // 2 + dx) // _TILE & 3  # The sky is far away.
        colour = _SKY + (patterns[0] >> (drift + 4 * (y // _TILE & 3)) & 1)
        if x // _PART == physics.GOAL_X // _PART:
          colour = _GOAL
      elif tile >= _FIRST_AIR:  # Dots, or upright stripes.
        kind = (tile - _FIRST_AIR) // 2
        colour = _TRAP + kind if across & (up | kind) & 1 else _SKY
      elif tile >= _FIRST_FLOOR:  # Chequers, or level stripes.
        kind = (tile - _FIRST_FLOOR) // 2
        colour = _TRAP + kind if (up + across * (1 - kind)) & 1 else _DARK
      elif tile == levels.PAD:
        colour = _PAD
      elif tile == levels.GATE:
        colour = _GATE if up & 1 else _SKY
      elif tile == levels.SPIKES:
        colour = _SPIKES if across & 1 or up < 2 else _SKY
      else:
        colour = _EARTH + (patterns[1] >> (across + 4 * up) & 1)
      if (
        0 <= dx - _BEHIND < physics.WIDTH and 0 <= dy - _BELOW < physics.HEIGHT
      ):
        colour = _SPINNING if body[physics.SPIN] else _PLAYER
      out[row, column] = colour
