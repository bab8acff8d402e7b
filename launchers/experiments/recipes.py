"""A job that is a few `opre` commands, and the receipt that it leaves."""

from collections.abc import Sequence
import contextlib
import dataclasses
import importlib
from importlib import metadata
import json
import pathlib
import shlex
import subprocess
from typing import Any

from absl import flags

from opre.core import errors
from opre.launchers import command as command_lib
from opre.runs import archives
from opre.runs import files

_RECEIPT = "job.json"
_VERSION = 1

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
  """

  root: pathlib.Path
  name: str
  commands: Sequence[Command]
  cpu_seconds: float
  needs: Sequence["Recipe"] = ()

  @property
  def path(self) -> pathlib.Path:
    return self.root / self.name

  def is_finished(self) -> bool:
    return self.receipt() is not None

  def work(self) -> None:
    for job in self.needs:
      if not job.is_finished():
        raise errors.RunError(f"{job.name} has to finish first.")
    made_by = {"version": metadata.version("opre"), "commit": _commit()}
    with contextlib.chdir(self.root):
      for command in self.commands:
        print(f"$ {line(command)}", flush=True)
        call(command)
    receipt = {"format_version": _VERSION, **self._request(), **made_by}
    files.write_json(self.path / _RECEIPT, receipt)

  def receipt(self) -> dict[str, Any] | None:
    """Returns how the job was done, or None unless it was done as now asked."""
    path = self.path / _RECEIPT
    if not path.exists():
      return None
    try:
      stored = json.loads(path.read_bytes())
      archives.check_version(path, stored.pop("format_version"), _VERSION)
      asked = self._request().items()
      return stored if all(stored[k] == v for k, v in asked) else None
    except errors.UserError:
      raise
    except (AttributeError, KeyError, TypeError, ValueError) as error:
      raise errors.UserError(
        f"{path} is damaged. Delete it: the job's training is kept."
      ) from error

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
  free = ("--launch=", "--num_actors=")
  return [line([a for a in c if not a.startswith(free)]) for c in commands]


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
