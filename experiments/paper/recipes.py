"""A job that is a few calls of the library, and the receipt that it leaves."""

from collections.abc import Sequence
import contextlib
import dataclasses
import pathlib
from typing import Any, NamedTuple

import opre
from opre import environments
from opre.core import cpu_count
from opre.core import errors
from opre.core import fingerprints
from opre.core import game as game_lib
from opre.core import narration
from opre.experiments import checkout
from opre.experiments import command_lines
from opre.runs import folder as folder_lib
from opre.runs import reuse
from opre.runs import versioned

_RECEIPT = "job.json"
_VERSION = 2
# A job's figures, which other commands could replace with their own.
_FIGURES = ("score.json", "payoffs.csv", "options.csv")
# A resume is free to change where a job runs.
_FREE = ("launch", "num_actors", "report")


class Call(NamedTuple):
  """One call of the library. As text, it is the command that does the same.

  Attributes:
    command: The name of that command.
    arguments: Its flags.
    settings: Its `--set`.
  """

  command: str
  arguments: dict[str, Any]
  settings: dict[str, Any]

  def __str__(self) -> str:
    return command_lines.write(*self)

  def make(self) -> None:
    arguments = dict(self.arguments)
    if self.command != "evaluate":
      arguments["verbose"] = narration.is_on()
    if self.command in ("population", "holdout"):
      arguments["settings"] = self.settings
    else:
      arguments["game"] = game(arguments["game"], self.settings)
    if self.command == "tournament":
      arguments["workers"] = cpu_count.available()
    name = "train" if self.command == "population" else self.command
    result = getattr(opre, name)(**arguments)
    for each in result if isinstance(result, list) else [result]:
      narration.say(each)


def game(name: str, settings: dict[str, Any]) -> game_lib.Game:
  """Returns a game with the rules in `settings`, which are all `game.NAME`."""
  rules = {key.removeprefix("game."): value for key, value in settings.items()}
  return environments.make(name, **rules)


@dataclasses.dataclass(frozen=True)
class Recipe:
  """A `jobs.Job`. Each of its calls resumes, and so it does too.

  Attributes:
    root: The folder that the calls are made in.
    name: The job's own folder, inside that.
    calls: In order.
    cpu_seconds: An estimate of the whole job.
    needs: The jobs whose results it reads.
    given: The inputs of its game, and of the shipped players that it meets.
  """

  root: pathlib.Path
  name: str
  calls: Sequence[Call]
  cpu_seconds: float
  needs: Sequence["Recipe"] = ()
  given: fingerprints.Inputs = dataclasses.field(default_factory=dict)

  @property
  def path(self) -> pathlib.Path:
    return self.root / self.name

  def is_finished(self) -> bool:
    return self.receipt() is not None

  def work(self) -> None:
    for job in self.needs:
      if not job.is_finished():
        raise errors.RunError(f"{job.name} has to finish first.")
    if stale := self._kept()[1].stale:
      narration.say(f"Doing it again, since {stale}.")
    made_by = {"version": opre.__version__, "commit": checkout.commit()}
    with contextlib.chdir(self.root):
      for call in self.calls:
        narration.say(f"$ {call}")
        if call.command == "evaluate":  # A finished job's score is guarded.
          (self.path / _RECEIPT).unlink(missing_ok=True)
        call.make()
    receipt = self._request() | made_by | {"fingerprints": self._fingerprints()}
    versioned.write(self.path / _RECEIPT, _VERSION, receipt)

  def receipt(self) -> dict[str, Any] | None:
    """Returns how the job was done, or None unless that still stands."""
    stored, verdict = self._kept()
    return None if verdict.stale else stored

  def is_unchecked(self) -> bool:
    """Whether it rests on anything that was kept without fingerprints."""
    is_run = folder_lib.Folder(self.path).exists()
    return (
      self._kept()[1].unchecked
      or (is_run and not reuse.read(self.path))
      or any(job.is_unchecked() for job in self.needs)
    )

  def _kept(self) -> tuple[dict[str, Any] | None, reuse.Verdict]:
    path = self.path / _RECEIPT
    if not path.exists():
      return None, reuse.Verdict()
    for job in self.needs:
      if not job.is_finished():
        return None, reuse.Verdict(f"{job.name} has to be done again")
    damaged = "is damaged. Delete it: the job's training is kept."
    with versioned.reading(path, damaged):
      stored: dict[str, Any] = versioned.read(path, _VERSION, dict, damaged)
      for name, lines in self._request().items():
        if list(map(_meaning, stored[name])) != list(map(_meaning, lines)):
          return stored, reuse.Verdict("its commands changed")
      recorded = (j.name for j in (self, *self.needs) if reuse.read(j.path))
      kept = stored.get("fingerprints")
      now = self._fingerprints() if kept else {}
      return stored, reuse.judge(kept, now, recorded)

  def _fingerprints(self) -> fingerprints.Inputs:
    found = dict(self.given)
    for job in (self, *self.needs):
      members = map(folder_lib.Member, sorted(job.path.glob("members/*")))
      found[f"the weights of {job.name}"] = fingerprints.of_files(
        member.snapshot(steps)
        for member in members
        for steps in member.snapshot_steps()[-1:]
      )
    folders = [self.path, *sorted(self.path.glob("player_*"))]
    for path in (folder / name for folder in folders for name in _FIGURES):
      if path.exists():
        name = path.relative_to(self.root).as_posix()
        found[f"the file {name}"] = fingerprints.of_files([path])
    return found

  def _request(self) -> dict[str, Any]:
    inputs = [str(call) for job in self.needs for call in job.calls]
    return {"commands": list(map(str, self.calls)), "inputs": inputs}


def _meaning(line: str) -> tuple[str, dict[str, Any]]:
  command, given = command_lines.read(line)
  if command == "population":  # There was no other recipe at version 1.
    given.setdefault("recipe", "plain")
  return command, {k: v for k, v in given.items() if k not in _FREE}
