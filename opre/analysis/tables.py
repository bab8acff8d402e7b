"""Tables of payoffs, and their CSV files."""

from collections.abc import Mapping, Sequence
import dataclasses
import os
from typing import Any, Literal

import numpy as np

from opre.analysis import grids
from opre.analysis import spreadsheets
from opre.core import errors

Kind = Literal["auto", "payoffs", "win_rates"]

# How far from 1 the win rates of two players may typically sum, through noise.
_SLACK = 0.1


@dataclasses.dataclass(frozen=True, eq=False)
class Table:
  """What each player wins from each other.

  Attributes:
    names: N names, all different.
    payoffs: Antisymmetric [N, N]: what the row wins from the column.
    standard_errors: Symmetric [N, N], if known.
    architectures: By player's name, for those that have one.
    populations: By player's name, for those that belong to one.
    notes: Sentences for the reader, on how the table was made.
    asymmetry: The most that an entry moved to make the table antisymmetric.
    source: Where it came from, as JSON values.
  """

  names: tuple[str, ...]
  payoffs: np.ndarray
  standard_errors: np.ndarray | None = None
  architectures: Mapping[str, str] = dataclasses.field(default_factory=dict)
  populations: Mapping[str, str] = dataclasses.field(default_factory=dict)
  notes: tuple[str, ...] = ()
  asymmetry: float = 0.0
  source: Mapping[str, Any] = dataclasses.field(default_factory=dict)


def to_csv(names: Sequence[str], values: np.ndarray) -> bytes:
  """Returns a square table with its names in the first row and column."""
  rows = zip(names, (values + 0.0).tolist(), strict=True)  # Without -0.0.
  return spreadsheets.to_csv([["", *names], *([name, *r] for name, r in rows)])


def read(
  path: str | os.PathLike[str],
  kind: Kind = "auto",
  standard_errors: str | os.PathLike[str] | None = None,
) -> Table:
  """Reads a table of payoffs or win rates from anywhere.

  A player named `group/member` belongs to that group, which serves as both its
  population and its architecture.

  Args:
    path: A CSV file.
    kind: What its numbers are. Win rates W become the payoffs W - W.T.
    standard_errors: A CSV file with those of the payoffs. Without it, they are
      estimated from how far the table is from antisymmetric.
  """
  grid = grids.read(path)
  is_triangle = _is_triangle(grid)
  whole = _whole_of_win_rates(grid, kind, is_triangle)
  values, notes = grid.values, []
  if whole:
    values = 2 * values / whole - 1
    np.fill_diagonal(values, 0)
    notes.append(
      "Read as win rates: a payoff is the row's win rate minus the column's,"
      " from -1 to 1."
    )
  if is_triangle:
    values = np.where(np.isnan(values), -values.T, values)
    notes.append("Half of the table is blank, and was filled in from the rest.")
  values = np.nan_to_num(values)
  payoffs, moved = (values - values.T) / 2, (values + values.T) / 2
  moved[np.abs(moved) < 1e-12 * np.abs(values).max()] = 0
  if moved.any():
    notes.append(
      f"Made antisymmetric: entries moved by up to {np.abs(moved).max():.3g}"
      f" (root mean square {_rms(moved):.3g}; that of the payoffs is"
      f" {_rms(payoffs):.3g})."
    )
  if not whole and _rms(moved) > _rms(payoffs):
    notes.append("That is more than what remains: is the game zero-sum?")
  # The two measurements of a pair differ by as much noise as their mean has.
  # What all pairs share, such as a seat's advantage or draws, is not noise.
  noise = moved[np.triu_indices(len(moved), 1)]
  spread = None
  if standard_errors is not None:
    spread = _standard_errors(standard_errors, grid.names)
  elif len(noise) > 1 and np.ptp(noise) > 1e-9 * np.abs(values).max():
    spread = noise.std(ddof=1) * (1 - np.eye(len(moved)))
    notes.append(
      f"Each payoff's standard error is taken as {spread.max():.3g}, from the"
      " disagreement between the table's halves."
    )
  groups = {name: name.rpartition("/")[0] for name in grid.names}
  groups = {name: group for name, group in groups.items() if group}
  return Table(
    names=grid.names,
    payoffs=payoffs,
    standard_errors=spread,
    architectures=groups,
    populations=groups,
    notes=tuple(notes),
    asymmetry=float(np.abs(moved).max()),
    source={"file": str(path)},
  )


def _is_triangle(grid: grids.Grid) -> bool:
  """Returns whether one half is blank. Any other gap is refused."""
  blank = np.isnan(grid.values)
  np.fill_diagonal(blank, False)
  lower = np.tri(len(blank), k=-1, dtype=bool)
  if len(blank) > 2 and ((blank == lower).all() or (blank == lower.T).all()):
    return True
  if blank.any():
    i, j = np.argwhere(blank)[0]
    raise grid.error(i, j, "has no value. Put a number there.")
  return False


def _whole_of_win_rates(grid: grids.Grid, kind: Kind, is_triangle: bool) -> int:
  """Returns 1 for win rates, 100 for percentages, and 0 for payoffs."""
  values = np.nan_to_num(grid.values)
  np.fill_diagonal(values, 0)
  if kind == "payoffs" or (kind == "auto" and values.min() < 0):
    return 0
  if kind == "auto" and not values.any():
    return 0
  whole = 1 if values.max() <= 1 else 100
  sums = (values + values.T) / whole
  if kind == "win_rates":
    wrong = np.argwhere((values < 0) | (values > whole))
    if len(wrong):
      i, j = wrong[0]
      raise grid.error(i, j, "is not a win rate. Try --kind=payoffs.")
    return whole
  pairs = np.triu_indices(len(sums), 1)
  typical = np.median(sums[pairs])
  # Draws lower the sums. Only with fractions is that the likely reason.
  lowest = 0 if whole == 1 else 1 - _SLACK
  if is_triangle or values.max() > whole or not lowest <= typical <= 1 + _SLACK:
    worst = np.argmax(np.abs(sums[pairs] - 1))
    i, j = pairs[0][worst], pairs[1][worst]
    raise grid.error(
      i,
      j,
      f"and its mirror image sum to {values[i, j] + values[j, i]:g}, and no"
      " entry is negative. Say what the numbers are, with --kind=payoffs or"
      " --kind=win_rates.",
    )
  return whole


def _standard_errors(
  path: str | os.PathLike[str], names: Sequence[str]
) -> np.ndarray:
  grid = grids.read(path)
  if different := set(names) ^ set(grid.names):
    raise errors.UserError(
      f"{path} must name the same players as the payoffs, but only one of the"
      f" two has {min(different)!r:.40}."
    )
  values = grid.values
  if _is_triangle(grid):
    values = np.where(np.isnan(values), values.T, values)
  np.fill_diagonal(values, 0)
  if values.min() < 0:
    i, j = np.argwhere(values < 0)[0]
    raise grid.error(i, j, "is negative, so it is not a standard error.")
  order = [grid.names.index(name) for name in names]
  return ((values + values.T) / 2)[np.ix_(order, order)]


def _rms(values: np.ndarray) -> float:
  return float(np.sqrt(np.mean(values**2)))
