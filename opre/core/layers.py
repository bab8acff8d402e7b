"""Settings in layers: a preset, then a TOML file, then what the caller gave."""

from collections.abc import Collection, Iterator
import contextlib
import os
import tomllib
from typing import Any, NamedTuple, TypeVar

from opre.core import errors
from opre.core import settings

Path = str | os.PathLike[str]

_MAX_FILE_BYTES = 1_000_000
_T = TypeVar("_T")


class Layers(NamedTuple):
  """What a user asked for, each part as `settings.updated` takes it.

  Attributes:
    file: The TOML file, if there is one.
    in_file: Its content.
    given: Flags or arguments, and then `--set` or `settings`.
  """

  file: Path | None
  in_file: dict[str, Any]
  given: dict[str, Any]

  def preset(self, known: Collection[str]) -> str:
    name = str((self.in_file | self.given).get("preset", "laptop"))
    if name not in known:
      with contextlib.nullcontext() if "preset" in self.given else self.blame():
        raise errors.unknown("preset", name, known)
    return name

  def over(self, start: _T) -> _T:
    with self.blame():
      start = settings.updated(start, self.in_file)
    return settings.updated(start, self.given)

  @contextlib.contextmanager
  def blame(self) -> Iterator[None]:
    """Names the file in a `UserError`."""
    try:
      yield
    except errors.UserError as error:
      raise errors.UserError(f"{self.file}: {error}") from None


def read(file: Path | None) -> dict[str, Any]:
  """Returns the content of a TOML file, or nothing for no file."""
  if not file:
    return {}
  path = os.path.expanduser(file)
  try:
    with open(path, encoding="utf-8-sig") as opened:
      text = opened.read(_MAX_FILE_BYTES + 1)
    if len(text) > _MAX_FILE_BYTES:
      raise errors.UserError("it is past the 1 MB limit")
    return tomllib.loads(text)
  except UnicodeDecodeError:
    raise errors.UserError(f"{path} is not UTF-8. Save it as UTF-8.") from None
  except (OSError, ValueError, RecursionError) as error:
    reason = getattr(error, "strerror", error)
    raise errors.UserError(f"Cannot read {path} as TOML: {reason}.") from None
