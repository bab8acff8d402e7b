"""Runs a program in this process, in a fixed order, so it repeats exactly."""

import bdb
from collections.abc import Callable
import contextlib
import time
from typing import Any

from opre.core import failures
from opre.distributed import native_log
from opre.distributed import program as program_lib


class _Built:
  """A node's worker, whose errors name the node."""

  def __init__(self, node: program_lib.Node, placement: program_lib.Placement):
    self.node = node
    self.is_sound = True
    self.worker = self._call(lambda: node.build(placement))

  def step(self) -> bool:
    return self._call(self.worker.step)

  def flush(self) -> bool:
    return self._call(self.worker.flush)

  def close(self) -> None:
    if self.is_sound:
      self._call(self.worker.close)

  def _call(self, method: Callable[[], Any]) -> Any:
    self.is_sound = False  # Whatever interrupts it may leave it half updated.
    try:
      result = method()
    except bdb.BdbQuit:
      raise KeyboardInterrupt from None
    except Exception as error:
      node = self.node
      raise failures.of_node(
        error, node.name, node.role == "learner"
      ) from error
    self.is_sound = True
    return result


def launch(program: program_lib.Program, monitor: program_lib.Monitor) -> None:
  """Builds the nodes and steps them. Those that can save do so at the end."""
  with (
    native_log.to(program.log),
    program.together(),
    contextlib.ExitStack() as closing,
  ):
    addresses: dict[str, Any] = {}
    nodes = []
    for node in program.nodes:
      if monitor.tick():
        return
      placement = node.placement(addresses, gpu=program.gpu(node), alone=False)
      nodes.append(built := _Built(node, placement))
      closing.callback(built.close)
      addresses[node.name] = getattr(built.worker, "address", None)
    _take_turns(nodes, monitor)


def _take_turns(nodes: list[_Built], monitor: program_lib.Monitor) -> None:
  """Lets each actor play in turn, and has all it sent learned before more."""
  actors = [each for each in nodes if each.node.role == "actor"]
  others = [each for each in nodes if each.node.role != "actor"]
  learners = [each for each in nodes if each.node.role == "learner"]

  def drain() -> None:
    for each in others:
      while not monitor.tick() and each.step():
        pass

  while not monitor.tick() and not all(e.worker.finished for e in others):
    if all(learner.worker.finished for learner in learners):
      drain()
      time.sleep(0.05)
      continue
    for actor in actors:
      actor.step()
      while not actor.flush() and not monitor.tick():
        drain()
      drain()
