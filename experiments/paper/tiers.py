"""The three tiers of results, and `tier.json`, which keeps a folder to one."""

import enum
import pathlib

from opre.core import errors
from opre.runs import versioned

_FILE = "tier.json"
_VERSION = 1


class Tier(enum.StrEnum):
  """How much of our own is added to the paper's method."""

  NO_DEPARTURES = "no_departures"
  DEPARTURES = "departures"
  DISCOVERY = "discovery"


def default(preset: str) -> Tier:
  return Tier.NO_DEPARTURES if preset == "paper" else Tier.DEPARTURES


def named(name: str, preset: str) -> Tier:
  """Returns the tier that a user asked for, if `preset` has it."""
  known = list(map(str, Tier))
  if (word := name.strip().lower().replace("-", "_")) not in known:
    raise errors.unknown("tier", name, known)
  if (word, preset) == (Tier.DEPARTURES, "paper"):
    raise errors.UserError(
      "The paper preset has no departures. Its tiers are no_departures and "
      "discovery."
    )
  return Tier(word)


def read(root: pathlib.Path) -> Tier | None:
  """Returns a folder's tier. One that is new, or from 0.1.0, records none."""
  if not (path := root / _FILE).exists():
    return None
  damaged = (
    f'is damaged. It should be like {{"format_version": {_VERSION}, "tier": '
    '"departures"}.'
  )
  return versioned.read(path, _VERSION, lambda tier: Tier(tier), damaged)


def write(root: pathlib.Path, tier: Tier) -> None:
  versioned.write(root / _FILE, _VERSION, {"tier": tier})
