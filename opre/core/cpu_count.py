"""How much of the machine this process may use."""

import os


def available() -> int:
  """Returns the number of cores that a scheduler or `taskset` allows."""
  if hasattr(os, "sched_getaffinity"):
    return len(os.sched_getaffinity(0))
  return os.cpu_count() or 1
