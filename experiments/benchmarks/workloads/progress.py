"""Starts a workload's `main`, which says through this how far it has come."""

from collections.abc import Callable
import importlib
import json
import sys
import time
from typing import NoReturn

_LINE_SECONDS = 0.02


class Progress:
  """Appends lines in the form of a member's `metrics.jsonl`.

  Attributes:
    labels: Text that every line carries.
  """

  def __init__(self, path: str):
    self._path = path
    self.labels: dict[str, str] = {}
    self._steps = self._updates = 0

  def write(self, **record: float) -> None:
    with open(self._path, "a") as file:
      file.write(json.dumps(record | self.labels) + "\n")

  def update(self, steps: int) -> None:
    """Counts one update, in which this many steps were done."""
    self._steps += steps
    self._updates += 1
    self.write(steps=self._steps, updates=self._updates)

  def repeat(self, work: Callable[[], int]) -> NoReturn:
    """Calls `work`, which returns the steps it did, until the process ends."""
    while True:
      steps, due = 0, time.monotonic() + _LINE_SECONDS
      while time.monotonic() < due:
        steps += work()
      self.update(steps)


if __name__ == "__main__":
  module, path, arguments = sys.argv[1:]
  importlib.import_module(module).main(Progress(path), **json.loads(arguments))
