"""How much of the machine this process may use."""

import math
import os

from opre.core import cgroups


def available() -> int:
  """Returns the cores that a scheduler, `taskset` or a CPU quota allows.

  Part of a core counts as one.
  """
  if hasattr(os, "sched_getaffinity"):
    allowed = len(os.sched_getaffinity(0))
  else:
    allowed = os.cpu_count() or 1
  return math.ceil(min(allowed, cgroups.cores()))
