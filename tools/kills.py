"""Kills the processes of small runs at random moments, and checks each time.

A run must go on, or end with an error that names the victim and leave no
process behind. It must then resume from its checkpoint, and at last complete.
The seed fixes the victims and the delays. The first fault ends the check.

    python tools/kills.py --kills=100 --seed=0
"""

import argparse
import collections
from collections.abc import Callable, Iterator
from concurrent import futures
import contextlib
import dataclasses
import itertools
import os
import pathlib
import random
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from typing import TypeVar

import numpy as np
import psutil

from opre.core import cpu_count
from opre.core import stages
from opre.runs import folder as folder_lib
from opre.runs import records

_T = TypeVar("_T")
_Result = tuple[str, str, str]  # The victim, the stage and the outcome.

# The first three cost an import of TensorFlow, and so are drawn less often.
_VICTIMS = {
  "launcher": 1,
  "learner": 1,
  "fork server": 1,
  "actor": 3,
  "evaluator": 3,
}
_FATAL = ("launcher", "learner")
_START, _DISCOVER, _ANSWER = _STAGES = ("start-up", "discovery", "answer")
_HANG_SECONDS = 180
_ENDLESS = 10**9
_STEPS_A_KILL = 20_000  # Of discovery.
_COMMAND = (
  "population",
  "--preset=smoke",
  "--recipe=discovery",
  "--launch=local",
  "--population_size=1",
  "--set=learner.batch_size=128",
  "--set=acting.batches=1",
  "--set=game.max_steps=20",
  "--set=evaluation.episodes=2",
  "--set=evaluation.opponents=random",
  "--set=saving.checkpoint_seconds=0.05",
  "--set=saving.metrics_seconds=0.05",
)

_giving_up = threading.Event()


class Fault(Exception):
  """What the check looks for."""


@dataclasses.dataclass(frozen=True)
class Kill:
  victim: str
  stage: str
  moment: float  # From 0 to 1.


def plan(count: int, rng: random.Random) -> Iterator[Kill]:
  """Yields the kills of one run. About half of its launches meet one early."""
  is_starting = True
  for index in range(count):
    is_starting = is_starting and rng.random() < 0.5
    stage = _DISCOVER if index < count / 2 else _ANSWER
    (victim,) = rng.choices(list(_VICTIMS), list(_VICTIMS.values()))
    yield Kill(victim, _START if is_starting else stage, rng.random())
    is_starting |= victim in _FATAL


class _Run:
  """A run folder, and its latest launch."""

  def __init__(self, path: pathlib.Path, discovery_steps: int):
    self._folder = folder_lib.Folder(path)
    self._member = self._folder.member(0)
    self._log = path.with_suffix(".log")
    self._share = discovery_steps / _ENDLESS
    self._start_up_seconds = 8.0  # Until one has been timed.
    self._start(_ENDLESS)

  def suffer(self, kill: Kill) -> tuple[str, str]:
    """Returns the stage that the kill really met, and what came of it."""
    if self._is_over:
      self._start(_ENDLESS)
    if kill.stage == _START:
      moment = self._began + kill.moment * self._start_up_seconds
      self._wait(lambda: time.monotonic() > moment or self._has_begun(), "time")
    else:
      self._wait(self._has_begun, "the run to resume")
      if kill.stage == _ANSWER:
        self._wait(lambda: self._stage() == _ANSWER, "discovery to end")
    victim = self._wait(lambda: self._find(kill.victim), f"the {kill.victim}")
    time.sleep(0.2 * kill.moment)
    stage, steps, said = self._stage(), self._steps(), len(self._output())
    victim.kill()
    if self._goes_on(kill.victim, victim, stage):
      return stage, "went on"
    code = self._end()
    named = f"Error: {kill.victim}" in self._output()[said:]
    if kill.victim != "launcher" and (code != 1 or not named):
      raise Fault(f"It ended with {code}, and did not name the {kill.victim}.")
    if self._steps() < steps:
      raise Fault(f"The checkpoint fell from {steps} to {self._steps()} steps.")
    return stage, "resumed"

  def complete(self) -> None:
    """Trains to an end, and checks what the folder then holds."""
    if not self._is_over:
      self._wait(self._has_begun, "the run to resume")
      self._launcher.terminate()
      self._end()
    steps = self._steps() + 10_000
    self._start(steps)
    if code := self._end():
      raise Fault(f"The last launch ended with {code}.")
    snapshots = self._member.snapshot_steps()
    scored = [line["steps"] for line in records.read(self._member.evaluation)]
    logged = [line["steps"] for line in records.read(self._member.metrics)]
    if snapshots[-1] < steps or scored != snapshots:
      raise Fault(f"For {steps} steps it saved {snapshots}, scored {scored}.")
    if any(before >= after for before, after in itertools.pairwise(logged)):
      raise Fault("The steps in metrics.jsonl do not rise.")
    if partial := list(self._folder.path.rglob("*.partial")):
      raise Fault(f"Half-written files are left: {partial}.")

  def close(self) -> None:
    for process in self._processes():
      with contextlib.suppress(psutil.Error):
        process.kill()
    self._launcher.wait()

  def _start(self, steps: int) -> None:
    self._first_steps, self._began = self._steps(), time.monotonic()
    self._is_timed = self._is_over = False
    flags = [
      f"--logdir={self._folder.path}",
      f"--num_steps={steps}",
      f"--set=discovery.max_share={self._share}",
    ]
    with self._log.open("a") as log:
      self._launcher = subprocess.Popen(
        [sys.executable, "-um", "opre.launchers.cli", *_COMMAND, *flags],
        stdin=subprocess.DEVNULL,
        stdout=log,
        stderr=log,
        start_new_session=True,
      )

  def _goes_on(self, name: str, victim: psutil.Process, stage: str) -> bool:
    """Waits for a new victim and more steps, or else for the launch to end."""

    def has_ended() -> bool:
      return self._launcher.poll() is not None

    if name in _FATAL:
      return False
    if name != "fork server":  # That one is replaced when it is next needed.
      self._wait(
        lambda: has_ended() or self._find(name) not in (None, victim),
        f"a new {name}",
      )
    if stage != _START:  # Then the next kill, or the end, waits for steps.
      # An actor's last batches may still be in the queue.
      steps = self._steps() + (8_000 if name == "actor" else 0)
      self._wait(lambda: has_ended() or self._steps() > steps, "more steps")
    return not has_ended()

  def _end(self) -> int:
    self._wait(lambda: self._launcher.poll() is not None, "its end", False)
    self._wait(lambda: not self._processes(), "its orphans to end", False)
    self._is_over = True
    return self._launcher.returncode

  def _wait(
    self, find: Callable[[], _T | None], what: str, running: bool = True
  ) -> _T:
    deadline = time.monotonic() + _HANG_SECONDS
    while True:
      code = self._launcher.poll()
      if found := find():
        return found
      if running and code is not None:
        raise Fault(f"It ended with {code}, before {what}.")
      if time.monotonic() > deadline:
        raise Fault(f"Waited {_HANG_SECONDS} s for {what}.")
      if _giving_up.wait(0.1):
        raise futures.CancelledError

  def _has_begun(self) -> bool:
    """Whether this launch has saved more steps than it found."""
    steps = self._steps()
    if steps < self._first_steps:
      raise Fault(f"It began again, and lost {self._first_steps} steps.")
    if steps > self._first_steps and not self._is_timed:
      self._start_up_seconds = time.monotonic() - self._began
      self._is_timed = True
    return steps > self._first_steps

  def _stage(self) -> str:
    if not self._has_begun():
      return _START
    stage = self._saved("recipe/stage")[0]
    return _DISCOVER if stage == stages.Stage.DISCOVER else _ANSWER

  def _steps(self) -> int:
    return int(self._saved("steps")) if self._member.checkpoint.exists() else 0

  def _saved(self, name: str) -> np.ndarray:
    with np.load(self._member.checkpoint) as arrays:  # It reads only that one.
      return arrays[name]

  def _output(self) -> str:
    return self._log.read_text()

  def _processes(self) -> list[psutil.Process]:
    """Returns the living processes of the launch's session, orphans too."""
    found = []
    for pid in psutil.pids():
      with contextlib.suppress(OSError, psutil.Error):
        if os.getsid(pid) == self._launcher.pid:
          process = psutil.Process(pid)
          found += [process] if process.status() != psutil.STATUS_ZOMBIE else []
    return found

  def _find(self, name: str) -> psutil.Process | None:
    launcher = self._launcher.pid
    for process in self._processes():
      with contextlib.suppress(psutil.Error):
        if name == "launcher":
          is_it = process.pid == launcher
        elif name == "fork server":
          is_child = process.ppid() == launcher
          is_it = is_child and "forkserver" in " ".join(process.cmdline())
        else:
          is_it = process.name().startswith(f"opre {name}")
        if is_it:
          return process
    return None


def _check(path: pathlib.Path, kills: list[Kill]) -> list[_Result]:
  """Makes the kills of one run."""
  early = sum(kill.stage == _DISCOVER for kill in kills)
  run, results = _Run(path, _STEPS_A_KILL * (early + 2)), []
  try:
    for kill in kills:
      results.append((kill.victim, *run.suffer(kill)))
      print(f"{path.name}: {', '.join(results[-1])}", flush=True)
    run.complete()
  except Fault as fault:
    raise Fault(f"{path.name}, after {len(results)} kills: {fault}") from None
  finally:
    run.close()
  return results


def _table(results: list[_Result]) -> str:
  counts = collections.Counter(
    (victim, column) for victim, *columns in results for column in columns
  )
  columns = [*_STAGES, "went on", "resumed"]
  rows = [["killed", *columns]]
  rows += [[v, *(str(counts[v, c]) for c in columns)] for v in _VICTIMS]
  return "\n".join("".join(f"{x:>12}" for x in row) for row in rows)


def main() -> None:
  parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
  parser.add_argument("--kills", type=int, default=100)
  parser.add_argument("--seed", type=int, default=0)
  parser.add_argument(
    "--runs",
    type=int,
    default=min(cpu_count.available(), 4),
    help="The runs that share the kills, side by side.",
  )
  flags = parser.parse_args()
  if min(flags.kills, flags.runs) < 1:
    parser.error("--kills and --runs must be 1 or more.")
  rng, began = random.Random(flags.seed), time.monotonic()
  shares = collections.Counter(n % flags.runs for n in range(flags.kills))
  scratch = pathlib.Path(tempfile.mkdtemp(prefix="opre-kills-"))
  results = []
  with futures.ThreadPoolExecutor(flags.runs) as pool:
    checks = [
      pool.submit(_check, scratch / f"run{n}", list(plan(count, rng)))
      for n, count in shares.items()
    ]
    try:
      for check in futures.as_completed(checks):
        results += check.result()
    except Fault as fault:
      sys.exit(f"{fault} The runs and their logs are in {scratch}.")
    finally:
      _giving_up.set()
  shutil.rmtree(scratch)
  print(f"\n{_table(results)}\n")
  print(
    f"{len(results)} kills in {time.monotonic() - began:.0f} s left no hang "
    "and no orphan, and every run completed."
  )


if __name__ == "__main__":
  main()
