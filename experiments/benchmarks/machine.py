"""Describes the hardware and the software that a benchmark ran on."""

from collections.abc import Sequence
import datetime
from importlib import metadata
import pathlib
import platform
import re
from typing import Any

import psutil

_OURS = ("opre", "numpy", "numba", "tensorflow", "dm-reverb", "dm-sonnet")


def describe(cores: Sequence[int]) -> dict[str, Any]:
  info = pathlib.Path("/proc/cpuinfo").read_text()
  model = re.search(r"^model name\s*: (.+)$", info, re.MULTILINE)
  installed = {each.name: each.version for each in metadata.distributions()}
  return {
    "date": datetime.date.today().isoformat(),
    "processor": model[1] if model else platform.machine(),
    "vector_extensions": sorted(set(re.findall(r"\bavx(?:2|512f)\b", info))),
    "logical_cores": psutil.cpu_count(),
    "physical_cores": psutil.cpu_count(logical=False),
    "pinned_cores": list(cores),
    "memory_gb": round(psutil.virtual_memory().total / 1e9, 1),
    "system": platform.platform(),
    "python": platform.python_version(),
    "versions": {name: installed.get(name) for name in _OURS},
  }
