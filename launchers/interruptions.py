"""Ctrl-C and a closed pipe, which can meet a command at any moment."""

from collections.abc import Iterator
import contextlib
import io
import os
import signal
import stat
import sys
import threading
from typing import Any, NoReturn

MESSAGE, STATUS = "Interrupted.", 130

# A compiled module that is interrupted as it loads reports an ImportError.
heard_ctrl_c = threading.Event()


def exit_on_ctrl_c() -> None:
  """Covers the first imports, during which there is nothing to save."""
  if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
    signal.signal(signal.SIGINT, _exit)


def raise_on_ctrl_c() -> None:
  """Ends `exit_on_ctrl_c`, if it was called."""
  if signal.getsignal(signal.SIGINT) is _exit:
    signal.signal(signal.SIGINT, _raise)


def _exit(*_: Any) -> NoReturn:
  os.write(2, f"{MESSAGE}\n".encode())
  os._exit(STATUS)


def _raise(*_: Any) -> NoReturn:
  heard_ctrl_c.set()
  raise KeyboardInterrupt


class _Pipe(io.FileIO):
  """Drops what is written once nobody reads, as do processes started later."""

  def write(self, data: Any, /) -> int:
    try:
      return super().write(data)
    except BrokenPipeError:
      with open(os.devnull, "wb") as null:
        os.dup2(null.fileno(), self.fileno())
      return len(data)


def outlive_readers() -> None:
  """Lets a command finish, and write its files, after `head` has left."""
  for name in ("stdout", "stderr"):
    stream = getattr(sys, name)
    is_the_processes = stream and stream is getattr(sys, f"__{name}__")
    if is_the_processes and stat.S_ISFIFO(os.fstat(stream.fileno()).st_mode):
      pipe = io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
      text = io.TextIOWrapper(
        pipe, stream.encoding, stream.errors, line_buffering=True
      )
      setattr(sys, name, text)


@contextlib.contextmanager
def term_as_ctrl_c() -> Iterator[None]:
  """Lets a command end the processes that it started, when it is ended."""
  before = signal.signal(signal.SIGTERM, signal.default_int_handler)
  try:
    yield
  finally:
    signal.signal(signal.SIGTERM, before)
