"""A job that is a few `opre` commands, and the receipt that it leaves."""

from collections.abc import Sequence
import contextlib
import dataclasses
import importlib
from importlib import metadata
import json
import pathlib
import re
import shlex
import subprocess
from typing import Any

from absl import flags

from opre.core import errors
from opre.core import fingerprints
from opre.launchers import command as command_lib
from opre.runs import archives
from opre.runs import files
from opre.runs import folder as folder_lib
from opre.runs import reuse

_RECEIPT = "job.json"
_VERSION = 2
# A job's figures, which other commands could replace with their own.
_FIGURES = ("score.json", "payoffs.csv", "options.csv")
# The paper's experiments train without discovery. A receipt of version 1 does
# not say so, because there was no other recipe.
PLAIN = "--recipe=plain"

Command = Sequence[str]  # As typed after `opre`.


@dataclasses.dataclass(frozen=True)
class Recipe:
  """A `jobs.Job`. Each of its commands resumes, and so it does too.

  Attributes:
    root: The folder that the commands run in.
    name: The job's own folder, inside that.
    commands: In order.
    cpu_seconds: An estimate of the whole job.
    needs: The jobs whose results it reads.
    given: The inputs of its game, and of the shipped players that it meets.
  """

  root: pathlib.Path
  name: str
  commands: Sequence[Command]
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
      print(f"Doing it again, since {stale}.", flush=True)
    made_by = {"version": metadata.version("opre"), "commit": _commit()}
    with contextlib.chdir(self.root):
      for command in self.commands:
        print(f"$ {line(command)}", flush=True)
        if command[0] == "evaluate":  # The score of a finished job is guarded.
          (self.path / _RECEIPT).unlink(missing_ok=True)
        call(command)
    receipt = {
      "format_version": _VERSION,
      **self._request(),
      **made_by,
      "fingerprints": self._fingerprints(),
    }
    files.write_json(self.path / _RECEIPT, receipt)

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
    try:
      stored = json.loads(path.read_bytes())
      archives.check_version(path, stored.pop("format_version"), _VERSION)
      for name in ("commands", "inputs"):
        stored[name] = [_with_recipe(text) for text in stored[name]]
      if any(stored[k] != v for k, v in self._request().items()):
        return stored, reuse.Verdict("its commands changed")
      recorded = (j.name for j in (self, *self.needs) if reuse.read(j.path))
      kept = stored.get("fingerprints")
      now = self._fingerprints() if kept else {}
      return stored, reuse.judge(kept, now, recorded)
    except errors.UserError:
      raise
    except (AttributeError, KeyError, TypeError, ValueError) as error:
      raise errors.UserError(
        f"{path} is damaged. Delete it: the job's training is kept."
      ) from error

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
    return {
      "commands": _lines(self.commands),
      "inputs": [text for job in self.needs for text in _lines(job.commands)],
    }


def line(command: Command) -> str:
  return shlex.join(["opre", *command])


def call(command: Command) -> None:
  command_lib.call(_module(command), command[1:])


def parse(command: Command) -> flags.FlagValues:
  return command_lib.parsed(_module(command), command[1:])


def _module(command: Command) -> Any:
  return importlib.import_module(f"opre.launchers.{command[0]}")


def _lines(commands: Sequence[Command]) -> list[str]:
  """Leaves out where a job ran, which a resume is free to change."""
  free = ("--launch=", "--num_actors=", "--noreport")
  return [line([a for a in c if not a.startswith(free)]) for c in commands]


def _with_recipe(text: str) -> str:
  return re.sub("^opre population(?! --recipe=)", rf"\g<0> {PLAIN}", text)


def _commit() -> str | None:
  """Returns the checkout's commit, or None for an installed package."""
  root = pathlib.Path(__file__).resolve().parents[2]
  if not (root / ".git").exists():
    return None
  describe = ["git", "describe", "--always", "--dirty", "--exclude=*"]
  try:
    return subprocess.check_output(describe, cwd=root, text=True).strip()
  except (OSError, subprocess.CalledProcessError):
    return None
