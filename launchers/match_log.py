"""`games.jsonl`: every batch of episodes that a tournament has finished.

The first line holds the settings. Each other line is one `Batch`, so a kill
loses only the batches that were under way.
"""

import collections
from collections.abc import Mapping
import pathlib
import sys
from typing import Any, NamedTuple

from opre.core import errors
from opre.core import policy
from opre.core import settings
from opre.runs import archives
from opre.runs import records

NAME = "games.jsonl"

_VERSION = 1

# A name, and the fingerprint of its weights if it has any.
Identity = tuple[str, str | None]


def identity(player: policy.Player) -> Identity:
  return player.name, player.info.get("fingerprint")


@settings.frozen
class Batch:
  """The same run of episodes for each of several pairs.

  Attributes:
    players: Who took part.
    start: How many of a pair's episodes come before these.
    episodes: How many each pair played.
    pairs: Two indices into `players`, the first one's mean payoff, and the sum
      of squared deviations from it over rounds of two episodes.
    length: The steps of all the episodes together.
  """

  players: list[Identity]
  start: int
  episodes: int
  pairs: list[tuple[int, int, float, float]]
  length: int


class Part(NamedTuple):
  """One pair's share of a `Batch`."""

  start: int
  episodes: int
  mean: float
  squares: float

  @property
  def rounds(self) -> int:
    return self.episodes // 2


class Log:
  """The episodes played so far. One process at a time may hold it."""

  def __init__(self, folder: pathlib.Path, conditions: Mapping[str, Any]):
    """Opens or starts a log, and refuses one kept under other `conditions`."""
    self._path = folder / NAME
    self._parts: dict[tuple[Identity, Identity], list[Part]]
    self._parts = collections.defaultdict(list)
    self.players: set[Identity] = set()
    header = {"steps": 0, "format_version": _VERSION, "conditions": conditions}
    stored = records.read(self._path)
    try:
      for first in stored[:1]:
        archives.check_version(self._path, first["format_version"], _VERSION)
        _check(folder, first["conditions"], conditions)
      for record in stored[1:]:
        self._index(Batch(**record["batch"]))
    except errors.UserError:
      raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
      raise errors.UserError(
        f"{self._path} is damaged. Delete it, or choose another --output."
      ) from error
    records.cut(self._path, sys.maxsize)  # Drops a line that a kill tore.
    if not stored:
      records.append(self._path, header)
    self._steps = stored[-1]["steps"] if stored else 0

  def add(self, batch: Batch) -> None:
    self._steps += batch.length
    record = {"steps": self._steps, "batch": settings.to_json(batch)}
    records.append(self._path, record)
    self._index(batch)

  def parts(self, player: Identity, opponent: Identity) -> list[Part]:
    """Returns what `player` has won from `opponent`, in order of episode."""
    mirrored = [
      part._replace(mean=-part.mean)
      for part in self._parts.get((opponent, player), [])
    ]
    return sorted(self._parts.get((player, opponent), []) + mirrored)

  def _index(self, batch: Batch) -> None:
    self.players.update(batch.players)
    for i, j, mean, squares in batch.pairs:
      part = Part(batch.start, batch.episodes, mean, squares)
      self._parts[batch.players[i], batch.players[j]].append(part)


def _check(
  folder: pathlib.Path, stored: Mapping[str, Any], asked: Mapping[str, Any]
) -> None:
  for name in [*asked, *stored]:
    if stored.get(name) != asked.get(name):
      raise errors.UserError(
        f"{folder} holds a tournament in which {name} is"
        f" {stored.get(name)!r:.40}, not {asked.get(name)!r:.40}. Repeat its"
        " settings to resume it, or choose another --output."
      )
