"""Reads from a member's metrics where it stands, and what its options do."""

from collections.abc import Mapping
from typing import Any

from opre.core import stages

Record = Mapping[str, Any]

NOTHING_FOUND = (
  "Discovery found no distinct strategies, so training goes on without them."
)


def stage(record: Record) -> str:
  """Returns a line's stage in words, or nothing if the recipe has none."""
  if "stage" not in record:
    return ""
  return stages.ACTIVITIES[stages.Stage(record["stage"])]


def found_nothing(record: Record) -> bool:
  return bool(record.get("stage")) and not record["found"]


def habits(record: Record) -> list[str]:
  """Returns for each option the figure in which it most exceeds the rest.

  Both sides of the ratio gain 1, or what hardly ever happens would often lead.
  """
  found: list[str] = []
  while f"option_{len(found)}_episodes" in record:
    prefix = f"option_{len(found)}_episode_"
    own = (name for name in record if name.startswith(prefix))
    figures = {name.removeprefix(prefix): record[name] for name in own}
    usual = {name: record[f"episode_{name}"] for name in figures}
    excess = {
      name: (figures[name] + 1) / (usual[name] + 1)
      for name in figures
      if name != "return" and usual[name] > 0
    }
    name = max(excess, key=excess.__getitem__, default=None)
    found.append(f"{name} {figures[name]:.3g}" if name else "unused")
  return found
