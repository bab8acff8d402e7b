"""One process that has imported TensorFlow, from which every node is forked.

Nodes then share that memory and start at once. The server outlives a launch, so
the next launch from this process finds it warm.
"""

import atexit
import contextlib
import multiprocessing
from multiprocessing import forkserver
from multiprocessing import resource_tracker
import os
import signal
import sys
import threading

import psutil

from opre.distributed import child
from opre.distributed import spawning

CONTEXT = multiprocessing.get_context("forkserver")


class _Server:
  """Starts without waiting, so that Ctrl-C is heard during the imports."""

  def __init__(self, preload: tuple[str, ...]):
    self.preload = preload
    self.is_warm = threading.Event()
    CONTEXT.set_forkserver_preload([child.__name__, *preload])
    resource_tracker.ensure_running()  # First, because it unblocks signals.
    # Importing TensorFlow sets 1, which is then not the user's choice.
    level = os.environ.get("TF_CPP_MIN_LOG_LEVEL", "1")
    variables = {
      "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
      "OPENBLAS_NUM_THREADS": "1",
      # Every update frees and retakes the same large arrays. glibc then keeps
      # them, and the kernel does not clear those pages again each time.
      "MALLOC_MMAP_THRESHOLD_": str(2**25),
      "MALLOC_TRIM_THRESHOLD_": str(2**28),
      "TF_CPP_MIN_LOG_LEVEL": "3" if level == "1" else level,
    }
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, child.STOP_SIGNALS)
    try:  # The server inherits both, and so never hears those signals.
      with spawning.environment(variables):
        forkserver.ensure_running()
    finally:
      signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    state = vars(forkserver._forkserver)
    self._process = psutil.Process(state["_forkserver_pid"])
    atexit.register(self.kill)
    threading.Thread(target=self._await_imports, daemon=True).start()

  @property
  def has_died(self) -> bool:
    process = self._process
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE

  def kill(self) -> None:
    with contextlib.suppress(psutil.Error, ChildProcessError):
      self._process.kill()
      # multiprocessing must be the one to collect it.
      os.waitid(os.P_PID, self._process.pid, os.WEXITED | os.WNOWAIT)

  def _await_imports(self) -> None:
    try:
      with contextlib.suppress(EOFError, OSError):  # A node will report it.
        status, work = forkserver.connect_to_new_process([])
        with open(status, "rb"), open(work, "wb"):  # A fork, given no work.
          os.kill(forkserver.read_signed(status), signal.SIGKILL)
    finally:
      self.is_warm.set()


_running: list[_Server] = []


def warm_up(preload: tuple[str, ...]) -> threading.Event:
  """Returns an event that is set once a fork will not have to wait."""
  if _running and (_running[0].has_died or _running[0].preload != preload):
    _running.pop().kill()
  if not _running:
    _running.append(_Server(preload))
  return _running[0].is_warm
