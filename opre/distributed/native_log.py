"""Keeps what TensorFlow, Reverb and gRPC print off the user's terminal."""

from collections.abc import Iterator
import contextlib
import os
import pathlib
import sys
import threading
import traceback

_MAX_BYTES, _KEPT_BYTES = 1_000_000, 100_000


@contextlib.contextmanager
def to(path: pathlib.Path) -> Iterator[None]:
  """Sends descriptor 2, and the tracebacks of libraries' threads, to `path`.

  Python's `sys.stderr` goes where it went.
  """
  sys.stderr.flush()
  with (
    # As on `sys.stderr`, a letter that a Windows code page lacks is no error.
    open(os.dup(2), "w", buffering=1, errors="backslashreplace") as original,
    path.open("ab") as log,
  ):
    stream = original if sys.stderr is sys.__stderr__ else sys.stderr
    hook, threading.excepthook = threading.excepthook, _log_thread_error
    os.dup2(log.fileno(), 2)
    try:
      with contextlib.redirect_stderr(stream):
        yield
    finally:
      os.dup2(original.fileno(), 2)
      threading.excepthook = hook


def trim(path: pathlib.Path) -> None:
  """Cuts a long log back to its end, in place, while others append to it."""
  with contextlib.suppress(OSError), path.open("r+b") as log:
    if log.seek(0, os.SEEK_END) > _MAX_BYTES:
      log.seek(-_KEPT_BYTES, os.SEEK_END)
      kept = log.read().partition(b"\n")[2]
      log.seek(0)
      log.write(kept)
      log.truncate()


def _log_thread_error(thread: threading.ExceptHookArgs) -> None:
  lines = traceback.format_exception(thread.exc_value)
  with contextlib.suppress(OSError):  # The error may be that the disk is full.
    os.write(2, "".join(lines).encode(errors="replace"))
