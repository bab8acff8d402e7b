"""The Retro contest's rules, which every back end of `transfer` follows."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from dm_env import specs
import numpy as np

from opre.core import errors
from opre.core import game

BUTTONS = (
  (),
  ("LEFT",),
  ("RIGHT",),
  ("LEFT", "DOWN"),
  ("RIGHT", "DOWN"),
  ("DOWN",),
  ("DOWN", "B"),
  ("B",),
)
# The chances with which blind play presses each: it mostly runs and jumps.
BLIND = tuple(0.45 if b in (("RIGHT",), ("B",)) else 0.1 / 6 for b in BUTTONS)
FRAME_SKIP, FRAME_STACK, STICKY = 4, 4, 0.25
MAX_STEPS = 4500
PROGRESS_REWARD, FINISH_BONUS = 9000.0, 1000.0

PIXELS, ZONE = "pixels", "zone"


def zone(level: str) -> str:
  """A level's name is its zone's, a full stop and its act."""
  return level.rpartition(".")[0] or level


class Split(NamedTuple):
  """The names of a back end's levels.

  Attributes:
    train: What joint training, the experts and the router learn from.
    validation: For every choice.
    test: For the final scores.
    unseen: Also for final scores, from zones that have no training level.
  """

  train: tuple[str, ...]
  validation: tuple[str, ...]
  test: tuple[str, ...]
  unseen: tuple[str, ...] = ()

  @property
  def zones(self) -> list[str]:
    """Those that have training levels."""
    return sorted(set(map(zone, self.train)))

  def resolve(self, names: str | Sequence[str]) -> tuple[str, ...]:
    """Returns the levels that are named, singly or by their set."""
    known = self._asdict() | {n: (n,) for levels in self for n in levels}
    found: list[str] = []
    for name in names.split(",") if isinstance(names, str) else names:
      if not known.get(name.strip()):
        raise errors.unknown("level", name, [k for k in known if known[k]])
      found += known[name.strip()]
    return tuple(found)


def game_spec(
  name: str,
  frame_size: int,
  num_zones: int,
  max_steps: int,
  rules: Mapping[str, Any],
  num_actions: int = len(BUTTONS),
  channels: int = FRAME_STACK,
) -> game.GameSpec:
  """One player sees an image, and not its zone.

  In the contest the channels are its last grey frames, oldest first.
  """
  shape = (frame_size, frame_size, channels)
  return game.GameSpec(
    name=name,
    num_players=1,
    num_actions=num_actions,
    observation={PIXELS: specs.BoundedArray(shape, np.uint8, 0, 255, PIXELS)},
    concealed={ZONE: specs.BoundedArray((), np.int32, 0, num_zones - 1, ZONE)},
    statistics=("finished",),
    max_steps=max_steps,
    rules=rules,
  )
