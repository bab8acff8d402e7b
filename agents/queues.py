"""The link between actors and one learner, and its in-memory form.

Unrolls flow to the learner through a bounded queue, and weights flow back.
"""

import collections
from collections.abc import Mapping, Sequence
from concurrent import futures
from typing import Any, Protocol

import acme
import numpy as np

Item = list[np.ndarray]  # The leaves of a batch of unrolls.
Variables = Mapping[str, Mapping[str, np.ndarray]]


class Client(acme.VariableSource):
  """An actor's end. `get_variables` returns what the learner last published."""

  def offer(self, item: Item) -> None:
    """Sends an item without waiting. It is on its way until `flush` says so."""
    raise NotImplementedError

  def flush(self) -> bool:
    """Waits briefly, and returns whether the queue took all that was sent."""
    raise NotImplementedError


class Address(Protocol):
  """How to reach a server."""

  def connect(self) -> Client: ...


class Server(Protocol):
  """The learner's end."""

  @property
  def address(self) -> Address: ...

  def ready(self) -> bool:
    """Whether an item waits."""

  def take(self) -> Item:
    """Removes the oldest item. Call it only when `ready`."""

  def publish(self, variables: Variables) -> None: ...

  def close(self) -> None: ...


class InMemory(Client):
  """Server, address and client in one, for a run inside one process."""

  def __init__(self) -> None:
    self._items: collections.deque[Item] = collections.deque()
    self._variables: Variables = {}
    self.address = self

  def connect(self) -> Client:
    return self

  def offer(self, item: Item) -> None:
    self._items.append(item)

  def flush(self) -> bool:
    return not self._items

  def get_variables(self, names: Sequence[str]) -> list[Any]:
    return [self._variables[name] for name in names]

  def ready(self) -> bool:
    return bool(self._items)

  def take(self) -> Item:
    return self._items.popleft()

  def publish(self, variables: Variables) -> None:
    self._variables = variables

  def close(self) -> None:
    self._items.clear()


class Prefetching:
  """A `Server` that takes the next item while the learner works on the last.

  It suits a learner on a GPU, whose process is idle during an update.
  """

  def __init__(self, server: Server):
    self.address = server.address
    self._server = server
    self._pool = futures.ThreadPoolExecutor(1)
    self._next: futures.Future[Item] | None = None

  def ready(self) -> bool:
    return self._next is not None or self._server.ready()

  def take(self) -> Item:
    item = self._next.result() if self._next else self._server.take()
    waits = self._server.ready()
    self._next = self._pool.submit(self._server.take) if waits else None
    return item

  def publish(self, variables: Variables) -> None:
    self._server.publish(variables)

  def close(self) -> None:
    self._pool.shutdown()
    self._server.close()
