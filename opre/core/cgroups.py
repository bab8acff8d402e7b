"""The limits that a container or a job puts on this process, on Linux."""

from collections.abc import Iterator
import contextlib
import math
import pathlib

_MEMBERSHIP = pathlib.Path("/proc/self/cgroup")
_ROOT = pathlib.Path("/sys/fs/cgroup")


def cores() -> float:
  """Returns the CPU quota in cores, or infinity."""
  limits = [math.inf]
  for folder in _folders("cpu"):
    for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
      with contextlib.suppress(OSError, ValueError):  # No limit is `max`...
        text = " ".join((folder / name).read_text() for name in names)
        quota, period = map(int, text.split())
        if quota > 0:  # ...or -1.
          limits.append(quota / period)
  return min(limits)


def memory() -> float:
  """Returns the limit on memory in bytes, or infinity."""
  limits = [math.inf]
  for folder in _folders("memory"):
    for name in ("memory.max", "memory.limit_in_bytes"):
      with contextlib.suppress(OSError, ValueError):
        limits.append(int((folder / name).read_text()))
  return min(limits)


def _folders(controller: str) -> Iterator[pathlib.Path]:
  """Yields this process's groups and all above them, in versions 1 and 2.

  Some may not exist, since a container can have its own group as the root.
  """
  try:
    lines = _MEMBERSHIP.read_text().splitlines()
  except OSError:
    return
  for line in lines:
    _, controllers, path = line.split(":", 2)
    if not controllers or controller in controllers.split(","):
      root = _ROOT / controller if controllers else _ROOT
      group = pathlib.PurePath(path.lstrip("/"))
      yield from (root / each for each in (group, *group.parents))
