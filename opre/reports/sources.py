"""Finds and reads the runs, tournaments and option analyses under folders."""

from collections.abc import Iterator, Sequence
import dataclasses
import os
import pathlib
from typing import NamedTuple

from opre.analysis import option_profiles
from opre.analysis import results
from opre.core import config as config_lib
from opre.core import errors
from opre.reports import transfer_tables
from opre.runs import folder as folder_lib
from opre.runs import records
from opre.runs import transfer_folder


@dataclasses.dataclass(frozen=True)
class RunRecords:
  """A run folder as it was when read. The lists have one entry a member."""

  name: str
  config: config_lib.Run
  metrics: list[list[records.Record]]
  scores: list[list[records.Record]]

  @property
  def steps(self) -> int:
    """Of the member that is furthest behind."""
    return min(each[-1]["steps"] if each else 0 for each in self.metrics)


class Found(NamedTuple):
  """What there is to report. Notes say what was left out, and why."""

  runs: list[RunRecords]
  tournaments: dict[str, results.Results]
  analyses: dict[str, option_profiles.Analysis]
  transfers: list[transfer_tables.TransferRecords]
  notes: list[str]


def find(roots: Sequence[pathlib.Path]) -> Found:
  """Searches `roots` to any depth. A damaged folder does not stop the rest."""
  for root in roots:
    if not root.is_dir():
      raise errors.UserError(
        f"{root} is not a folder. --logdir takes runs, or folders that hold"
        " them, separated by commas."
      )
  # Names begin where the roots part, so a shared page shows no home folder.
  base = os.path.commonpath(
    [os.path.dirname(os.path.abspath(r)) for r in roots]
  )
  found = Found(runs=[], tournaments={}, analyses={}, transfers=[], notes=[])
  for path in _folders(roots):
    name = os.path.relpath(path, base)
    try:
      if (folder := folder_lib.Folder(path)).exists():
        found.runs.append(_run(name, folder))
      if (path / results.SUMMARY).is_file():
        found.tournaments[name] = results.read(path)
      if (path / option_profiles.FILE).is_file():
        found.analyses[name] = option_profiles.read(path)
      if (path / transfer_folder.CONFIG).is_file():
        stages = transfer_folder.Folder(path)
        found.transfers.append(transfer_tables.read(name, stages))
    except (errors.UserError, OSError) as error:
      found.notes.append(f"Left out: {error}")
  if not (found.runs or found.tournaments or found.analyses or found.transfers):
    raise errors.UserError(
      f"Found no run, tournament or option analysis in"
      f" {', '.join(map(str, roots))}. "
      + (found.notes[0] if found.notes else "Name another --logdir.")
    )
  return found


def _folders(roots: Sequence[pathlib.Path]) -> Iterator[pathlib.Path]:
  """Yields each folder once, however many roots or links lead to it."""
  seen = set()
  for root in roots:
    for path, children, _ in os.walk(root, followlinks=True):
      if (real := os.path.realpath(path)) in seen:
        children.clear()
        continue
      seen.add(real)
      children[:] = sorted(c for c in children if not c.startswith("."))
      yield pathlib.Path(path)


def _run(name: str, folder: folder_lib.Folder) -> RunRecords:
  members = folder.members()
  return RunRecords(
    name,
    folder.config(),
    [_records(member.metrics) for member in members],
    [_records(member.evaluation) for member in members],
  )


def _records(path: pathlib.Path) -> list[records.Record]:
  lines, last = records.read(path), -1
  for number, line in enumerate(lines, start=1):
    if not isinstance(line["steps"], int) or line["steps"] <= last:
      raise errors.UserError(
        f"{path}, line {number}: steps must be integers that rise. Delete that"
        " line."
      )
    last = line["steps"]
  return lines
