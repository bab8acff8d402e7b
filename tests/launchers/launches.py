"""Starts commands as users do, and finds their processes and no others."""

import contextlib
import itertools
import os
import pathlib
import signal
import subprocess
import sys
import tempfile
import time
import uuid

import numpy as np
import psutil

from opre.experiments.training import run_settings
from opre.launchers import command
from opre.launchers import run_flags
from opre.runs import checkpoints
from opre.runs import records

ROOT = pathlib.Path(__file__).parents[2]
# Guards against a hang, and is long enough for a very busy machine.
TIMEOUT = 1200
_MARKER = "TEST_LAUNCH_MARKER"

# A run that goes on until it is stopped, and saves many times a second.
ENDLESS = (
  "--preset=smoke",
  "--num_steps=1e12",
  "--set=evaluation.episodes=0",
  "--set=saving.snapshot_steps=1e9",
  "--set=saving.checkpoint_seconds=0.2",
  "--set=saving.metrics_seconds=0.1",
)


def settings(*arguments):
  """Returns the run that these flags of `population` ask for."""
  named = command.parse("population", run_flags.RUN, arguments)
  file, changes = named.pop("config", None), named.pop("settings", None)
  return run_settings.load(run_settings.asked(file, named, changes))


def temporary_folder(test):
  return pathlib.Path(test.enter_context(tempfile.TemporaryDirectory()))


@contextlib.contextmanager
def hidden(package):
  """Makes a package look as if it were not installed."""
  present = sys.modules.get(package)
  sys.modules[package] = None
  try:
    yield
  finally:
    del sys.modules[package]
    if present:
      sys.modules[package] = present


def wait_until(condition, what, seconds=TIMEOUT):
  deadline = time.monotonic() + seconds
  while not (result := condition()):
    if time.monotonic() > deadline:
      raise AssertionError(f"Gave up waiting for {what}.")
    time.sleep(0.4)
  return result


def saved_steps(folder, size):
  """Returns the steps in each member's checkpoint."""
  steps = [0] * size
  for index in range(size):
    path = folder.member(index).checkpoint
    with contextlib.suppress(FileNotFoundError), np.load(path) as arrays:
      steps[index] = int(arrays["steps"])
  return steps


def check_metrics(test, folder):
  for member in folder.members():
    lines = records.read(member.metrics)
    test.assertNotEmpty(lines)
    for before, after in itertools.pairwise(lines):
      test.assertLess(before["steps"], after["steps"])
      test.assertLess(before["updates"], after["updates"])
    # The optimiser has gone on with the counts, and has not begun again.
    state = checkpoints.load(member)
    test.assertEqual(state["adam/step"], state["updates"])


def let_children_hear_signals():
  """Undoes `nohup` and a shell's `&` for the commands that tests start.

  A child inherits an ignored signal, but not a handler that does nothing.
  """
  for number in (signal.SIGINT, signal.SIGHUP):
    if signal.getsignal(number) == signal.SIG_IGN:
      signal.signal(number, lambda *_: None)


class Launch:
  """A command in a process group of its own, which ends with the test."""

  def __init__(
    self,
    test,
    arguments,
    cwd,
    module="opre.launchers.cli",
    env=(),
    prefix=(),
    **streams,
  ):
    self._marker = uuid.uuid4().hex
    self._log = temporary_folder(test) / "output"
    path = os.pathsep.join([str(ROOT), *filter(None, sys.path)])
    ours = {"PYTHONPATH": path, "PYTHONUNBUFFERED": "1", _MARKER: self._marker}
    inherited = dict(os.environ)
    inherited.pop("TF_CPP_MIN_LOG_LEVEL", None)  # Importing JAX sets it.
    let_children_hear_signals()
    with self._log.open("w") as log:
      self.process = subprocess.Popen(
        [*prefix, sys.executable, "-m", module, *arguments],
        cwd=cwd,
        env={**inherited, **ours, **dict(env)},
        process_group=0,
        **{"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log} | streams,
      )
    self._root = psutil.Process(self.process.pid)
    self._seen = set()
    test.addCleanup(self._end)

  @property
  def output(self):
    return self._log.read_text()

  def processes(self):
    """Returns its living processes, orphans included."""
    # Ray's workers overwrite their environment, so ancestry counts too.
    with contextlib.suppress(psutil.Error):
      if self._root.is_running():
        self._seen.update(self._root.children(recursive=True))
    for process in psutil.process_iter():
      with contextlib.suppress(psutil.Error):
        if process.environ().get(_MARKER) == self._marker:
          self._seen.add(process)
    found = []
    for process in self._seen:
      with contextlib.suppress(psutil.Error):
        if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
          found.append(process)
    return found

  def node(self, name):
    """Returns the process of a node, such as `learner 0`, if it is running."""
    for process in self.processes():
      with contextlib.suppress(OSError):
        comm = pathlib.Path(f"/proc/{process.pid}/comm").read_text()
        if comm == f"opre {name}\n":
          return process
    return None

  def signal_group(self, number):
    """Signals every process, as a terminal or a scheduler does."""
    assert self.process.poll() is None, self.output
    os.killpg(self.process.pid, number)

  def wait_until(self, condition, what):
    def check():
      has_ended = self.process.poll() is not None
      if not (result := condition()) and has_ended:
        raise AssertionError(f"It ended before {what}:\n{self.output}")
      return result

    return wait_until(check, what)

  def wait_for_text(self, text):
    self.wait_until(lambda: text in self.output, repr(text))

  def wait_for_progress(self, folder, size):
    """Returns once every member has saved more steps than it has now."""
    before = saved_steps(folder, size)
    self.wait_until(
      lambda: all(map(int.__gt__, saved_steps(folder, size), before)),
      "progress",
    )

  def finish(self):
    """Returns the exit code, once none of its processes is left."""
    code = self.process.wait(TIMEOUT)
    wait_until(lambda: not self.processes(), "its processes to end", 60)
    return code

  def _end(self):
    for process in self.processes():
      with contextlib.suppress(psutil.Error):
        process.kill()
    self.process.kill()
    self.process.wait()
