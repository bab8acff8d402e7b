"""Reads `--grid` and `--seeds`, and gives each point of the grid a folder."""

from collections.abc import Iterator, Mapping, Sequence
import dataclasses
import hashlib
import itertools
import json
import math
import os
import re
from typing import Any

import numpy as np

from opre.core import errors
from opre.core import layers
from opre.core import values as values_lib
from opre.experiments.training import naming

MAX_JOBS = 1000

# The name of an axis whose values each change several settings together.
CASES = "cases"

_ASSIGNMENT = re.compile(r"\s*([\w.]+)\s*=(.*)", re.DOTALL)
_MAX_FOLDER_NAME = 100

Axes = dict[str, list[Any]]


@dataclasses.dataclass(frozen=True)
class Point:
  """One value from each axis.

  Attributes:
    changes: New values by dotted name, in the order of the axes.
  """

  changes: Mapping[str, Any]

  def label(self) -> str:
    pairs = (f"{name}={show(value)}" for name, value in self.changes.items())
    return " ".join(pairs) or "no changes"

  def folder(self) -> str:
    """Returns a name that depends on the changes alone, not on their order.

    It has no comma, so that a job's folder can be named in a list of players.
    """
    pairs = sorted(self.changes.items())
    exact = "+".join(f"{name}={show(value)}" for name, value in pairs)
    name = re.sub(r"[^a-z0-9_.+=-]+", "-", exact.lower())[:_MAX_FOLDER_NAME]
    if name != exact:
      name += "-" + hashlib.sha256(exact.encode()).hexdigest()[:8]
    return name or "base"


def show(value: Any) -> str:
  if isinstance(value, str):
    return value
  return json.dumps(value, separators=(",", ":"), default=str)


def axes(grid: Mapping[str, Any] | Sequence[str] | layers.Path) -> Axes:
  """Reads a mapping, or items that are each `name=[values]` or a TOML file."""
  found: Axes = {}
  items = [grid] if isinstance(grid, Mapping | str | os.PathLike) else grid
  for item in items:
    for name, values in _dotted(_table(item)):
      if name in found:
        raise errors.UserError(f"--grid has {name} twice. Give it one list.")
      is_list = isinstance(values, list | tuple | range | np.ndarray)
      found[name] = list(values) if is_list else [values]
      if not found[name]:
        raise errors.UserError(f"--grid has no values for {name}.")
  return found


def seeds(given: int | Sequence[int] | str, first: int) -> Sequence[int]:
  """Reads `--seeds`: a count from `first` upwards, or a list."""
  text = str(given if np.isscalar(given) else np.asarray(given).tolist())
  count = values_lib.parse(text)
  if type(count) is int and 1 <= count <= MAX_JOBS:
    return range(first, first + count)
  listed = [] if type(count) is int else _list(text)
  if {type(s) for s in listed} != {int} or len(set(listed)) < len(listed):
    raise errors.UserError(
      f"--seeds takes a count from 1 to {MAX_JOBS:,}, or a list of different "
      f"seeds such as 0,1,2, not {text!r:.60}."
    )
  return listed


def points(grid: Axes, num_seeds: int) -> list[Point]:
  """Returns every combination. The last axis varies fastest."""
  size = math.prod(map(len, grid.values()))
  if size * num_seeds > MAX_JOBS:
    raise errors.UserError(
      f"{size:,} settings and {num_seeds:,} seeds make {size * num_seeds:,} "
      f"jobs, and the limit is {MAX_JOBS:,}. Split the grid."
    )
  choices = [
    [_changes(name, value) for value in values] for name, values in grid.items()
  ]
  found = []
  for combination in itertools.product(*choices):
    changes: dict[str, Any] = {}
    for name, value in itertools.chain(*combination):
      if name == "seed":
        raise errors.UserError("--grid cannot vary seed. Use --seeds.")
      if name in changes:
        raise errors.UserError(f"Two axes of --grid set {name}. Drop one.")
      changes[name] = _plain(value)
    found.append(Point(changes))
  return found


def _table(item: Mapping[str, Any] | layers.Path) -> Mapping[str, Any]:
  if isinstance(item, Mapping):
    return item
  assignment = _ASSIGNMENT.fullmatch(text := os.fspath(item))
  if assignment and not text.lower().endswith(".toml"):
    return {assignment[1]: _list(assignment[2])}
  try:
    return layers.read(text or ".")
  except errors.UserError as error:
    hint = "--grid takes name=[values], or a TOML file in UTF-8."
    raise errors.UserError(f"{error} {hint}") from None


def _changes(name: str, value: Any) -> list[tuple[str, Any]]:
  if name != CASES:
    return list(_dotted(naming.named({name: value})))
  if not isinstance(value, Mapping):
    raise errors.UserError(
      f'Each of {CASES} is a table, such as {{agent="opre", loss.kl_p=0.1}}, '
      f"not {value!r:.60}."
    )
  return list(_dotted(naming.named(value)))


def _dotted(table: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
  """Names each setting of a section, such as `loss`, as `--set` does."""
  for name, value in table.items():
    if isinstance(value, Mapping) and "." not in name and name != CASES:
      for key, item in value.items():
        is_game = (name, key) == ("game", "name")
        yield "game" if is_game else f"{name}.{key}", item
    else:
      yield name, value


def _list(text: str) -> list[Any]:
  """Reads a list, also without its brackets or the quotes that a shell ate."""
  text = text.strip()
  for attempt in (text, f"[{text}]"):
    if isinstance(parsed := values_lib.parse(attempt), list):
      return parsed
  items = text.removeprefix("[").removesuffix("]").split(",")
  return [values_lib.parse(item.strip()) for item in items if item.strip()]


def _plain(value: Any) -> Any:
  """Makes 5e6 and 5000000 one value, so that they share a folder."""
  if isinstance(value, np.generic):
    return _plain(value.item())
  if isinstance(value, list | tuple):
    return [_plain(item) for item in value]
  is_whole = isinstance(value, float) and value.is_integer()
  return int(value) if is_whole and abs(value) < 2**53 else value
