"""Environment variables that hold only while other processes are started."""

from collections.abc import Iterator, Mapping
import contextlib
import os


@contextlib.contextmanager
def changed(variables: Mapping[str, str]) -> Iterator[None]:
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
