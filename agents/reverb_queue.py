"""`queues.Server` and `queues.Client` on Reverb.

A whole batch of unrolls is one item, which is a hundred times cheaper than a
call for each step. Reverb's blocking calls ignore signals and a dead server, so
the learner polls before it samples, and actors flush with a time-out.

Reverb checks nobody, so it stays on loopback. Other machines reach it by way of
a `relay`, with a secret that is part of the learner's address.
"""

from collections.abc import Sequence
import contextlib
import dataclasses
import json
import os
import socket
from typing import Any

import numpy as np
import psutil
import reverb

from opre.agents import queues
from opre.core import errors
from opre.distributed import relay
from opre.distributed import secret as secret_lib

_UNROLLS, _VARIABLES = "unrolls", "variables"
_FLUSH_MS = 20
_CONNECT_SECONDS = 30
_REACH = "Actors must be able to reach every port of the learners' machines."
LOOPBACK = "127.0.0.1"
ALLOW_OPEN = "OPRE_ALLOW_OPEN_PORTS"


@dataclasses.dataclass(frozen=True)
class Address:
  """Reverb's own port, or with a secret, the port of a gate in front of it."""

  host: str
  port: int
  secret: bytes = dataclasses.field(default=b"", repr=False)

  def connect(self) -> queues.Client:
    return Client(self)


def serve(tables: Sequence[reverb.Table], scratch: str) -> reverb.Server:
  """Starts a server on loopback. Its checkpoints would go to `scratch`.

  Raises:
    UserError: It cannot be kept to loopback, and the user has not allowed that.
  """
  # gRPC lets two servers share a port without a word, and Reverb releases the
  # one it picks before it binds it. Holding the port keeps other runs off it.
  with socket.socket() as held:
    held.bind((LOOPBACK, 0))
    held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    server = reverb.Server(
      tables,
      port=held.getsockname()[1],
      checkpointer=reverb.checkpointers.DefaultCheckpointer(scratch),
    )
  if not confine(server.port) and os.environ.get(ALLOW_OPEN) != "1":
    server.stop()
    raise errors.UserError(
      "Reverb's server cannot be tied to loopback, which needs Linux 5.7 or "
      "root. Anyone who can reach this machine could read and write the run's "
      f"experience and weights. On a trusted network, set {ALLOW_OPEN}=1."
    )
  return server


def client(address: Address) -> reverb.Client:
  # gRPC would otherwise send even loopback traffic to `http_proxy`.
  os.environ["no_grpc_proxy"] = address.host  # noqa: SIM112
  return reverb.Client(f"{address.host}:{address.port}")


class _Connection:
  """Writes and reads items that are lists of arrays."""

  def __init__(self, address: Address):
    self._where = f"port {address.port} of {address.host}"
    self._tunnel = None
    if address.secret:
      self._tunnel = relay.Tunnel(address.host, address.port, address.secret)
      self._client = reverb.Client(f"unix:{self._tunnel.path}")
    else:
      self._client = client(address)
    self.writer = self._client.trajectory_writer(1, validate_items=False)

  def check(self) -> None:
    """Fails if nothing answers, where any other call would wait for ever."""
    try:
      self._client.server_info(timeout=_CONNECT_SECONDS)
    except reverb.errors.DeadlineExceededError:
      self.check_link()
      raise errors.RunError(
        f"no learner answers at {self._where}. {_REACH}"
      ) from None

  def check_link(self) -> None:
    """Fails if the link to another machine broke, where Reverb would retry."""
    if self._tunnel and (failure := self._tunnel.failure):
      why = str(failure) or "no answer"
      raise errors.RunError(
        f"it has no link to the learner at {self._where} ({why}). {_REACH}"
      )

  def write(self, table: str, item: queues.Item) -> None:
    self.writer.append(item)
    self.writer.create_item(table, 1.0, [c[-1] for c in self.writer.history])

  def read(self, table: str) -> queues.Item:
    return next(self._client.sample(table, emit_timesteps=False)).data


class Server:
  """Hosts one learner's queue and its latest variables."""

  def __init__(self, queue_size: int, scratch: str, host: str = LOOPBACK):
    """Starts the server on a free port.

    Args:
      queue_size: The items that the queue holds.
      scratch: A folder for Reverb's own checkpoints, which we never ask for.
      host: The address by which actors reach this machine. Unless it is
        loopback, a gate listens there.
    """
    self._queue = reverb.Table.queue(_UNROLLS, queue_size)
    latest = reverb.Table(
      _VARIABLES,
      sampler=reverb.selectors.Lifo(),
      remover=reverb.selectors.Fifo(),
      max_size=1,
      rate_limiter=reverb.rate_limiters.MinSize(1),
    )
    self._server = serve([self._queue, latest], scratch)
    self.address = Address(LOOPBACK, self._server.port)
    self._connection = _Connection(self.address)
    self._gate = None
    if host != LOOPBACK:
      secret = secret_lib.make()
      self._gate = relay.Gate(host, self._server.port, secret)
      self.address = Address(host, self._gate.port, secret)

  def ready(self) -> bool:
    if self._gate and self._gate.has_ended:
      raise errors.RunError("the process that admits its actors has ended.")
    return self._queue.can_sample(1)

  def take(self) -> queues.Item:
    return self._connection.read(_UNROLLS)

  def publish(self, variables: queues.Variables) -> None:
    self._connection.write(_VARIABLES, [_pack(variables)])
    self._connection.writer.flush()

  def close(self) -> None:
    if self._gate:
      self._gate.close()
    self._connection.writer.close()
    self._server.stop()


class Client(queues.Client):
  """An actor's connection to one learner."""

  def __init__(self, address: Address):
    self._connection = _Connection(address)
    self._connection.check()

  def offer(self, item: queues.Item) -> None:
    self._connection.write(_UNROLLS, item)

  def flush(self) -> bool:
    try:
      self._connection.writer.flush(timeout_ms=_FLUSH_MS)
    except reverb.errors.DeadlineExceededError:
      self._connection.check_link()
      return False
    return True

  def get_variables(self, names: Sequence[str]) -> list[Any]:
    variables = _unpack(self._connection.read(_VARIABLES)[0])
    return [variables[name] for name in names]


def confine(port: int) -> bool:
  """Ties the listening socket to loopback; Reverb binds every interface."""
  listening = _sockets(port, psutil.CONN_LISTEN)
  try:
    for fd in listening:
      with socket.socket(fileno=os.dup(fd)) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
  except OSError:
    return False
  for fd in _sockets(port, psutil.CONN_ESTABLISHED):  # None is ours yet.
    with (
      contextlib.suppress(OSError),
      socket.socket(fileno=os.dup(fd)) as early,
    ):
      early.shutdown(socket.SHUT_RDWR)
  return bool(listening)


def _sockets(port: int, status: str) -> list[int]:
  return [
    connection.fd
    for connection in psutil.Process().net_connections("tcp")
    if connection.status == status and connection.laddr.port == port
  ]


def _pack(variables: queues.Variables) -> np.ndarray:
  """Returns a line of JSON that lists the arrays, and then their bytes."""
  arrays = [(g, n, a) for g in variables for n, a in variables[g].items()]
  layout = [(g, n, a.dtype.str, a.shape) for g, n, a in arrays]
  parts = [json.dumps(layout).encode(), b"\n"]
  parts += [array.tobytes() for _, _, array in arrays]
  return np.frombuffer(b"".join(parts), np.uint8)


def _unpack(packed: np.ndarray) -> queues.Variables:
  layout, _, data = packed.tobytes().partition(b"\n")
  variables: dict[str, dict[str, np.ndarray]] = {}
  offset = 0
  for group, name, dtype, shape in json.loads(layout):
    array: np.ndarray = np.ndarray(shape, dtype, data, offset)
    variables.setdefault(group, {})[name] = array
    offset += array.nbytes
  return variables
