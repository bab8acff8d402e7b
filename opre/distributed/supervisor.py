"""Keeps a program's nodes running, wherever their processes are.

A node sends (kind, content) messages:

  alive, worked    about once a second; `worked` if a step had work to do
  queued           it waits for a machine
  ready            it is built; the content is its address, pickled
  finished         its work is done, though it is still stepped
  closed           it was told to stop, and has saved
  mistake, failed  it raised; the content is the error to show
  lost             it was killed, or its machine is gone
"""

from collections.abc import Callable, Collection, Iterable
import dataclasses
import math
import os
import pathlib
import pickle
import time
from typing import Any, Protocol

from opre.core import errors
from opre.distributed import program as program_lib

Message = tuple[str, Any]

_PATIENCE = "OPRE_PATIENCE_SECONDS"
_DEFAULT_PATIENCE = 40.0
_POLL_SECONDS = 0.1
# A longer gap means that this process did not run either: a laptop slept, or
# the job was suspended. No node is blamed for that time.
_LONGEST_GAP = 1.0
_SAVE_SECONDS = 12.0
_MAX_BURST = 3  # Replacements in a row, of a node that never got going.
_HEALTHY_SECONDS = 60.0
_QUEUED_PATIENCES = 15  # Long enough for an autoscaler to bring a machine.
_ENDINGS = ("closed", "mistake", "failed", "lost", "stuck")


@dataclasses.dataclass(frozen=True)
class Job:
  """All that a process needs to run one node.

  Attributes:
    build: `Node.build`, pickled, so that only that process imports its parts.
  """

  name: str
  role: str
  build: bytes
  placement: program_lib.Placement
  log: pathlib.Path
  preload: tuple[str, ...]


class Handle(Protocol):
  """A started job. No method waits for long."""

  @property
  def is_reachable(self) -> bool:
    """Whether its machine answers, even if the node does not."""

  def receive(self) -> list[Message]: ...

  def stop(self) -> None:
    """Asks it to save and close."""

  def kill(self, log_stack: bool = False) -> None: ...


def patience() -> float:
  """Returns how long a node may neither speak nor compute."""
  text = os.environ.get(_PATIENCE) or _DEFAULT_PATIENCE
  try:
    seconds = float(text)
  except ValueError:
    seconds = math.nan
  if not seconds >= 5:
    raise errors.UserError(f"Set {_PATIENCE} to 5 or more, not {text!r}.")
  return seconds


class _Running:
  """A job, and what it has said."""

  def __init__(self, job: Job, handle: Handle, burst: int):
    self.job, self.handle, self._burst = job, handle, burst
    self.state, self.detail = "starting", ""
    self.address: Any = None
    self._patience = patience()
    self._looked = time.monotonic()
    self._silence = 0.0
    self._seconds_worked = 0
    self.seconds_idle = 0.0
    self.is_queued = False

  @property
  def has_ended(self) -> bool:
    return self.state in _ENDINGS

  @property
  def burst(self) -> int:
    """How many times in a row this node has ended without getting going."""
    is_healthy = self._seconds_worked >= (
      1 if self.state == "lost" else _HEALTHY_SECONDS
    )
    return 1 if is_healthy else self._burst + 1

  def listen(self) -> None:
    if self.has_ended:
      return
    before, self._looked = self._looked, time.monotonic()
    gap = min(self._looked - before, _LONGEST_GAP)
    self._silence += gap
    self.seconds_idle += gap
    for kind, content in self.handle.receive():
      self._silence = 0.0
      self.is_queued = kind == "queued"
      if kind == "worked":
        self._seconds_worked += 1
        self.seconds_idle = 0.0
      elif kind not in ("alive", "queued") and not self.has_ended:
        self.state = kind
        if kind == "ready":
          self.address = content
        elif content:
          self.detail = content
    if self._silence <= self._patience:
      return
    if not self.handle.is_reachable:
      self.state = "lost"
      self.detail = (
        f"{self.job.name} failed: its machine has not answered for "
        f"{self._patience:.0f} s."
      )
    else:
      self.state = "stuck"
      self.detail = (
        f"{self.job.name} is paused or deadlocked: it has neither answered nor "
        f"computed for {self._patience:.0f} s. If it is only waiting, raise "
        f"{_PATIENCE}. A deadlock's stack is in {self.job.log}."
      )

  def kill(self) -> None:
    self.handle.kill(log_stack=self.state == "stuck")

  def error(self) -> Exception:
    kind = errors.UserError if self.state == "mistake" else errors.RunError
    return kind(self.detail)


def run(
  program: program_lib.Program,
  monitor: program_lib.Monitor,
  start: Callable[[Job], Handle],
  threads: int = 1,
) -> None:
  """Runs the nodes until they finish, one cannot go on, or the user stops them.

  Learners that can still save do so in each case, and nothing is left running.

  Args:
    program: What to run.
    monitor: The launcher.
    start: The back end's way to start a job.
    threads: How many each node may compute on.
  """
  running: dict[str, _Running] = {}

  def have_finished(*roles: str) -> bool:
    return all(
      node.name in running and running[node.name].state == "finished"
      for node in program.nodes
      if node.role in roles
    )

  def restart(node: program_lib.Node, addresses: dict[str, Any]) -> None:
    if lost := running.pop(node.name, None):
      lost.kill()
      monitor.note(f"{lost.detail.splitlines()[0]} Restarting it.")
    placement = node.placement(
      addresses,
      threads=threads,
      restarts=lost.job.placement.restarts + 1 if lost else 0,
      gpu=program.gpu(node),
    )
    build = pickle.dumps(node.build)
    job = Job(
      node.name, node.role, build, placement, program.log, program.preload
    )
    running[node.name] = _Running(job, start(job), lost.burst if lost else 0)

  try:
    while not monitor.tick() and not have_finished("learner", "evaluator"):
      _raise_if_fatal(running.values())
      _raise_if_stalled(running.values())
      addresses = {name: r.address for name, r in running.items() if r.address}
      needs_actors = not have_finished("learner")
      for node in program.nodes:
        present = running.get(node.name)
        is_running = present is not None and not present.has_ended
        if node.role == "actor" and not needs_actors:
          if present:  # The evaluator can use its core.
            running.pop(node.name).kill()
        elif not is_running and addresses.keys() >= set(node.needs):
          restart(node, addresses)
      _listen(running.values())
  finally:
    failure = _stop(list(running.values()), monitor)
  if failure:
    raise failure


def _listen(nodes: Iterable[_Running]) -> None:
  time.sleep(_POLL_SECONDS)
  for node in nodes:
    node.listen()


def _raise_if_fatal(nodes: Iterable[_Running]) -> None:
  for node in nodes:
    if node.has_ended and (
      node.job.role == "learner"
      or node.state == "mistake"
      or node.burst > _MAX_BURST
    ):
      raise node.error()


def _raise_if_stalled(nodes: Collection[_Running]) -> None:
  """Gives up waiting for a machine, if the run can do nothing without it."""
  limit = _QUEUED_PATIENCES * patience()
  queued = [node.job.name for node in nodes if node.is_queued]
  if queued and all(node.seconds_idle > limit for node in nodes):
    raise errors.RunError(
      f"No machine has had room for {queued[0]} in {limit:.0f} s, and the run "
      "cannot go on without it. Add a machine or mend its link, and the same "
      f"command resumes. To wait longer, raise {_PATIENCE}."
    )


def _stop(
  nodes: list[_Running], monitor: program_lib.Monitor
) -> Exception | None:
  """Lets learners save, ends everything, and returns why one could not save."""
  saving = [
    node
    for node in nodes
    if node.job.role == "learner" and node.state in ("ready", "finished")
  ]
  for node in nodes:
    if node not in saving:  # A learner still being built has nothing to save.
      node.kill()
  for node in saving:
    node.handle.stop()
  deadline = time.monotonic() + _SAVE_SECONDS
  try:
    while time.monotonic() < deadline and not all(n.has_ended for n in saving):
      _listen(saving)
  finally:
    for node in saving:
      node.kill()
  for node in saving:
    if node.state == "ready":
      monitor.note(
        f"{node.job.name} did not save in {_SAVE_SECONDS:.0f} s. It will resume"
        " from its last checkpoint."
      )
  failed = [n for n in saving if n.has_ended and n.state != "closed"]
  return failed[0].error() if failed else None
