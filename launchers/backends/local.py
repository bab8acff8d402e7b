"""Runs each node of a program in a process of its own, on this machine."""

import contextlib
import multiprocessing
from multiprocessing import connection
import os
import sys
import time
from typing import Any

from opre.core import cores
from opre.core import errors
from opre.launchers.backends import child
from opre.launchers.backends import program as program_lib

_SAVE_SECONDS = 20
_MAX_RESTARTS = 5


class _Process:
  """A node's process, and the last that it said."""

  def __init__(
    self,
    program: program_lib.Program,
    node: program_lib.Node,
    placement: program_lib.Placement,
  ):
    context = multiprocessing.get_context("forkserver")
    self.node, self.placement = node, placement
    self.state, self.detail = "starting", ""
    self.address: Any = None
    self.pipe, theirs = context.Pipe()
    self.process = context.Process(
      target=child.main,
      args=(node, placement, program.log, theirs),
      name=node.name,
    )
    self.process.start()
    theirs.close()

  @property
  def has_ended(self) -> bool:
    return self.state in ("closed", "mistake", "failed")

  def listen(self) -> None:
    while not self.has_ended and self.pipe.poll():
      try:
        self.state, content = self.pipe.recv()
      except (EOFError, OSError):
        self.process.join(5)
        self.state = "failed"
        content = f"its process ended with code {self.process.exitcode}."
      if self.state == "ready":
        self.address = content
      elif content:
        self.detail = content

  def error(self) -> Exception:
    if self.state == "mistake":
      return errors.UserError(self.detail)
    return errors.RunError(f"{self.node.name} failed: {self.detail}")

  def kill(self) -> None:
    self.process.kill()
    self.process.join()


def launch(program: program_lib.Program, monitor: program_lib.Monitor) -> None:
  """Starts the nodes, replaces lost actors, and ends every process."""
  # The fork server reads these as it starts.
  os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, sys.path))
  os.environ["OPENBLAS_NUM_THREADS"] = "1"
  multiprocessing.set_forkserver_preload(["opre.launchers.backends.preload"])
  running: dict[str, _Process] = {}
  try:
    while not monitor.tick() and not _is_finished(program, running):
      _start_nodes(program, running, monitor)
      _listen(list(running.values()))
      for process in running.values():
        if process.has_ended and not _can_replace(process):
          raise process.error()
  finally:
    failure = _stop(list(running.values()))
  if failure:
    raise failure


def _is_finished(
  program: program_lib.Program, running: dict[str, _Process]
) -> bool:
  return all(
    node.name in running and running[node.name].state == "finished"
    for node in program.nodes
    if node.role != "actor"
  )


def _can_replace(process: _Process) -> bool:
  return (
    process.node.role == "actor"
    and process.state == "failed"
    and process.placement.restarts < _MAX_RESTARTS
  )


def _start_nodes(
  program: program_lib.Program,
  running: dict[str, _Process],
  monitor: program_lib.Monitor,
) -> None:
  """Starts each node that is not running, once those it needs are ready."""
  addresses = {name: p.address for name, p in running.items() if p.address}
  busy = sum(node.role != "evaluator" for node in program.nodes)
  for node in program.nodes:
    lost = running.get(node.name)
    if (lost and not lost.has_ended) or not addresses.keys() >= set(node.needs):
      continue
    if lost:
      lost.kill()
      monitor.note(f"Restarting {node.name}: {lost.detail.splitlines()[-1]}")
    placement = node.placement(
      addresses,
      threads=max(1, cores.available() // busy),
      restarts=lost.placement.restarts + 1 if lost else 0,
      gpu=program.gpu(node),
    )
    running[node.name] = _Process(program, node, placement)


def _listen(processes: list[_Process]) -> None:
  connection.wait([p.pipe for p in processes if not p.has_ended], 0.2)
  for process in processes:
    process.listen()


def _stop(processes: list[_Process]) -> Exception | None:
  """Lets learners save, ends everything, and returns why one could not save."""
  saving = []
  for process in processes:
    if process.node.role != "learner":
      process.kill()
    elif not process.has_ended:
      saving.append(process)
      with contextlib.suppress(OSError):
        process.pipe.send("stop")
  deadline = time.monotonic() + _SAVE_SECONDS
  while time.monotonic() < deadline and not all(p.has_ended for p in saving):
    _listen(saving)
  for process in processes:
    process.kill()
  failed = [p for p in saving if p.has_ended and p.state != "closed"]
  return failed[0].error() if failed else None
