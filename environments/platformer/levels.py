"""The platformer's levels. They are frozen: a test holds their digest."""

import functools

import numpy as np

from opre.core import transfer
from opre.environments.platformer import zones

AIR, GROUND, SPIKES, PAD, GATE = range(5)
# A trap is a strip of floor and the air above it. One of the two kills, and
# looks like its harmless twin. There are two kinds, which look different.
TRAP_FLOORS, TRAP_AIRS = ((5, 6), (7, 8)), ((9, 10), (11, 12))  # [kind][kills]
HEIGHT, WIDTH = 20, 128
START_COLUMN, START_ALTITUDE = 3, 3
GOAL_COLUMN = WIDTH - 8

_LOWEST, _HIGHEST = 2, 7  # The ground's altitude.
_LONGEST_PIECE = 18
_DETOUR_SHARE = 0.25
_TRAP_SHARE = 0.35  # Of the pieces, in version 2.


def _names(act: int, numbers: range) -> tuple[str, ...]:
  return tuple(f"zone{number:02d}.act{act}" for number in numbers)


_TRAINED = range(zones.NUM_TRAINED)
SPLIT = transfer.Split(
  train=tuple(sorted(_names(1, _TRAINED) + _names(2, _TRAINED[:20]))),
  validation=_names(3, _TRAINED[0:22:2]),
  test=_names(4, _TRAINED[5:27:2]),
  unseen=_names(4, range(zones.NUM_TRAINED, zones.NUM_ZONES)),
)


def zone_index(name: str) -> int:
  return int(transfer.zone(name).removeprefix("zone"))


@functools.cache
def tiles(name: str, version: int) -> np.ndarray:
  """Returns uint8 [HEIGHT, WIDTH]. Row 0 is the lowest."""
  dice = _dice(name, version)
  builder = _Builder(zones.get(zone_index(name)), dice)
  builder.flat(START_COLUMN + 5)
  detour = WIDTH // 2 if dice.fraction() < _DETOUR_SHARE else WIDTH
  while len(builder.columns) + _LONGEST_PIECE < GOAL_COLUMN:
    if len(builder.columns) >= detour:
      builder.detour()
      detour = WIDTH
    elif version > 1 and dice.fraction() < _TRAP_SHARE:
      kind = dice.pick((0, 1))
      builder.trap(kind, zones.floors_kill(zone_index(name))[kind])
    else:
      getattr(builder, dice.pick(builder.zone.obstacles))()
    builder.flat(dice.pick((4, 5, 6, 7)))
  builder.flat(WIDTH - len(builder.columns))
  level = np.array(builder.columns, np.uint8).T.copy()
  level[:, 0] = GROUND
  level.flags.writeable = False
  return level


def needs_backtracking(name: str, version: int) -> bool:
  return _dice(name, version).fraction() < _DETOUR_SHARE


def _dice(name: str, version: int) -> zones.Dice:
  return zones.Dice(name if version == 1 else f"{name}, version {version}")


class _Builder:
  """Lays pieces from left to right. Each obstacle is a method."""

  def __init__(self, zone: zones.Zone, dice: zones.Dice):
    self.zone, self._dice = zone, dice
    self.columns: list[list[int]] = []
    self._altitude = START_ALTITUDE

  def flat(self, length: int) -> None:
    for _ in range(length):
      self._add()

  def step(self) -> None:
    reach = min(2, self.zone.climb)
    near = range(self._altitude - 2, self._altitude + reach + 1)
    self._altitude = self._dice.pick(
      [a for a in near if _LOWEST <= a <= _HIGHEST and a != self._altitude]
    )

  def wall(self) -> None:
    height = self._dice.pick(range(1, self.zone.climb + 1))
    for _ in range(2):
      self._add(*[GROUND] * height)

  def pit(self) -> None:
    self.columns += [[AIR] * HEIGHT] * self._leap()

  def spikes(self) -> None:
    for _ in range(self._leap()):
      self._add(floor=SPIKES)

  def embers(self) -> None:
    self._add(floor=PAD)

  def spring(self) -> None:
    self._add(floor=PAD)
    self.flat(1)
    for _ in range(2):
      self._add(*[GROUND] * (self.zone.climb + 3))

  def gate(self) -> None:
    self._add(GATE, *[GROUND] * HEIGHT)

  def trap(self, kind: int, floor_kills: bool) -> None:
    """It must be jumped if its floor kills, and otherwise must not be."""
    self.flat(2)
    air = [TRAP_AIRS[kind][not floor_kills]] * HEIGHT
    for _ in range(self._leap()):
      self._add(AIR, *air, floor=TRAP_FLOORS[kind][floor_kills])

  def detour(self) -> None:
    """Three storeys: in along the lowest, back along the next, out on top."""
    self._add(AIR, *[GROUND] * HEIGHT)
    for floors in [(GROUND, AIR)] * 2 + [(GROUND, GROUND)] * 2:
      self._add(AIR, floors[0], AIR, floors[1])
    for _ in range(2):
      self._add(AIR, AIR, AIR, GROUND)
    self._add(*[GROUND] * 4)
    self.flat(2)

  def _leap(self) -> int:
    return self._dice.pick(range(1, self.zone.leap + 1))

  def _add(self, *above: int, floor: int = GROUND) -> None:
    column = [*[GROUND] * (self._altitude - 1), floor, *above, *[AIR] * HEIGHT]
    self.columns.append(column[:HEIGHT])
