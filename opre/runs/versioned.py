"""JSON files that carry a `format_version`, and how a bad one is reported."""

from collections.abc import Callable, Iterator
import contextlib
import json
import os
import pathlib
from typing import Any, TypeVar

from opre.core import errors
from opre.core import settings
from opre.runs import files

_T = TypeVar("_T")


def text(version: int, value: Any) -> str:
  """Returns the file for a frozen dataclass, or for a dict of JSON values."""
  values = value if isinstance(value, dict) else settings.to_json(value)
  return files.json_text({"format_version": version, **values})


def write(path: str | os.PathLike[str], version: int, value: Any) -> None:
  files.write(path, text(version, value))


def read(
  path: pathlib.Path, version: int, build: Callable[..., _T], damaged: str
) -> _T:
  """Reads what `write` wrote.

  Args:
    path: The file.
    version: The newest format that `build` knows.
    build: Called with each entry but the version as a keyword argument.
    damaged: As for `reading`.

  Raises:
    UserError: The file cannot be read, is newer, or does not suit `build`.
  """
  with reading(path, damaged):
    values = json.loads(path.read_bytes())
    check(path, values.pop("format_version"), version)
    return build(**values)


@contextlib.contextmanager
def reading(path: pathlib.Path, damaged: str) -> Iterator[None]:
  """Blames the file for what goes wrong as its content is interpreted.

  Args:
    path: The file.
    damaged: What follows the path in the message: "is damaged. Delete it."
  """
  try:
    yield
  except errors.UserError:
    raise
  except OSError as error:
    raise errors.UserError(f"Cannot read {path}: {error.strerror}.") from None
  except (AttributeError, LookupError, TypeError, ValueError) as error:
    raise errors.UserError(f"{path} {damaged}") from error


def check(path: str | os.PathLike[str], found: int, known: int) -> None:
  if found > known:
    raise errors.UserError(
      f"{path} has format version {found}, and this opre reads up to {known}. "
      "Upgrade opre."
    )
