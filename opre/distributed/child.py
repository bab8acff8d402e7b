"""The life of one node in a process of its own."""

import dataclasses
import faulthandler
import fcntl
import multiprocessing
from multiprocessing import connection
import os
import pathlib
import pickle
import signal
import time
from typing import NoReturn

from opre.core import errors
from opre.core import failures
from opre.distributed import native_log
from opre.distributed import program
from opre.distributed import supervisor

# A terminal or scheduler sends these to every process. The launcher decides.
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
DUMP_SIGNAL = signal.SIGUSR1

# An idle worker looks for work less and less often, since a large population
# would otherwise spend a tenth of a core on looking.
_SHORTEST_WAIT, _LONGEST_WAIT = 0.002, 0.1
_BEAT_SECONDS = 1.0


def main(
  job: supervisor.Job,
  environment: dict[str, str],
  launcher: connection.Connection,
) -> NoReturn:
  """Builds the node's worker and steps it until the launcher says anything."""
  for number in STOP_SIGNALS:
    signal.signal(number, signal.SIG_IGN)
  signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
  try:
    _die_with_launcher()
    os.environ.clear()  # The fork server's may be from an earlier launch.
    os.environ.update(environment)
    if job.placement.gpu is None:
      os.environ["CUDA_VISIBLE_DEVICES"] = ""
    pathlib.Path("/proc/self/comm").write_text(f"opre {job.name}")  # For `top`.
    with native_log.to(job.log):
      faulthandler.enable(2)
      faulthandler.register(DUMP_SIGNAL, 2)
      _work(job, launcher)
  except OSError as error:
    _report(job, error, launcher)
  finally:
    os._exit(0)


def _work(job: supervisor.Job, launcher: connection.Connection) -> NoReturn:
  try:
    # Addresses travel pickled, or the launcher would load TensorFlow for them.
    addresses = tuple(map(pickle.loads, job.placement.addresses))
    placement = dataclasses.replace(job.placement, addresses=addresses)
    worker = pickle.loads(job.build)(placement)
    launcher.send(("ready", pickle.dumps(getattr(worker, "address", None))))
    _step_until_told(worker, launcher)
    worker.close()
    launcher.send(("closed", None))
  except BaseException as error:
    _report(job, error, launcher)
  finally:
    os._exit(0)  # Reverb's destructors can wait for ever on a lost peer.


def _step_until_told(
  worker: program.Worker, launcher: connection.Connection
) -> None:
  reported, worked, wait, next_beat = False, False, 0.0, 0.0
  while not launcher.poll(wait):
    busy = worker.step()
    worked |= busy
    wait = 0 if busy else min(max(1.4 * wait, _SHORTEST_WAIT), _LONGEST_WAIT)
    if worker.finished and not reported:
      launcher.send(("finished", None))
      reported = True
    if time.monotonic() >= next_beat:
      launcher.send(("worked" if worked else "alive", None))
      worked, next_beat = False, time.monotonic() + _BEAT_SECONDS


def _report(
  job: supervisor.Job, error: BaseException, launcher: connection.Connection
) -> None:
  shown = failures.of_node(error, job.name, job.role == "learner")
  is_mistake = isinstance(shown, errors.UserError)
  launcher.send(("mistake" if is_mistake else "failed", str(shown)))


def _die_with_launcher() -> None:
  """Has the kernel kill this process when the launcher's end of a pipe closes.

  Unlike a thread that watches, this works while it is paused or holds the GIL.
  """
  parent = multiprocessing.parent_process()
  assert parent is not None
  fcntl.fcntl(parent.sentinel, fcntl.F_SETOWN, os.getpid())
  fcntl.fcntl(parent.sentinel, fcntl.F_SETSIG, signal.SIGKILL)
  fcntl.fcntl(parent.sentinel, fcntl.F_SETFL, os.O_ASYNC)
  if not parent.is_alive():
    os._exit(1)
