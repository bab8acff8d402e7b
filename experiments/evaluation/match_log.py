"""`games.jsonl`: every batch of episodes that a tournament has finished.

The first line holds the settings. Each other line is one `Batch`, so a kill
loses only the batches that were under way. From version 2 a line also has the
`inputs` of those of its players for whom no earlier line gives them.
"""

import collections
from collections.abc import Mapping, Sequence
import json
import pathlib
from typing import Any, NamedTuple

from opre.core import errors
from opre.core import fingerprints
from opre.core import game
from opre.core import policy
from opre.core import settings
from opre.runs import destinations
from opre.runs import files
from opre.runs import records
from opre.runs import reuse
from opre.runs import versioned

NAME = "games.jsonl"

KIND = destinations.Kind(
  "tournament",
  lambda path: "conditions" in json.loads(path.read_bytes().split(b"\n")[0]),
)

_VERSION = 2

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
  unchecked: bool

  @property
  def rounds(self) -> int:
    return self.episodes // 2


class Log:
  """The episodes so far that still stand. One process at a time may hold it.

  Attributes:
    is_resumed: Whether it held any episodes, standing or not.
    stale: Why some of a player's episodes no longer stand, by its name.
  """

  def __init__(
    self,
    folder: pathlib.Path,
    conditions: Mapping[str, Any],
    spec: game.GameSpec,
    players: Sequence[policy.Player],
  ):
    """Reads a log, if any, and refuses one kept under other `conditions`."""
    self._path = destinations.check(folder / NAME, KIND)
    self._header = {
      "steps": 0,
      "format_version": _VERSION,
      "conditions": conditions,
    }
    of_game = fingerprints.of_game(spec)
    self._now = {
      p.name: of_game | fingerprints.of_players([p]) for p in players
    }
    self._parts: dict[tuple[str, str], list[Part]]
    self._parts = collections.defaultdict(list)
    self._latest: dict[str, fingerprints.Inputs] = {}
    self._is_open = False
    self.stale: dict[str, str] = {}
    stored = records.read(self._path)
    damaged = "is damaged. Delete it, or choose another --output."
    with versioned.reading(self._path, damaged):
      for first in stored[:1]:
        versioned.check(self._path, first["format_version"], _VERSION)
        if stale := reuse.judge(first["conditions"], conditions).stale:
          raise errors.UserError(
            f"{folder} holds a tournament with other settings: {stale}. Repeat"
            " its settings to resume it, or choose another --output."
          )
      self._read(stored[1:], dict(map(identity, players)))
    self.is_resumed = len(stored) > 1
    self._steps = stored[-1]["steps"] if stored else 0

  def add(self, batch: Batch) -> None:
    if not self._is_open:  # Drops a line that a kill tore.
      lines = [self._header, *records.read(self._path)[1:]]
      files.write(self._path, "".join(json.dumps(x) + "\n" for x in lines))
      self._is_open = True
    names = [name for name, _ in batch.players]
    new = {
      n: self._now[n] for n in names if self._latest.get(n) != self._now[n]
    }
    self._latest |= new
    self._steps += batch.length
    records.append(
      self._path,
      {"steps": self._steps, "batch": settings.to_json(batch), "inputs": new},
    )
    self._index(batch, dict.fromkeys(names, reuse.Verdict()))

  def parts(self, player: str, opponent: str) -> list[Part]:
    """Returns what `player` has won from `opponent`, in order of episode."""
    mirrored = [
      part._replace(mean=-part.mean)
      for part in self._parts.get((opponent, player), [])
    ]
    return sorted(self._parts.get((player, opponent), []) + mirrored)

  def _read(
    self, lines: Sequence[records.Record], weights: Mapping[str, str | None]
  ) -> None:
    first: dict[str, fingerprints.Inputs] = {}
    for line in reversed(lines):
      first |= line.get("inputs", {})
    for line in lines:
      batch, verdicts = Batch(**line["batch"]), {}
      self._latest |= line.get("inputs", {})
      for name, played in batch.players:
        if name not in self._now:
          continue
        if "inputs" in line:
          verdict = reuse.judge(self._latest[name], self._now[name])
        else:  # Version 1 has only weights. A later line may show a change.
          key, now = f"the weights of {name}", self._now[name]
          verdict = reuse.judge(
            {**first.get(name, now), key: f"{fingerprints.DIGEST}{played}"},
            {**now, key: f"{fingerprints.DIGEST}{weights[name]}"},
          )._replace(unchecked=True)
        verdicts[name] = verdict
        if verdict.stale:
          self.stale[name] = verdict.stale
      self._index(batch, verdicts)

  def _index(self, batch: Batch, verdicts: Mapping[str, reuse.Verdict]) -> None:
    """Keeps the pairs of which both players stand."""
    for i, j, mean, squares in batch.pairs:
      pair = batch.players[i][0], batch.players[j][0]
      if all(name in verdicts and not verdicts[name].stale for name in pair):
        unchecked = verdicts[pair[0]].unchecked
        part = Part(batch.start, batch.episodes, mean, squares, unchecked)
        self._parts[pair].append(part)
