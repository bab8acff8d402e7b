"""One frame of the platformer, in integers, so that it is the same anywhere.

A body is int32 [BODY_SIZE]. Its position is its lower left corner, and y rises.
"""

import numpy as np

from opre.core import jit
from opre.core import transfer
from opre.environments.platformer import levels
from opre.environments.platformer import zones

X, Y, VX, VY, FACING, SPIN, AIR_JUMPS = range(7)
BODY_SIZE = 7
WIDTH, HEIGHT = 160, 224
ALIVE, DEAD, FINISHED = range(3)
START_X = levels.START_COLUMN * zones.TILE
GOAL_X = levels.GOAL_COLUMN * zones.TILE

_TILE = zones.TILE
_GROUND, _SPIKES, _PAD = levels.GROUND, levels.SPIKES, levels.PAD
_GATE, _AIR = levels.GATE, levels.AIR
# Sets of tiles, as `_touched` returns them.
_OPEN = sum(1 << tile for airs in [[_AIR], *levels.TRAP_AIRS] for tile in airs)
_DEADLY_AIR = sum(1 << deadly for _, deadly in levels.TRAP_AIRS)
_DEADLY_FLOOR = 1 << _SPIKES | sum(1 << t for _, t in levels.TRAP_FLOORS)
_AIR_GRIP, _FASTEST_FALL = 2, 120
_ROLL_SPEED, _DASH_SPEED, _DASH_FRAMES = 12, 56, 8
_START = (START_X, levels.START_ALTITUDE * _TILE, 0, 0, 1, 0, 0)

_DIRECTION = tuple(("RIGHT" in b) - ("LEFT" in b) for b in transfer.BUTTONS)
_DOWN = tuple("DOWN" in buttons for buttons in transfer.BUTTONS)
_B = tuple("B" in buttons for buttons in transfer.BUTTONS)


@jit.cached
def start(body: np.ndarray) -> None:
  for i, value in enumerate(_START):
    body[i] = value


@jit.cached(inline="always")
def tile_at(tiles: np.ndarray, x: int, y: int) -> int:
  """The top row goes on upwards, and the outer columns outwards."""
  if y < 0:
    return _AIR
  column = min(max(x // _TILE, 0), tiles.shape[1] - 1)
  return tiles[min(y // _TILE, len(tiles) - 1), column]


@jit.cached(inline="always")
def _touched(tiles: np.ndarray, x: int, y: int) -> int:
  """Returns a bit for each kind of tile that a body there overlaps."""
  right, top = x + WIDTH - 1, y + HEIGHT - 1
  low = 1 << tile_at(tiles, x, y) | 1 << tile_at(tiles, right, y)
  return low | 1 << tile_at(tiles, x, top) | 1 << tile_at(tiles, right, top)


@jit.cached
def advance(
  body: np.ndarray, tiles: np.ndarray, mechanics: np.ndarray, action: int
) -> int:
  """Moves `body` by one frame, and returns ALIVE, DEAD or FINISHED."""
  gravity, jump, spring, top_speed, grip, roll, dash, air_jumps = mechanics
  x, y, vx, vy, facing, spin, jumps_left = body
  direction, down, b = _DIRECTION[action], _DOWN[action], _B[action]
  in_gate = _touched(tiles, x, y) >> _GATE & 1
  standing = vy <= 0 and _touched(tiles, x, y - 1) & ~_OPEN != 0
  spin = max(spin - 1, 0)

  if in_gate:  # It is carried through.
    vx, spin = facing * max(abs(vx), _ROLL_SPEED), max(spin, 1)
  elif spin:  # A dash cannot be steered.
    pass
  elif standing and down and b and dash:
    vx, spin = facing * _DASH_SPEED, _DASH_FRAMES
  elif standing and down and roll and abs(vx) >= _ROLL_SPEED:
    facing, spin = np.sign(vx), 1
    vx -= facing
  else:
    facing = direction or facing
    wanted = 0 if down and standing else direction * top_speed
    change = grip if standing else _AIR_GRIP * abs(direction)
    if b and not down:  # The jump has no direction of its own: it keeps one.
      change = 0
      if standing or (jumps_left and vy <= 0):
        vy, jumps_left = jump, air_jumps if standing else jumps_left - 1
    vx += min(max(wanted - vx, -change), change)

  solid = ~(_OPEN | (1 << _GATE if spin else 0))
  x += vx
  if _touched(tiles, x, y) & solid:
    x -= (x + WIDTH) % _TILE if vx > 0 else x % _TILE - _TILE
    vx = 0
  vy = max(vy - gravity, -_FASTEST_FALL)
  y += vy
  outcome = ALIVE
  if _touched(tiles, x, y) & solid:
    under = tile_at(tiles, x + WIDTH // 2, y) if vy < 0 else _GROUND
    y -= (y + HEIGHT) % _TILE if vy > 0 else y % _TILE - _TILE
    vy = spring if under == _PAD else 0
    if _DEADLY_FLOOR >> under & 1 or (under == _PAD and not spring):
      outcome = DEAD
  body[X], body[Y], body[VX], body[VY] = min(x, GOAL_X), y, vx, vy
  body[FACING], body[SPIN], body[AIR_JUMPS] = facing, spin, jumps_left
  if y < -HEIGHT or _touched(tiles, x, y) & _DEADLY_AIR:
    return DEAD
  return FINISHED if x >= GOAL_X else outcome
