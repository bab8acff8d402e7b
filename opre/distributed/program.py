"""A program as plain data, in Launchpad's style: built first, launched next."""

from collections.abc import Callable, Mapping
import contextlib
import dataclasses
import pathlib
from typing import Any, Literal, Protocol


class Worker(Protocol):
  """What a node builds. A back end calls `step` until the run ends.

  A learner also has an `address`. An actor also has `flush()`, which returns
  whether all that it sent has arrived.
  """

  @property
  def finished(self) -> bool:
    """Whether its work is done. It is still stepped until the run ends."""

  def step(self) -> bool:
    """Does a little work, and returns whether there was any."""

  def close(self) -> None:
    """Saves and stops. It is not called after an error."""


@dataclasses.dataclass(frozen=True)
class Placement:
  """What a back end tells a node about where it runs.

  Attributes:
    addresses: Of the nodes that it needs, in the order that it named them.
    threads: How many threads it may compute on.
    restarts: How many times it has been replaced during this launch.
    host: The address by which other nodes reach its machine.
    gpu: Which of the visible GPUs to use, modulo their number; None for none.
    alone: Whether it has its process to itself.
  """

  addresses: tuple[Any, ...] = ()
  threads: int = 1
  restarts: int = 0
  host: str = "127.0.0.1"
  gpu: int | None = None
  alone: bool = True


@dataclasses.dataclass(frozen=True)
class Node:
  """A worker that is yet to be built.

  Attributes:
    name: For messages, such as `learner 0`.
    role: The run ends when every learner and evaluator has finished, and fails
      when a learner does. Other nodes are replaced when they are lost.
    build: Makes the worker. It can be pickled.
    needs: The names of the nodes whose addresses it takes.
  """

  name: str
  role: Literal["learner", "actor", "evaluator"]
  build: Callable[[Placement], Worker]
  needs: tuple[str, ...] = ()

  def placement(self, addresses: Mapping[str, Any], **rest: Any) -> Placement:
    return Placement(tuple(addresses[name] for name in self.needs), **rest)


@dataclasses.dataclass(frozen=True)
class Program:
  """Nodes, each after those that it needs.

  Attributes:
    nodes: The graph.
    log: The file that takes what native libraries print.
    preload: Modules that processes import once and share. None of them may
      run a TensorFlow op or start a thread as it is imported.
    together: Prepares a process in which all the nodes run.
  """

  nodes: tuple[Node, ...]
  log: pathlib.Path
  preload: tuple[str, ...] = ()
  together: Callable[[], contextlib.AbstractContextManager[Any]] = (
    contextlib.nullcontext
  )

  def gpu(self, node: Node) -> int | None:
    """Learners take the GPUs in turn, and no other node gets one."""
    learners = [other.name for other in self.nodes if other.role == "learner"]
    return learners.index(node.name) if node.role == "learner" else None


class Monitor(Protocol):
  """The launcher, as a back end sees it."""

  def tick(self) -> bool:
    """Called often. Returns whether the user asked the run to stop."""

  def note(self, message: str) -> None:
    """Tells the user of something that the run survived."""
