"""Progress on standard error: a bar on a terminal, and plain lines in a log."""

from collections.abc import Callable, Iterator
import contextlib
import datetime
import math
import sys
import time

from rich import console
from rich import progress

from opre.core import narration

_SECONDS_BETWEEN_LINES = 10


@contextlib.contextmanager
def show(
  label: str, total: int, quiet: bool = False
) -> Iterator[Callable[[int], None]]:
  """Yields a function to call with each amount of work that is finished.

  Nothing is shown unless narration is on.
  """
  if quiet or not narration.is_on():
    yield lambda amount: None
    return
  if not sys.stderr.isatty():
    yield _Lines(label, total).advance
    return
  with progress.Progress(
    *progress.Progress.get_default_columns(),
    progress.MofNCompleteColumn(),
    console=console.Console(stderr=True),
    speed_estimate_period=math.inf,  # Work arrives in lumps.
    transient=True,
  ) as bar:
    task = bar.add_task(label, total=total)
    yield lambda amount: bar.advance(task, amount)


class _Lines:
  def __init__(self, label: str, total: int):
    self._label, self._total, self._done = label, total, 0
    self._began = self._printed = time.monotonic()

  def advance(self, amount: int) -> None:
    self._done += amount
    now = time.monotonic()
    if self._done and now - self._printed >= _SECONDS_BETWEEN_LINES:
      self._printed = now
      left = (now - self._began) * (self._total / self._done - 1)
      print(
        f"{self._label}: {self._done:,} of {self._total:,},"
        f" {datetime.timedelta(seconds=round(left))} left",
        file=sys.stderr,
      )
