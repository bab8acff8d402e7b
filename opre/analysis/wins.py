"""Decides whether a table holds wins, and out of what."""

from typing import Literal

import numpy as np

from opre.io import payoff_csv

Kind = Literal["auto", "payoffs", "win_rates", "counts"]

# How far the wins of two players may sum from their total, through noise: the
# median pair, and the root mean square of all.
_SLACK, _SPREAD = 0.1, 0.15


def total(
  grid: payoff_csv.Grid, kind: Kind, out_of: float | None
) -> float | np.ndarray | None:
  """Returns what the entries are wins out of, or None if they are payoffs.

  Args:
    grid: The table.
    kind: What the user says that it holds. Counts give a total for each pair.
    out_of: The total, if the user has given it.
  """
  values = np.nan_to_num(grid.values)
  np.fill_diagonal(values, 0)
  if kind == "payoffs" or (kind == "auto" and values.min() < 0):
    return None
  if kind == "auto" and not values.any():
    return None
  grid.refuse(values < 0, "is not a win rate or count. Try --kind=payoffs.")
  if kind == "counts":
    games = grid.values + grid.values.T
    np.fill_diagonal(games, 1)
    grid.refuse(~(games > 0), "needs both players' wins, and not both 0.")
    return games
  whole = out_of or _shown(grid, values.max())
  if not whole and kind == "win_rates" and values.max() <= 1:
    whole = 1
  if not whole:
    raise _unclear(grid)
  grid.refuse(values > whole, f"is not a win rate out of {whole:g}.")
  return whole


def _shown(grid: payoff_csv.Grid, most: float) -> float | None:
  """Returns the total that mirrored entries sum to, if they show one."""
  sums = _sums(grid)
  sums = sums[~np.isnan(sums)]
  if not len(sums):
    return None
  diagonal = grid.values.diagonal()
  diagonal = diagonal[~np.isnan(diagonal)]
  totals = [1.0, 100.0, *([2 * np.median(diagonal)] if len(diagonal) else [])]
  if most <= 1:
    totals = [1.0]
  elif len(sums) > 1 and np.ptp(sums) <= 1e-9 * most:
    totals.insert(0, sums[0])
  elif len(totals) > 2 and np.allclose(sums, totals[2]):
    totals.reverse()
  if len(set(diagonal)) > 1:  # It was measured, and is no placeholder.
    sums = np.r_[sums, 2 * diagonal]
  for whole in totals:
    if whole >= most > 0:
      excess = sums / whole - 1
      spread = np.sqrt(np.mean(excess**2))
      if abs(np.median(excess)) <= _SLACK + 1e-9 and spread <= _SPREAD:
        return float(whole)
  return None


def _sums(grid: payoff_csv.Grid) -> np.ndarray:
  return (grid.values + grid.values.T)[np.triu_indices(len(grid.names), 1)]


def _unclear(grid: payoff_csv.Grid) -> Exception:
  sums = _sums(grid)
  found = "has no mirror image"
  pair = 0
  if not np.isnan(sums).all():
    pair = int(np.nanargmax(np.abs(sums - np.nanmedian(sums))))
    found = f"and its mirror image sum to {sums[pair]:g}"
  i, j = np.transpose(np.triu_indices(len(grid.names), 1))[pair]
  if np.isnan(grid.values[i, j]):
    i, j = j, i
  return grid.error(
    i,
    j,
    f"{found}. No entry is negative, and the table shows no common total, so"
    " it may not be zero-sum. Say what the numbers are: --out_of=N for wins out"
    " of N with draws (1 for fractions, 100 for percentages), --kind=counts for"
    " wins out of each pair's sum, or --kind=payoffs.",
  )
