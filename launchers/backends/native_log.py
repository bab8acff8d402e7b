"""Keeps what TensorFlow, Reverb and gRPC print off the user's terminal."""

from collections.abc import Iterator
import contextlib
import os
import pathlib
import sys


@contextlib.contextmanager
def to(path: pathlib.Path) -> Iterator[None]:
  """Sends descriptor 2 to `path`. Python's `sys.stderr` goes where it went."""
  sys.stderr.flush()
  with open(os.dup(2), "w", buffering=1) as original, path.open("ab") as log:
    stream = original if sys.stderr is sys.__stderr__ else sys.stderr
    os.dup2(log.fileno(), 2)
    try:
      with contextlib.redirect_stderr(stream):
        yield
    finally:
      os.dup2(original.fileno(), 2)
