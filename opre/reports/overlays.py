"""A user's own learning curves, from a CSV file."""

from collections.abc import Mapping, Sequence, Set
import dataclasses
import os
import pathlib
import re
from typing import NamedTuple

import numpy as np

from opre.core import errors
from opre.io import spreadsheets
from opre.reports import curves
from opre.reports import quantities

MAX_ROWS = 200_000
MAX_CURVES = 16

_QUANTITIES = [q.name for q in (*quantities.SCORES, *quantities.DIAGNOSTICS)]
_HEADERS = {
  "steps": ("step", "timesteps", "timestep", "env_steps", "global_step"),
  "curve": ("label", "name", "agent", "algorithm", "method"),
  "seed": ("run",),
  "game": (),
  "low": ("lower",),
  "high": ("upper",),
  "runs": (),
  **dict.fromkeys(_QUANTITIES, ()),
  # TensorBoard's export has the columns Wall time, Step and Value.
  "return": ("returns", "mean_return", "reward", "mean_reward", "value"),
}
_SUMMARIES = {"curve": ("total",), "seed": ("total", "mean", "average")}
_ROLES = {name: k for k, names in _HEADERS.items() for name in (k, *names)}


class Overlay(NamedTuple):
  """One curve. Its game is empty if it belongs on the figures of every game."""

  label: str
  game: str
  quantity: str
  curve: curves.Curve


class _Column(NamedTuple):
  position: int
  quantity: str
  label: str = ""


class _Table(NamedTuple):
  """A file, its header, and the column of each role that the header names."""

  sheet: spreadsheets.Sheet
  header: spreadsheets.SheetRow
  roles: Mapping[str, int]

  def columns(self) -> tuple[Sequence[_Column], list[str]]:
    """Returns the columns that hold values, and notes on the choice."""
    sheet, header, roles = self
    others = [
      _Column(position, quantities.RETURN.name, header.text(position))
      for position in range(len(header.cells))
      if position not in roles.values() and header.text(position)
    ]
    named = [_Column(roles[q], q) for q in _QUANTITIES if q in roles]
    columns = named or others
    if "low" in roles or "high" in roles:
      paired = "low" in roles and "high" in roles
      if not paired or len(columns) > 1 or "seed" in roles:
        raise errors.UserError(
          f"{sheet.path}: `low` and `high` go together, with one column of"
          " values and no `seed`. Remove them, or split the file."
        )
    if not others:
      return columns, []
    verb = "ignored" if named else "read as one curve of return each"
    listed = ", ".join(repr(each.label[:40]) for each in others[:MAX_CURVES])
    return columns, [f"{pathlib.Path(sheet.path).name}: {verb}: {listed}."]

  def check(self, row: spreadsheets.SheetRow) -> None:
    """Refuses a row that is not one point of one curve."""
    sheet, header, roles = self
    if len(row.cells) > len(header.cells):
      raise sheet.error(
        row,
        len(row.cells) - 1,
        "this cell has no header. Put quotation marks round any cell that holds"
        " the separator.",
      )
    if "curve" in roles and not row.text(roles["curve"]):
      raise sheet.error(row, roles["curve"], "name the curve on every row.")
    for role in roles.keys() & _SUMMARIES:
      if row.text(roles[role]).lower() in _SUMMARIES[role]:
        raise sheet.error(row, roles[role], "remove this row of summaries.")

  def steps(self, row: spreadsheets.SheetRow) -> float:
    steps = self.sheet.number(row, self.roles["steps"])
    if not 0 <= steps <= 1e15 or steps % 1:
      raise self.sheet.error(
        row,
        self.roles["steps"],
        f"steps are whole numbers from 0 to 1e15, not {steps:g}. Give them in"
        " full, as 1500000 or 1.5e6.",
      )
    return steps

  def optional(self, row: spreadsheets.SheetRow, role: str) -> float:
    """Returns a row's number for `role`, or NaN if it has none."""
    if role in self.roles and row.text(self.roles[role]):
      return self.sheet.number(row, self.roles[role])
    return np.nan


def read(path: str | os.PathLike[str]) -> tuple[list[Overlay], list[str]]:
  """Returns a file's curves, and notes on how its columns were understood."""
  sheet = spreadsheets.read(path, MAX_ROWS + 1)
  if len(sheet.rows) > MAX_ROWS:
    raise errors.UserError(
      f"{path} is over the limit of {MAX_ROWS:,} rows. Keep every n-th."
    )
  table = _table(sheet)
  columns, notes = table.columns()
  seeds: dict[tuple[str, str, str], dict[str, dict[float, list[float]]]] = {}
  labels = set()
  for row in sheet.rows[sheet.rows.index(table.header) + 1 :]:
    if row.cells == table.header.cells:  # Files that were joined end to end.
      continue
    text = {k: " ".join(row.text(i).split()) for k, i in table.roles.items()}
    table.check(row)
    steps = table.steps(row)
    extras = [table.optional(row, role) for role in ("low", "high", "runs")]
    for column in columns:
      if row.text(column.position).lower() in ("", "nan", "na", "n/a", "#n/a"):
        continue
      label = " ".join(filter(None, [text.get("curve"), column.label]))
      label = label or pathlib.Path(path).stem
      labels.add(label)
      if len(labels) > MAX_CURVES:
        raise errors.UserError(
          f"{path} has more than {MAX_CURVES} curves. Give the runs of one"
          " curve the same name, and a `seed` column."
        )
      key = (label, text.get("game", "").lower(), column.quantity)
      points = seeds.setdefault(key, {}).setdefault(text.get("seed", ""), {})
      point = [sheet.number(row, column.position), *extras]
      earlier = points.setdefault(steps, point)
      if earlier[0] != point[0]:
        raise sheet.error(
          row,
          column.position,
          f"{label!r:.40} already has another value at step {steps:,.0f}. Add a"
          " `seed` or `curve` column that tells the rows apart.",
        )
  if not seeds:
    raise errors.UserError(f"{path} has no values below its header.")
  return [Overlay(*key, _curve(runs)) for key, runs in seeds.items()], notes


def unplaced(
  path: str | os.PathLike[str], overlays: Sequence[Overlay], games: Set[str]
) -> list[str]:
  """Returns a note on the curves whose game is not among those of the runs."""
  missing = sorted({each.game for each in overlays} - games - {""})
  if not games or all(each.game in missing for each in overlays):
    raise errors.UserError(
      f"There is no run of {', '.join(missing) or 'any game'} to draw {path}"
      " on. Add one to --logdir."
    )
  return [f"Left out: curves of {game}, which has no run." for game in missing]


def _role(text: str) -> str | None:
  return _ROLES.get(re.sub(r"[\s_-]+", "_", text.lower()))


def _table(sheet: spreadsheets.Sheet) -> _Table:
  """Takes the first row that names the steps as the header."""
  for row in sheet.rows[:100]:
    named = [_role(row.text(i)) for i in range(len(row.cells))]
    if "steps" in named and len(named) > 1:
      roles: dict[str, int] = {}
      for position, role in enumerate(named):
        if role and roles.setdefault(role, position) != position:
          raise sheet.error(
            row,
            position,
            f"this column and {row.text(roles[role])!r} both give the {role}."
            " Rename or remove one.",
          )
      return _Table(sheet, row, roles)
  raise errors.UserError(
    f"{sheet.path} needs a header with `steps` and a value, such as"
    " curve,seed,steps,return, and rows of numbers below it. If it has them,"
    " make its first line `sep=,` (or its own separator)."
  )


def _curve(runs: Mapping[str, Mapping[float, list[float]]]) -> curves.Curve:
  tables = [
    np.array([[steps, *run[steps]] for steps in sorted(run)])
    for run in runs.values()
  ]
  grid = np.unique(np.concatenate([table[:, 0] for table in tables]))
  kept = np.linspace(0, len(grid) - 1, min(len(grid), 4 * curves.MAX_POINTS))
  rows = kept.round().astype(int)
  if len(tables) > 1:
    return curves.at(grid[rows], [[curves.Series(*t.T[:2])] for t in tables])
  curve = curves.Curve(*tables[0][rows].T)
  has_seed = any(runs)
  return (
    dataclasses.replace(curve, runs=np.ones(len(rows))) if has_seed else curve
  )
