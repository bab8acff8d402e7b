"""Which Ray cluster a run uses, and what its nodes ask of it. No Ray here."""

from collections.abc import Iterator, Mapping, Sequence
import contextlib
import math
import os
import pathlib
import socket
import tempfile
from typing import Any
import urllib.parse

from opre.core import cpu_count
from opre.core import errors
from opre.distributed import program as program_lib
from opre.distributed import spawning

Resources = Mapping[str, float]

_CONNECT_SECONDS = 10
_SMALLEST_STORE = 80 * 2**20  # Nothing of ours goes through the object store.
_TOKEN = 0.001  # Of a role's resource: it picks the machine and limits nothing.
# Ray's defaults starve its workers on a busy machine, and then give them up.
PATIENT = {
  "RAY_worker_niceness": "0",
  "RAY_agent_register_timeout_ms": "600000",
  "RAY_worker_register_timeout_seconds": "600",
}

# Otherwise Ray finds its own address by way of a public one, and a cluster that
# `ray.init` did not start reports that reporting is off.
_QUIET = {
  "RAY_USAGE_STATS_ENABLED": "0",
  "RAY_USAGE_STATS_REPORT_URL": "nowhere",  # No URL, so no request is made.
  "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}


def named() -> str | None:
  """Returns the address of the user's cluster, or None for a local one."""
  address = os.environ.get("RAY_ADDRESS", "").strip()
  return None if address in ("", "local") else address


def check() -> None:
  """Refuses an address at once, where Ray would retry for minutes."""
  if (address := named()) in (None, "auto"):
    return
  try:
    url = urllib.parse.urlsplit(f"//{address}")
    host, port = url.hostname, url.port
  except ValueError:
    host = port = None
  if not host or not port:
    raise errors.UserError(
      f"RAY_ADDRESS is {address!r}. Set it to the head's HOST:PORT or to auto, "
      "and launch from a machine of the cluster; or unset it for a local one."
    )
  try:
    socket.create_connection((host, port), _CONNECT_SECONDS).close()
  except (OSError, UnicodeError) as error:
    raise errors.UserError(
      f"No Ray cluster answers at RAY_ADDRESS={address} ({error}). Start it "
      "with `ray start --head`, or unset RAY_ADDRESS for a local one."
    ) from None


def loopback_variables(home: pathlib.Path) -> dict[str, str]:
  """Returns the environment in which Ray connects to loopback only.

  It asks cloud metadata addresses where it runs, unless its home holds a
  cluster's config.
  """
  (home / "ray_bootstrap_config.yaml").write_text("{}")
  return {"HOME": str(home), **_QUIET}


@contextlib.contextmanager
def prepared() -> Iterator[dict[str, Any]]:
  """Yields the arguments of `ray.init`. Import Ray only inside this."""
  # Under `uv run`, Ray would copy the current folder and install it afresh.
  variables = {"RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0"}
  if address := named():
    with spawning.environment(variables | _QUIET):
      yield {"address": address}
    return
  with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
    variables |= PATIENT | loopback_variables(pathlib.Path(home))
    with spawning.environment(variables):
      yield {
        "address": "local",
        "num_cpus": cpu_count.available(),
        "include_dashboard": False,
        "object_store_memory": _SMALLEST_STORE,
        "_temp_dir": home,
      }


def requests(
  program: program_lib.Program, machines: Sequence[Resources]
) -> dict[str, dict[str, Any]]:
  """Returns what a node of each role asks for, as options of a Ray actor.

  Each asks for a CPU, and a learner also for a GPU if there is any. Where there
  are too few of either, they ask for equal shares. If some machines have the
  resource `opre_<role>`, that role runs only on those.
  """
  roles: list[str] = [node.role for node in program.nodes]
  options: dict[str, dict[str, Any]] = {role: {} for role in roles}
  pools = {}
  for role, asked in options.items():
    pool = {i for i, machine in enumerate(machines) if machine.get("CPU")}
    resource = f"opre_{role}"
    if marked := {i for i in pool if machines[i].get(resource)}:
      pool, asked["resources"] = marked, {resource: _TOKEN}
    with_gpus = {i for i in pool if machines[i].get("GPU")}
    if role == "learner" and with_gpus:
      pool = with_gpus
      gpus = sum(machines[i]["GPU"] for i in pool)
      asked["num_gpus"] = _share(gpus, roles.count(role))
    pools[role] = pool
  cpu = min(
    _share(
      sum(machines[i]["CPU"] for i in pool),
      sum(bool(pools[role] & pool) for role in roles),
    )
    for pool in pools.values()
  )
  return {role: asked | {"num_cpus": cpu} for role, asked in options.items()}


def _share(units: float, users: int) -> float:
  """Ray never splits one request over two units, and counts to 4 decimals."""
  if not units:  # An autoscaler may yet bring some.
    return 1
  return max(1, 10_000 // math.ceil(users / units)) / 10_000
