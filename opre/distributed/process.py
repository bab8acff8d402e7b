"""A node's process, as its parent on the same machine sees it."""

import contextlib
import os
import signal
import time
from typing import Any

import psutil

from opre.distributed import child
from opre.distributed import fork_server
from opre.distributed import spawning
from opre.distributed import supervisor

# A silent process is slow, and not stuck, if it uses this much CPU between two
# looks, or waits for a core or a disk. Reverb's idle threads use far less.
_SLOW_CPU_SECONDS = 0.05
_LOOK_SECONDS = 4.0
_WAITING = (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
_FORK_SERVERS = 3  # That may die in their imports before one node gives up.
_FORK_SERVER_GONE = 255  # The exit code that multiprocessing gives then.


class Process:
  """A `supervisor.Handle`."""

  is_reachable = True

  def __init__(self, job: supervisor.Job):
    self._job = job
    self._is_warm = fork_server.warm_up(job.preload)
    self._servers_left = _FORK_SERVERS - 1
    self._pipe, self._their_end = fork_server.CONTEXT.Pipe()
    self._child: Any = None
    self._process: psutil.Process | None = None
    self._looked = time.monotonic()
    self._cpu_seconds = 0.0

  def receive(self, seconds: float = 0.0) -> list[supervisor.Message]:
    """Waits up to `seconds` for the first message."""
    messages: list[supervisor.Message] = []
    try:
      if self._child is None:
        if self._is_warm.wait(seconds) and not self._warms_again():
          self._start()
        return [("alive", None)]
      while self._pipe.poll(0 if messages else seconds):
        messages.append(self._pipe.recv())
    except (EOFError, OSError, psutil.Error) as error:
      messages.append(self._ending(error))
    if messages:
      self._looked = time.monotonic()
    elif time.monotonic() - self._looked > _LOOK_SECONDS:
      self._looked = time.monotonic()
      with contextlib.suppress(psutil.Error):
        messages += [("alive", None)] if self._is_computing() else []
    return messages

  def stop(self) -> None:
    with contextlib.suppress(OSError):
      self._pipe.send("stop")

  def kill(self, log_stack: bool = False) -> None:
    """Ends it, and any process that a game of the user's started."""
    self._pipe.close()
    self._their_end.close()
    if self._process is None:
      return
    with contextlib.suppress(psutil.Error):
      if log_stack:
        self._process.send_signal(child.DUMP_SIGNAL)
        time.sleep(0.5)
      for process in [self._process, *self._process.children(recursive=True)]:
        with contextlib.suppress(psutil.Error):
          process.kill()
    self._child.join(5)

  def _warms_again(self) -> bool:
    """Replaces a dead fork server. multiprocessing's own would block Ctrl-C."""
    if self._servers_left:
      self._is_warm = fork_server.warm_up(self._job.preload)
      self._servers_left -= not self._is_warm.is_set()
    return not self._is_warm.is_set()

  def _start(self) -> None:
    started = fork_server.CONTEXT.Process(
      target=child.main,
      args=(self._job, dict(os.environ), self._their_end),
      name=self._job.name,
    )
    spawning.start(started)
    self._child = started
    self._their_end.close()
    self._process = psutil.Process(started.pid)

  def _is_computing(self) -> bool:
    assert self._process is not None
    family = [self._process, *self._process.children(recursive=True)]
    used = sum(sum(process.cpu_times()[:4]) for process in family)
    before, self._cpu_seconds = self._cpu_seconds, used
    if abs(used - before) >= _SLOW_CPU_SECONDS:
      return True
    return self._process.status() in _WAITING

  def _ending(self, error: Exception) -> supervisor.Message:
    failed, log = f"{self._job.name} failed:", self._job.log
    if self._child is None:
      return "failed", (
        f"{failed} its process could not start ({error!r}). Check that "
        "`python -c 'import tensorflow, reverb'` works."
      )
    self._child.join(5)
    code = self._child.exitcode
    if code in (-signal.SIGKILL, _FORK_SERVER_GONE):
      return "lost", f"{failed} it was killed, perhaps for lack of memory."
    how = signal.strsignal(-code) if code and code < 0 else f"exit code {code}"
    return "failed", f"{failed} its process ended ({how}). See {log}."
