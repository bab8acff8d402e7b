"""Files of JSON lines whose `steps` rise strictly: metrics and scores."""

from collections.abc import Mapping
import json
import operator
import os
import pathlib
from typing import Any

from opre.core import errors
from opre.runs import files

Record = dict[str, Any]

_TAIL_BYTES = 1 << 20  # More than two lines.


def append(path: pathlib.Path, record: Mapping[str, Any]) -> None:
  try:
    with path.open("a") as file:
      file.write(json.dumps(record, allow_nan=False) + "\n")
  except OSError as error:
    raise files.cannot_write(path, error) from error


def read(path: pathlib.Path) -> list[Record]:
  """Returns every whole line, so it is safe on a file being written."""
  if not path.exists():
    return []
  lines = path.read_bytes().split(b"\n")[:-1]
  return [_parse(path, line) for line in lines if line.strip()]


def last(path: pathlib.Path) -> Record | None:
  """Returns the last whole line, without reading the rest."""
  if not path.exists():
    return None
  with path.open("rb") as file:
    file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
    whole = file.read().rpartition(b"\n")[0].rstrip()
  return _parse(path, whole.rpartition(b"\n")[2]) if whole else None


def cut(path: pathlib.Path, steps: int) -> None:
  """Drops the lines past `steps`, and one that a crash left unfinished."""
  kept = [record for record in read(path) if record["steps"] <= steps]
  files.write(path, "".join(json.dumps(record) + "\n" for record in kept))


def _parse(path: pathlib.Path, line: bytes) -> Record:
  try:
    record = json.loads(line)
    operator.index(record["steps"])
  except (ValueError, TypeError, KeyError):
    raise errors.UserError(
      f"{path} has a damaged line, {line[:40]!r}. Delete that line."
    ) from None
  return record
