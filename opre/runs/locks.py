"""Locks on folders. One whose holder has died is free."""

from collections.abc import Iterator
import contextlib
import pathlib

import filelock

from opre.core import errors
from opre.runs import files


@contextlib.contextmanager
def locked(path: pathlib.Path, wait: bool = False) -> Iterator[bool]:
  """Yields whether the lock in the file `path` was got."""
  lock = filelock.FileLock(path, blocking=wait)
  try:
    path.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.suppress(filelock.Timeout):
      lock.acquire()
  except OSError as error:
    raise files.cannot_write(path.parent, error) from error
  try:
    yield lock.is_locked
  finally:
    lock.release()


@contextlib.contextmanager
def claim(
  path: pathlib.Path, holder: str = "run", flag: str = "--logdir"
) -> Iterator[None]:
  """Holds the folder of the lock file `path`, or refuses one that is in use."""
  with locked(path) as is_ours:
    if not is_ours:
      raise errors.UserError(
        f"Another {holder} is using {path.parent}. Stop it, or choose another "
        f"{flag}."
      )
    yield
