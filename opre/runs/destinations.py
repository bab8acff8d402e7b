"""The one rule for writing where a user says.

An output replaces only an earlier output of its own kind, and never a file of a
run. A run writes its own files with `files.write`.
"""

from collections.abc import Callable, Iterable
import json
import os
import pathlib
import tempfile
from typing import NamedTuple

from opre.core import errors
from opre.runs import files


class Kind(NamedTuple):
  """A kind of output.

  Attributes:
    name: For messages, such as `score`.
    recognises: Whether a file is one, by its content. To raise is to say no.
  """

  name: str
  recognises: Callable[[pathlib.Path], bool]


def json_kind(name: str, *keys: str) -> Kind:
  """Returns the kind of the JSON objects that have all of `keys`."""
  return Kind(
    name, lambda path: json.loads(path.read_bytes()).keys() >= {*keys}
  )


# The file that marks a run's folder, and the entries that are the run's own.
_RUNS = (
  (
    "config.json",
    json_kind("run", "format_version", "starts"),
    "members scores inputs.json native.log .lock",
  ),
  (
    "transfer.json",
    json_kind("transfer run", "format_version"),
    "joint experts longer select router test inputs.json native.log",
  ),
  ("job.json", json_kind("finished job", "commands"), "score.json"),
)


def check(
  path: str | os.PathLike[str], kind: Kind, beside: Iterable[str] = ()
) -> pathlib.Path:
  """Refuses a destination now, and not after the work.

  Args:
    path: Where an output of `kind` will go. It may begin with `~`.
    kind: What will be written.
    beside: The names of the output's other files, in the same folder, whose
      content cannot tell whose they are. They are replaced only if `path` is.

  Returns:
    `path`, expanded.

  Raises:
    UserError: A file is a run's or of another kind, or cannot be written.
  """
  path = pathlib.Path(os.path.expanduser(path))
  is_earlier = _is_a(kind, path)
  for each in (path, *(path.parent / name for name in beside)):
    check_outside_runs(each)
    if os.path.isdir(each):
      raise errors.UserError(f"{each} is a folder. Name a file.")
    if not is_earlier and os.path.exists(each) and not _is_empty(each):
      raise errors.UserError(
        f"The output would replace {each}, which is not from an earlier "
        f"{kind.name}. Move that file, or choose another output."
      )
  try:
    nearest = next(p for p in path.absolute().parents if os.path.lexists(p))
    tempfile.TemporaryFile(dir=nearest).close()
  except OSError as error:
    raise files.cannot_write(path, error) from error
  return path


def write(
  path: str | os.PathLike[str], kind: Kind, content: bytes | str
) -> None:
  files.write(check(path, kind), content)


def check_outside_runs(path: pathlib.Path) -> None:
  """Refuses a file or folder that a run keeps, or will keep, for itself."""
  entry = pathlib.Path(os.path.realpath(path.parent), path.name)
  for place in {entry, pathlib.Path(os.path.realpath(path))}:
    for folder in place.parents:
      top = place.relative_to(folder).parts[0]
      for marker, kind, own in _RUNS:
        if top in (marker, *own.split()) and _is_a(kind, folder / marker):
          raise errors.UserError(
            f"{path} belongs to the {kind.name} in {folder}. Choose another "
            "place to write."
          )


def _is_a(kind: Kind, path: pathlib.Path) -> bool:
  try:
    return path.is_file() and kind.recognises(path)
  except Exception:  # Readers raise many kinds at a file that is not theirs.
    return False


def _is_empty(path: pathlib.Path) -> bool:
  """Such a file, as `mktemp` makes, has nothing to lose."""
  return path.is_file() and not path.stat().st_size
