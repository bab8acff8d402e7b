"""Starts processes that inherit only what they are meant to."""

from collections.abc import Iterator, Mapping
import contextlib
from multiprocessing import process
import os
import sys
import threading
import types

_STARTING = threading.Lock()


def start(child: process.BaseProcess) -> None:
  """Starts `child` without running the caller's script again in it.

  So a script needs no `__main__` guard, and can send nothing that it defines.
  """
  with _STARTING:
    main = sys.modules["__main__"]
    sys.modules["__main__"] = types.ModuleType("__main__")
    try:
      child.start()
    finally:
      sys.modules["__main__"] = main


@contextlib.contextmanager
def environment(variables: Mapping[str, str]) -> Iterator[None]:
  """Sets environment variables only while other processes are started."""
  before = {name: os.environ.get(name) for name in variables}
  os.environ.update(variables)
  try:
    yield
  finally:
    for name, value in before.items():
      if value is None:
        os.environ.pop(name, None)
      else:
        os.environ[name] = value
