"""Turns objects into the names that a run stores and its processes load."""

from collections.abc import Mapping
import os
import sys
import types
from typing import Any

from opre import environments
from opre.agents import table
from opre.core import errors

_NAMED = ("agent", "game", "init", "opponents", "evaluation.opponents")


def named(changes: Mapping[str, Any]) -> dict[str, Any]:
  """Returns settings with a name for each object. None leaves one unset."""
  found: dict[str, Any] = {}
  for key, value in changes.items():
    if key == "game" and hasattr(value, "batch") and not callable(value):
      name, rules = value.spec.name, value.spec.rules
      stock = {} if ":" in name else environments.make(name).spec.rules
      changed = [r for r in rules if r not in stock or rules[r] != stock[r]]
      found |= {"game": name} | {f"game.{r}": rules[r] for r in changed}
    elif key in _NAMED and not isinstance(value, float | int | Mapping | None):
      found[key] = name_of(value)
    elif value is not None:
      found[key] = value
  return found


def name_of(value: Any) -> str:
  """Returns what one types for an agent, a game's factory, or players."""
  if isinstance(value, str | os.PathLike):
    return os.fspath(value)
  if isinstance(value, list | tuple):
    return ",".join(map(name_of, value))
  for name, agent in table.AGENTS.items():
    if value is agent:
      return name
  if callable(value) or isinstance(value, table.Agent):
    # Modules are listed as they finish loading, so its own is the first.
    for module in list(sys.modules.values()):
      is_plain = type(module) is types.ModuleType
      if is_plain and module.__name__ not in ("__main__", "builtins"):
        for name, each in vars(module).items():
          if each is value:
            return f"{module.__name__}:{name}"
  raise errors.UserError(
    f"A run cannot store {value!r:.60}, or send it to its processes. Pass a "
    "class, a function or a table.Agent from the top level of a module that "
    "you import, and not from the script or the notebook itself."
  )
