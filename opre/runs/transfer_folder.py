"""The layout of a `transfer` run's folder.

transfer.json                      the settings and the levels
inputs.json                        see `transfer_inputs`
<training>/metrics.jsonl           for joint/<learner>, experts/<zone>, longer
<training>/checkpoint.npz
<training>/snapshots/<steps>.npz
select/<learner>/<steps>/<level>.json
select/opre/routing.json
router/weights.npz, router/votes.json
test/<method>/<level>.json, test/<method>/episode.gif
"""

from collections.abc import Mapping
import json
import os
import pathlib
from typing import Any, TypeVar

import numpy as np

from opre.core import errors
from opre.core import settings
from opre.core import transfer
from opre.core import transfer_config
from opre.runs import archives
from opre.runs import destinations
from opre.runs import folder as folder_lib
from opre.runs import reuse
from opre.runs import versioned

CONFIG = "transfer.json"
_STAGES = ("joint", "select", "experts", "longer", "router", "test")
_VERSION, _HEADER_VERSION = 1, 2
# What a header of version 1 could not say, by section.
_ADDED_IN_VERSION_2: dict[str, dict[str, Any]] = {
  "joint": {"patience": 0},
  "tuning": {"patience": 0},
  "rainbow": {"below": 1.0},
  "opre": {
    "lstm": 64,
    "convolutions": ((16, 4, 2), (32, 4, 2), (32, 3, 2)),
    "centred": False,
    "scale_free": False,
    "passes": 0,
    "value": 0.5,
  },
}
_WEIGHTS = "set of transfer weights"

_T = TypeVar("_T")


@settings.frozen
class Header:
  """The content of `transfer.json`."""

  run: transfer_config.Run
  split: transfer.Split


@settings.frozen
class Score:
  """One fine-tuning on one level.

  Attributes:
    score: The mean unshaped return of the episodes begun within the budget.
    episodes: Their number.
    finished: The share of them that reached the finish.
    steps: Learned from; fewer than the budget if time ran out.
    curve: The score had the budget ended after each tenth.
    start: Where its first weights came from.
  """

  score: float
  episodes: int
  finished: float
  steps: int
  curve: tuple[float, ...]
  start: str


@settings.frozen
class Votes:
  """For each level that it never saw, the router's votes for each zone."""

  zones: tuple[str, ...]
  levels: dict[str, tuple[int, ...]]

  def winner(self, level: str) -> str:
    return self.zones[int(np.argmax(self.levels[level]))]


@settings.frozen
class Options:
  """How the selected OPRE uses its options.

  Attributes:
    q: For each training zone, the probability of each option.
    picks: For each validation level in such a zone, the steps at which each
      option was p's likeliest.
  """

  q: dict[str, tuple[float, ...]]
  picks: dict[str, tuple[int, ...]]


class Folder:
  """A `transfer` run's folder, which may not exist yet or be unfinished."""

  def __init__(self, path: str | os.PathLike[str]):
    self.path = pathlib.Path(path)
    self.votes = self.path / "router" / "votes.json"
    self.router = self.path / "router" / "weights.npz"
    self.options = self.path / "select" / "opre" / "routing.json"

  def header(self) -> Header | None:
    if not (path := self.path / CONFIG).exists():
      return None
    damaged = "is damaged. Restore it, or choose another --logdir."
    return versioned.read(path, _HEADER_VERSION, self._upgraded, damaged)

  def earlier_defaults(self) -> dict[str, Any]:
    """Returns a run's own values for the defaults that have changed since."""
    if not (header := self.header()) or self._version() == _HEADER_VERSION:
      return {}
    run = settings.to_json(header.run)
    kept = {name: run[name] for name in ("rainbow", "opre")}
    if header.run.levels == "platformer":
      kept["levels"] = header.run.levels
    return kept | {"joint.patience": 0, "tuning.patience": 0}

  def _version(self) -> int:
    return json.loads((self.path / CONFIG).read_bytes())["format_version"]

  def _upgraded(self, run: Any, split: Any) -> Header:
    if self._version() == 1:
      for section, added in _ADDED_IN_VERSION_2.items():
        run[section] |= added
      run["rainbow"]["discount"] = run["discount"]
    return Header(run=run, split=split)

  def check(self, header: Header) -> None:
    """Refuses a folder that holds something else."""
    folder_lib.check_no_run(self.path, "population")
    destinations.check_outside_runs(self.path)
    if not self.header():
      for name in (reuse.FILE, *_STAGES):
        if (self.path / name).exists():
          raise errors.UserError(
            f"{self.path} has {name}, but no {CONFIG} to say what made it. "
            "Restore that file, or choose another --logdir."
          )
    stored = self.header() or header
    changed = folder_lib.differences(stored.run, header.run)
    if not changed and stored.split != header.split:
      changed = ["its levels differ"]
    folder_lib.check_alike(self.path, changed)

  def training(self, name: str) -> folder_lib.Member:
    return folder_lib.Member(self.path / name)

  def selection(self, learner: str, steps: int, level: str) -> pathlib.Path:
    return self.path / "select" / learner / f"{steps:012d}" / f"{level}.json"

  def test(self, method: str, level: str) -> pathlib.Path:
    return self.path / "test" / method / f"{level}.json"

  def gif(self, method: str) -> pathlib.Path:
    return self.path / "test" / method / "episode.gif"


def write(path: pathlib.Path, value: Header | Score | Votes | Options) -> None:
  version = _HEADER_VERSION if isinstance(value, Header) else _VERSION
  versioned.write(path, version, value)


def read(path: pathlib.Path, kind: type[_T]) -> _T | None:
  """Returns None if the file does not exist."""
  if not path.exists():
    return None
  damaged = "is damaged. Delete it, and the same command makes it again."
  return versioned.read(path, _VERSION, kind, damaged)


def save_weights(path: pathlib.Path, weights: Mapping[str, np.ndarray]) -> None:
  archives.save(path, _WEIGHTS, _VERSION, {}, weights)


def load_weights(path: pathlib.Path) -> dict[str, np.ndarray]:
  return archives.load(path, _WEIGHTS, _VERSION)[1]
