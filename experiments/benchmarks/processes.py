"""A command on pinned cores, and what all its processes use."""

import collections
from collections.abc import Callable, Iterator, Mapping, Sequence
import contextlib
import ctypes
import os
import pathlib
import signal
import subprocess
import time
from typing import Any

import psutil

from opre.core import errors

ROLES = ("learners", "actors", "evaluator", "launcher")

_PR_SET_PDEATHSIG = 1
_STOP_SECONDS = 30


class Tree(contextlib.AbstractContextManager["Tree"]):
  """A running command with its descendants. Leaving the `with` ends them all.

  Attributes:
    started: The `time.monotonic()` of its launch.
  """

  def __init__(
    self,
    command: Sequence[str],
    cores: Sequence[int],
    directory: pathlib.Path,
    variables: Mapping[str, str],
  ):
    """Starts `command` in `directory`, on `cores` alone."""
    prctl = ctypes.CDLL(None).prctl

    def confine() -> None:
      os.sched_setaffinity(0, cores)
      prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)  # It never outlives us.

    # Buffered output would reach the log after the error that ends a workload.
    ours = {"PYTHONUNBUFFERED": "1"}
    self._log = directory / "output.log"
    self.started = time.monotonic()
    with self._log.open("wb") as log:
      self._root = psutil.Popen(
        command,
        cwd=directory,
        env={**os.environ, **ours, **variables},
        stdin=subprocess.DEVNULL,
        stdout=log,
        stderr=log,
        preexec_fn=confine,
        start_new_session=True,
      )

  def __exit__(self, *_: object) -> None:
    try:
      if self._root.poll() is None:
        self._root.terminate()
        with contextlib.suppress(psutil.TimeoutExpired):
          self._root.wait(_STOP_SECONDS)
    finally:
      with contextlib.suppress(ProcessLookupError):
        os.killpg(self._root.pid, signal.SIGKILL)
      self._root.wait()

  @contextlib.contextmanager
  def paused(self) -> Iterator[None]:
    """Stops the command and the nodes of its run, so that another has a turn.

    Its own children, such as the fork server, only wait. They are not stopped,
    for then they could not end if we were killed.
    """

    def tell(number: signal.Signals) -> None:
      self._by_pid(
        lambda each: each.ppid() == self._root.pid or each.send_signal(number)
      )

    try:
      tell(signal.SIGSTOP)
      yield
    finally:
      tell(signal.SIGCONT)

  @property
  def exit_code(self) -> int | None:
    return self._root.poll()

  def finish(self, what: str) -> float:
    """Waits for the end, and returns its CPU seconds. `what` opens an error."""
    before = sum(os.times()[2:4])
    if self._root.wait():
      raise self.failure(what)
    return sum(os.times()[2:4]) - before

  def failure(self, what: str) -> errors.RunError:
    """Returns an error that ends with the last line that it printed."""
    lines = self._log.read_text(errors="replace").strip().splitlines()
    return errors.RunError(f"{what}: {lines[-1]}" if lines else what)

  def cpu_seconds(self) -> dict[int, float]:
    """Returns user and system time by pid, with that of children that ended."""
    return self._by_pid(lambda process: sum(process.cpu_times()[:4]))

  def pss_bytes(self) -> int:
    """Returns their memory, in which a shared page counts once."""
    return sum(self._by_pid(lambda each: each.memory_full_info().pss).values())

  def roles(self) -> dict[int, str]:
    """Tells the processes of a training run apart, by pid.

    Nodes are children of the fork server, which counts with the launcher. A
    learner listens, for Reverb runs in it; an actor only connects; and the
    evaluator does neither.
    """
    nodes = {k: role for k, role in self._by_pid(self._role).items() if role}
    return collections.defaultdict(lambda: "launcher", nodes)

  def _role(self, process: psutil.Process) -> str | None:
    if self._root.pid in (process.pid, process.ppid()):
      return None
    states = {each.status for each in process.net_connections("tcp")}
    if psutil.CONN_LISTEN in states:
      return "learners"
    return "actors" if states else "evaluator"

  def _by_pid(self, ask: Callable[[psutil.Process], Any]) -> dict[int, Any]:
    """Leaves out the processes that have ended."""
    found = {}
    with contextlib.suppress(psutil.NoSuchProcess):
      for process in [self._root, *self._root.children(recursive=True)]:
        with contextlib.suppress(psutil.NoSuchProcess):
          found[process.pid] = ask(process)
    return found
