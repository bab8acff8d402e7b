"""The layout of a run folder.

config.json
members/<n>/metrics.jsonl       training diagnostics, every few seconds
members/<n>/evaluation.jsonl    the score of each snapshot
members/<n>/checkpoint.npz      what a resume needs
members/<n>/snapshots/<steps>.npz
members/<n>/discovered/options.npz  what discovery found, if anything
members/<n>/events/             for TensorBoard
"""

from collections.abc import Iterator
import contextlib
import operator
import os
import pathlib
from typing import Any

from opre.core import config as config_lib
from opre.core import errors
from opre.core import settings
from opre.runs import destinations
from opre.runs import locks
from opre.runs import versioned

_VERSION = 2  # A setting that version 1 lacks has its default in `config.Run`.
# A resumed run may differ from the stored one in these alone.
_FREE = ("num_steps", "launch", "num_actors", "rainbow.buffer")


class Member:
  """The files of one member."""

  def __init__(self, path: pathlib.Path):
    self.path = path
    self.metrics = path / "metrics.jsonl"
    self.evaluation = path / "evaluation.jsonl"
    self.checkpoint = path / "checkpoint.npz"
    self.events = path / "events"
    self.device = path / ".device"  # Tells the launcher, which removes it.
    self.discovered = path / "discovered" / "options.npz"

  def snapshot(self, steps: int) -> pathlib.Path:
    return self.path / "snapshots" / f"{steps:012d}.npz"

  def snapshot_steps(self) -> list[int]:
    """Returns the steps of every snapshot, in rising order."""
    paths = (self.path / "snapshots").glob("*.npz")
    return sorted(int(path.stem) for path in paths if path.stem.isdecimal())


class Folder:
  """A run folder, which may not exist yet or may still be training."""

  def __init__(self, path: str | os.PathLike[str]):
    self.path = pathlib.Path(path)
    self._config = self.path / "config.json"

  def exists(self) -> bool:
    return self._config.is_file()

  def member(self, index: int) -> Member:
    return Member(self.path / "members" / str(index))

  def members(self) -> list[Member]:
    return [self.member(n) for n in range(self.config().population_size)]

  def config(self) -> config_lib.Run:
    return self._stored()[0]

  def starts(self) -> int:
    """Returns how many times the run has been launched."""
    return self._stored()[1]

  def check(self, run: config_lib.Run) -> None:
    """Refuses `run` if the folder holds, or is part of, another run."""
    destinations.check_outside_runs(self.path)
    if self.exists():
      check_alike(self.path, differences(self.config(), run))

  @contextlib.contextmanager
  def claim(self, run: config_lib.Run) -> Iterator[None]:
    """Holds the folder for one launch of `run`, which is new or resumed."""
    self.check(run)  # A folder that is refused gains no lock file.
    with locks.claim(self.path / ".lock"):
      self.check(run)
      starts = self.starts() if self.exists() else 0
      if starts:  # A smaller budget must not hide steps that were trained.
        reached = max(max([0, *m.snapshot_steps()]) for m in self.members())
        budget = max(run.num_steps, min(reached, self.config().num_steps))
        run = settings.updated(run, {"num_steps": budget})
      stored = {"starts": starts + 1, **settings.to_json(run)}
      versioned.write(self._config, _VERSION, stored)
      yield

  def _stored(self) -> tuple[config_lib.Run, int]:
    if not self.exists():
      raise errors.UserError(f"{self.path} has no config.json: it is no run.")
    return versioned.read(
      self._config,
      _VERSION,
      lambda starts, **run: (config_lib.Run(**run), operator.index(starts)),
      "is damaged, or is not the config of an opre run.",
    )


def check_no_run(path: pathlib.Path, run: str = "run") -> None:
  """Refuses a run's folder to an experiment of another kind."""
  if Folder(path).exists():
    raise errors.UserError(f"{path} holds a {run}. Choose another --logdir.")


def check_alike(path: pathlib.Path, changed: list[str]) -> None:
  """Refuses to resume the run in `path`, if there are `differences`."""
  if changed:
    raise errors.UserError(
      f"{path} holds a run with other settings: {'; '.join(changed[:3])}. "
      "Repeat its settings to resume it, or choose another --logdir."
    )


def differences(there: Any, here: Any) -> list[str]:
  """Describes how stored settings differ from those asked for."""
  stored, asked = _flat(there), _flat(here)
  return [
    f"{name} is {stored.get(name)!r:.40} there and {asked.get(name)!r:.40} here"
    for name in sorted(stored.keys() | asked.keys())
    if name not in _FREE and stored.get(name) != asked.get(name)
  ]


def _flat(run: Any) -> dict[str, Any]:
  """Returns every setting by the name that users type."""
  flat: dict[str, Any] = {}
  for name, value in settings.to_json(run).items():
    if isinstance(value, dict):
      section = "game" if name == "rules" else name
      flat |= {f"{section}.{key}": item for key, item in value.items()}
    else:
      flat[name] = value
  return flat
