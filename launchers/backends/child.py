"""The life of one node in a process of its own.

It tells the launcher ("ready", address), then ("finished", None), and last of
all ("closed", None), ("mistake", message) or ("failed", traceback). Anything
from the launcher means stop.
"""

import multiprocessing
from multiprocessing import connection
import os
import pathlib
import signal
import threading
import traceback
from typing import NoReturn

from opre.core import errors
from opre.launchers.backends import native_log
from opre.launchers.backends import program

_SHORTEST_WAIT, _LONGEST_WAIT = 0.002, 0.02


def main(
  node: program.Node,
  placement: program.Placement,
  log: pathlib.Path,
  launcher: connection.Connection,
) -> NoReturn:
  """Builds the node's worker and steps it until told to stop."""
  # A terminal or scheduler signals the whole group; the launcher then decides.
  signal.signal(signal.SIGINT, signal.SIG_IGN)
  signal.signal(signal.SIGTERM, signal.SIG_IGN)
  threading.Thread(target=_exit_with_launcher, daemon=True).start()
  with native_log.to(log):
    try:
      _work(node.build(placement), launcher)
      launcher.send(("closed", None))
    except errors.UserError as error:
      launcher.send(("mistake", str(error)))
    except errors.RunError as error:
      launcher.send(("failed", str(error)))
    except BaseException:
      launcher.send(("failed", traceback.format_exc()))
    finally:
      os._exit(0)  # Reverb's destructors can wait for ever on a lost peer.


def _work(worker: program.Worker, launcher: connection.Connection) -> None:
  launcher.send(("ready", getattr(worker, "address", None)))
  reported, wait = False, 0.0
  while not launcher.poll(wait):
    busy = worker.step()
    wait = 0 if busy else min(max(2 * wait, _SHORTEST_WAIT), _LONGEST_WAIT)
    if worker.finished and not reported:
      launcher.send(("finished", None))
      reported = True
  worker.close()


def _exit_with_launcher() -> None:
  parent = multiprocessing.parent_process()
  assert parent is not None
  parent.join()
  os._exit(1)
