"""Times a running workload from outside, in the same way for us and the peers.

A workload appends its `steps` and `updates` to files, one for each learner.
Trainers alternate between acting and learning, so a window opens and closes at
the same point of that cycle. It holds every process's user and system time.
"""

from collections.abc import Callable, Generator, Sequence
import json
import pathlib
import statistics
import time
from typing import Any, NamedTuple

import psutil

from opre.experiments.benchmarks import processes

Figures = dict[str, Any]  # Numbers, but for the name of a `device`.
Turns = Generator[Figures, None, None]

_POLL_SECONDS = 0.01
_PATIENCE_SECONDS = 600


class Reading(NamedTuple):
  """The totals at one moment."""

  seconds: float
  steps: int
  lines: int
  cpu_seconds: dict[int, float]
  machine_cpu_seconds: float


class Meter:
  """Follows the files of one launch.

  Attributes:
    tree: Its processes.
    lines: Every line so far, in the order of arrival.
  """

  def __init__(
    self, tree: processes.Tree, paths: Sequence[pathlib.Path], cycle: int = 1
  ):
    """`cycle` is the updates of all learners that one round of acting feeds."""
    self.tree = tree
    self.lines: list[Figures] = []
    self._cycle = cycle
    self._offsets = dict.fromkeys(paths, 0)
    self._last: dict[pathlib.Path, Figures] = {}

  def wait(self, condition: Callable[[], object]) -> None:
    """Raises `RunError` if the workload ends or stalls before that is true."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
      code, known = self.tree.exit_code, len(self.lines)
      self._follow()
      if condition():
        return
      if code is not None:
        raise self.tree.failure(f"it ended with code {code}")
      if len(self.lines) > known:
        deadline = time.monotonic() + _PATIENCE_SECONDS
      elif time.monotonic() > deadline:
        raise self.tree.failure(f"no progress in {_PATIENCE_SECONDS} s")
      time.sleep(_POLL_SECONDS)

  def start_up(self) -> Figures:
    """Waits until every learner has made its first update."""
    self.wait(lambda: len(self._last) == len(self._offsets))
    return {
      "start_up_seconds": time.monotonic() - self.tree.started,
      "start_up_cpu_seconds": sum(self.tree.cpu_seconds().values()),
    }

  def total(self, name: str) -> int:
    return int(sum(line[name] for line in self._last.values()))

  def warm_up(self, cycles: int) -> None:
    """Waits so that the next `read` comes after this many more cycles."""
    goal = self.total("updates") // self._cycle + cycles - 1
    self.wait(lambda: self.total("updates") // self._cycle >= goal)

  def read(self, not_before: float = 0.0, steps: float = 0) -> Reading:
    """Waits for a cycle's end, after that `time.monotonic()` and `steps`."""
    self.wait(
      lambda: time.monotonic() >= not_before and self.total("steps") >= steps
    )
    cycles = self.total("updates") // self._cycle
    self.wait(lambda: self.total("updates") // self._cycle > cycles)
    return Reading(
      time.monotonic(),
      self.total("steps"),
      len(self.lines),
      self.tree.cpu_seconds(),
      _machine_cpu_seconds(),
    )

  def between(self, start: Reading, end: Reading) -> Figures:
    """Returns the figures of a window, with the memory in use at present."""
    seconds, steps = end.seconds - start.seconds, end.steps - start.steps
    cpu = sum(end.cpu_seconds.values()) - sum(start.cpu_seconds.values())
    if cpu <= 0:
      raise self.tree.failure("the window was too short; raise --seconds")
    machine = end.machine_cpu_seconds - start.machine_cpu_seconds
    figures = {
      "steps": steps,
      "seconds": seconds,
      "cpu_seconds": cpu,
      "steps_per_cpu_second": steps / cpu,
      "steps_per_second": steps / seconds,
      "other_cores": max(0.0, machine - cpu) / seconds,
      "memory_gb": self.tree.pss_bytes() / 1e9,
    }
    lines = self.lines[start.lines : end.lines]
    if "device" in lines[0]:
      figures["device"] = lines[0]["device"]
    if "policy_lag" in lines[0]:
      figures["policy_lag"] = max(line["policy_lag"] for line in lines)
      figures["acting_share"] = statistics.mean(
        line["acting_share"] for line in lines
      )
      roles = self.tree.roles()
      for role in processes.ROLES:
        figures[f"cpu_share_{role}"] = sum(
          (now - start.cpu_seconds.get(pid, 0)) / cpu
          for pid, now in end.cpu_seconds.items()
          if roles[pid] == role
        )
    return figures

  def windows(self, count: int, seconds: float) -> list[Figures]:
    """Measures windows that follow each other, each at least this long."""
    start, found = self.read(), []
    for _ in range(count):
      end = self.read(start.seconds + seconds)
      found.append(self.between(start, end))
      start = end
    return found

  def turns(
    self, seconds: float = 0.0, steps: float = 0, *, first: Figures
  ) -> Turns:
    """Yields windows at least this long, and pauses the launch in between.

    The first window also carries the figures of `first`.
    """
    start = self.read()
    while True:
      end = self.read(start.seconds + seconds, start.steps + steps)
      with self.tree.paused():
        yield first | self.between(start, end)
      first = {}
      start = end._replace(
        seconds=time.monotonic(), machine_cpu_seconds=_machine_cpu_seconds()
      )

  def _follow(self) -> None:
    for path, offset in self._offsets.items():
      if not path.exists() or path.stat().st_size == offset:
        continue
      with path.open("rb") as file:
        file.seek(offset)
        *lines, _ = file.read().split(b"\n")
      for line in lines:
        self._offsets[path] += len(line) + 1
        self._last[path] = json.loads(line)
        self.lines.append(self._last[path])


def _machine_cpu_seconds() -> float:
  times = psutil.cpu_times()
  return times.user + times.nice + times.system + times.steal
