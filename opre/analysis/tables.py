"""Tables of payoffs, and their CSV files."""

from collections.abc import Mapping, Sequence
import dataclasses
import os
from typing import Any

import numpy as np

from opre.analysis import wins
from opre.core import errors
from opre.io import columns
from opre.io import payoff_csv
from opre.io import payoff_pairs
from opre.io import spreadsheets

Kind = wins.Kind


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


def square(names: Sequence[str], values: np.ndarray) -> columns.Table:
  """Returns a table with its names in the header and the first column."""
  rows = zip(names, (values + 0.0).tolist(), strict=True)  # Without -0.0.
  return columns.Table(["", *names], [[name, *row] for name, row in rows])


def to_csv(names: Sequence[str], values: np.ndarray) -> bytes:
  return spreadsheets.to_csv(square(names, values))


def read(
  path: str | os.PathLike[str],
  kind: Kind = "auto",
  standard_errors: str | os.PathLike[str] | None = None,
  out_of: float | None = None,
) -> Table:
  """Reads a table of payoffs or wins, square or with one pair a line.

  A player named `group/member` belongs to that group, which serves as both its
  population and its architecture.

  Args:
    path: A CSV file.
    kind: What its numbers are. Wins W out of T become (W - W.T) / T.
    standard_errors: A CSV file with those of the payoffs. Without it, they are
      estimated from how far the table is from antisymmetric.
    out_of: T, if the table does not show it.
  """
  grid = _grid(path)
  values, read_as = _on_one_scale(grid, kind, out_of)
  notes = []
  if read_as:
    notes.append(
      f"Read as {read_as}: a payoff is the row's share of wins minus the"
      " column's, from -1 to 1."
    )
  twice = np.triu(~np.isnan(values + values.T), 1)
  if (np.isnan(values) != np.isnan(values.T)).any():
    values = np.where(np.isnan(values), -values.T, values)
    notes.append("Where only one half of the table is given, it was mirrored.")
  values = np.nan_to_num(values)
  payoffs, moved = (values - values.T) / 2, (values + values.T) / 2
  moved[np.abs(moved) < 1e-12 * np.abs(values).max()] = 0
  if moved.any():
    notes.append(
      f"Made antisymmetric: entries moved by up to {np.abs(moved).max():.3g}"
      f" (root mean square {_rms(moved):.3g}; that of the payoffs is"
      f" {_rms(payoffs):.3g})."
    )
  # Draws explain wins that fall short of their total, but not an excess.
  if _rms(np.maximum(moved, 0) if read_as else moved) > _rms(payoffs):
    notes.append(
      "That is more than what remains, so the table is not zero-sum, or is"
      " mostly noise. The results below do not describe it."
    )
  # The two measurements of a pair differ by as much noise as their mean has.
  # What all pairs share, such as a seat's advantage or draws, is not noise.
  noise = moved[twice]
  if read_as and moved.max() <= 0:  # Draws alone would explain it.
    noise = noise[:0]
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
    source={"file": str(path), "read_as": read_as or "payoffs"},
  )


def _grid(path: str | os.PathLike[str]) -> payoff_csv.Grid:
  sheet = spreadsheets.read(path, max_rows=payoff_pairs.MAX_ROWS + 1)
  return payoff_pairs.find(sheet) or payoff_csv.find(sheet)


def _on_one_scale(
  grid: payoff_csv.Grid, kind: Kind, out_of: float | None
) -> tuple[np.ndarray, str | None]:
  """Returns the values as payoffs and, if they were wins, what kind of wins."""
  if out_of is not None:
    if kind in ("payoffs", "counts"):
      raise errors.UserError(
        f"--out_of does nothing with --kind={kind}. Leave one out."
      )
    if not 0 < out_of < np.inf:
      raise errors.UserError(f"--out_of must be above 0, not {out_of:g}.")
    kind = "win_rates"
  if grid.is_tally:
    if kind not in ("auto", "counts"):
      raise errors.UserError(
        f"{grid.sheet.path} says how many games each pair played. Leave out"
        " --kind and --out_of."
      )
    return grid.values, "each pair's tally of games"
  if (whole := wins.total(grid, kind, out_of)) is None:
    return grid.values, None
  values = 2 * grid.values / whole - 1
  np.fill_diagonal(values, 0)
  if kind == "counts":
    return values, "counts of wins"
  return values, f"win rates out of {whole:g}"


def _standard_errors(
  path: str | os.PathLike[str], names: Sequence[str]
) -> np.ndarray:
  grid = _grid(path)
  if different := set(names) ^ set(grid.names):
    raise errors.UserError(
      f"{path} must name the same players as the payoffs, but only one of the"
      f" two has {min(different)!r:.40}."
    )
  values = np.where(np.isnan(grid.values), grid.values.T, grid.values)
  np.fill_diagonal(values, 0)
  grid.refuse(values < 0, "is negative, so it is not a standard error.")
  order = [grid.names.index(name) for name in names]
  return ((values + values.T) / 2)[np.ix_(order, order)]


def _rms(values: np.ndarray) -> float:
  return float(np.sqrt(np.mean(values**2)))
