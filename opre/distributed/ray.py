"""Runs each node of a program on a Ray cluster, named or local.

A Ray actor holds each node's CPU and GPU, and runs the node as its own child
process, just as `local` does. Ray is imported late, because it reads its
environment as it loads.
"""

from collections.abc import Iterator
import contextlib
import dataclasses
import logging
import os
import signal
import sys
import time
from typing import Any

from opre.core import errors
from opre.distributed import native_log
from opre.distributed import process
from opre.distributed import program as program_lib
from opre.distributed import ray_cluster
from opre.distributed import supervisor

_LONG_POLL_SECONDS = 1.0
_QUEUED_SECONDS = 30.0


@dataclasses.dataclass(frozen=True)
class _Surroundings:
  """What gives the user's paths and module names the same meaning elsewhere."""

  cwd: str
  path: list[str]
  variables: dict[str, str]


class _Host:
  """Lives on the machine that Ray chose."""

  def start(
    self, job: supervisor.Job, surroundings: _Surroundings
  ) -> list[supervisor.Message]:
    import ray

    host = ray.util.get_node_ip_address()
    with contextlib.suppress(OSError):
      os.chdir(surroundings.cwd)
    if not job.log.exists():
      folder = os.path.join(surroundings.cwd, job.log.parent)
      advice = "Put --logdir on storage that every machine has at that path."
      return [("mistake", f"{job.name} on {host} has no {folder}. {advice}")]
    sys.path += [entry for entry in surroundings.path if entry not in sys.path]
    variables = dict(surroundings.variables)
    if not os.path.isdir(variables.get("HOME", "")):
      variables.pop("HOME", None)
    os.environ.update(variables)
    # Ray has made visible only the GPU that it gave to this actor.
    gpu = 0 if ray.get_gpu_ids() else None
    placement = dataclasses.replace(job.placement, host=host, gpu=gpu)
    self._process = process.Process(
      dataclasses.replace(job, placement=placement)
    )
    return [("alive", None)]

  def receive(self) -> list[supervisor.Message]:
    return self._process.receive(_LONG_POLL_SECONDS)

  def stop(self) -> None:
    self._process.stop()

  def kill(self, log_stack: bool) -> None:
    self._process.kill(log_stack)


class _Remote:
  """A `supervisor.Handle` on a `_Host`."""

  def __init__(
    self,
    job: supervisor.Job,
    surroundings: _Surroundings,
    options: dict[str, Any],
    monitor: program_lib.Monitor,
  ):
    import ray

    self._name, self._options, self._monitor = job.name, options, monitor
    remote_class: Any = ray.remote(_Host)
    self._host = remote_class.options(**options).remote()
    self._reply = self._host.start.remote(job, surroundings)
    self._is_placed = False
    self._say_at = time.monotonic() + _QUEUED_SECONDS
    self._heard = time.monotonic()

  @property
  def is_reachable(self) -> bool:
    return time.monotonic() - self._heard < 4 * _LONG_POLL_SECONDS

  def receive(self) -> list[supervisor.Message]:
    import ray

    try:
      messages = ray.get(self._reply, timeout=0)
    except ray.exceptions.GetTimeoutError:
      return [] if self._is_placed else self._queued()
    except ray.exceptions.RayTaskError as error:
      return [("failed", f"{self._name} failed: {error.cause!r}\n{error}")]
    except ray.exceptions.RayError as error:
      if self._is_placed:
        why = "its Ray worker or machine is gone."
        return [("lost", f"{self._name} failed: {why}")]
      return [("failed", f"{self._name} could not start on Ray.\n{error}")]
    self._is_placed, self._heard = True, time.monotonic()
    self._reply = self._host.receive.remote()
    return messages

  def stop(self) -> None:
    self._host.stop.remote()

  def kill(self, log_stack: bool = False) -> None:
    import ray

    if log_stack:
      ray.wait([self._host.kill.remote(log_stack)], timeout=3)
    ray.kill(self._host)  # Its child dies with it.

  def _queued(self) -> list[supervisor.Message]:
    if time.monotonic() > self._say_at:
      self._say_at = time.monotonic() + 10 * _QUEUED_SECONDS
      self._monitor.note(
        f"{self._name} is waiting for a Ray machine with {self._options} free."
      )
    return [("queued", None)]


def launch(program: program_lib.Program, monitor: program_lib.Monitor) -> None:
  """Runs on the cluster at `RAY_ADDRESS`, or else on a local one of its own."""
  variables = {
    name: value
    for name, value in os.environ.items()
    if name.startswith("OPRE_") or name == "HOME"  # Ray's is a private one.
  }
  surroundings = _Surroundings(os.getcwd(), list(sys.path), variables)
  with native_log.to(program.log), _connected() as machines:
    options = ray_cluster.requests(program, machines)
    supervisor.run(
      program,
      monitor,
      lambda job: _Remote(job, surroundings, options[job.role], monitor),
    )


@contextlib.contextmanager
def _connected() -> Iterator[list[ray_cluster.Resources]]:
  """Yields the resources of each machine. It reuses a caller's connection."""
  with ray_cluster.prepared() as arguments, contextlib.ExitStack() as stack:
    import ray

    if not ray.is_initialized():
      stack.callback(ray.shutdown)
      on_term = signal.getsignal(signal.SIGTERM)
      try:
        ray.init(**arguments, logging_level=logging.ERROR, log_to_driver=False)
      except Exception as error:  # Ray raises many kinds, plain ones too.
        raise errors.RunError(f"Ray did not start: {error}") from error
      finally:
        if signal.getsignal(signal.SIGTERM) is not on_term:
          signal.signal(signal.SIGTERM, on_term)  # Ray's would exit unsaved.
    yield [node["Resources"] for node in ray.nodes() if node["Alive"]]
