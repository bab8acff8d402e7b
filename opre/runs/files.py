"""Writes that a crash or a full disk cannot leave half done."""

import json
import os
import pathlib
from typing import Any

from opre.core import errors


def write(path: str | os.PathLike[str], content: bytes | str) -> None:
  """Replaces `path` with `content` at once, or leaves it as it was.

  A file that has that content already is not touched.
  """
  path = pathlib.Path(path)
  data = content.encode() if isinstance(content, str) else content
  partial = path.with_name(f".{path.name}.partial")
  try:
    if _holds(path, data):
      return
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
      with partial.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
      partial.replace(path)
    finally:
      partial.unlink(missing_ok=True)
  except OSError as error:
    raise cannot_write(path, error) from error


def _holds(path: pathlib.Path, data: bytes) -> bool:
  same_size = path.is_file() and path.stat().st_size == len(data)
  return same_size and path.read_bytes() == data


def json_text(value: Any) -> str:
  return json.dumps(value, indent=2, allow_nan=False) + "\n"


def write_json(path: str | os.PathLike[str], value: Any) -> None:
  write(path, json_text(value))


def cannot_write(path: pathlib.Path, error: OSError) -> errors.UserError:
  return errors.UserError(
    f"Cannot write {path}: {error.strerror}. Choose a folder that can be "
    "written and has space; what was saved before is intact."
  )
