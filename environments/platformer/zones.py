"""The platformer's zones. They are frozen: a test holds their digest."""

from collections.abc import Sequence
import colorsys
import functools
import math
import random
from typing import NamedTuple, TypeVar

TILE = 256  # Lengths are integers, in 256ths of a tile. Times are frames.
NUM_TRAINED, NUM_UNSEEN = 27, 3
NUM_ZONES = NUM_TRAINED + NUM_UNSEEN

_T = TypeVar("_T")


class Mechanics(NamedTuple):
  """How the player moves in a zone.

  Attributes:
    gravity: Added to the speed of falling each frame.
    jump: The upward speed that a jump gives.
    spring: The same for a pad; 0 where pads burn.
    top_speed: Of running.
    grip: The change of speed each frame on the ground; 1 is ice.
    roll: 1 if DOWN, while moving, spins through gates.
    dash: 1 if DOWN with B does.
    air_jumps: The further jumps that are possible before landing.
  """

  gravity: int
  jump: int
  spring: int
  top_speed: int
  grip: int
  roll: int
  dash: int
  air_jumps: int


class Zone(NamedTuple):
  """What a zone's levels share.

  Attributes:
    mechanics: See there.
    obstacles: The pieces that its levels are built from.
    climb: The tiles that a player can always jump up.
    leap: The tiles that it can always jump across.
    colours: RGB of the sky, its pattern, the ground and its pattern.
    patterns: 16 bits each, for the 4 x 4 parts of a tile of sky and of ground.
  """

  mechanics: Mechanics
  obstacles: tuple[str, ...]
  climb: int
  leap: int
  colours: tuple[tuple[int, ...], ...]
  patterns: tuple[int, int]


class Dice:
  """Draws by `random.random` alone, which Python promises never to change."""

  def __init__(self, name: str):
    self.fraction = random.Random(name).random

  def pick(self, choices: Sequence[_T]) -> _T:
    return choices[int(self.fraction() * len(choices))]


@functools.cache
def get(index: int) -> Zone:
  dice = Dice(f"zone {index}")
  gravity, top_speed = dice.pick((4, 7, 12)), dice.pick((32, 40, 48))
  height, air_jumps = dice.pick((2, 3)), dice.pick((0, 0, 1))
  move, has_springs = dice.pick(("roll", "dash", "")), dice.pick((True, False))
  climb = height + air_jumps

  def speed(tiles: float) -> int:
    return math.ceil(math.sqrt(2 * gravity * tiles * TILE))

  jump = speed(height + 0.5)
  mechanics = Mechanics(
    gravity=gravity,
    jump=jump,
    spring=speed(climb + 4.5) if has_springs else 0,
    top_speed=top_speed,
    grip=dice.pick((1, 4, 4)),
    roll=int(move == "roll"),
    dash=int(move == "dash"),
    air_jumps=air_jumps,
  )
  obstacles = ("step", "step", "wall", "spring" if has_springs else "embers")
  obstacles_too = dice.pick((("pit",), ("spikes",), ("pit", "spikes")))
  reach = 2 * jump / gravity * top_speed / TILE
  sky, ground = 0.08 + 0.2 * dice.fraction(), 0.45 + 0.15 * dice.fraction()
  hues = (dice.fraction(), dice.fraction())
  return Zone(
    mechanics=mechanics,
    obstacles=(*obstacles, *obstacles_too, *(("gate",) if move else ())),
    climb=climb,
    leap=max(1, min(3, int(0.55 * reach))),
    colours=tuple(
      tuple(round(255 * c) for c in colorsys.hls_to_rgb(hue, light, 0.35))
      for hue, base in zip(hues, (sky, ground), strict=True)
      for light in (base, base + 0.08)
    ),
    patterns=(dice.pick(range(2**16)), dice.pick(range(2**16))),
  )


def floors_kill(index: int) -> tuple[bool, bool]:
  """For each kind of trap, whether its floor kills in a zone, or its air."""
  dice = Dice(f"traps of zone {index}")
  return dice.pick((True, False)), dice.pick((True, False))
