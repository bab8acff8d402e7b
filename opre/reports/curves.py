"""Learning curves: from each run's points to a mean with its interval."""

from collections.abc import Sequence
import dataclasses
from typing import NamedTuple

import numpy as np

from opre.analysis import intervals

MAX_POINTS = 500

_MAX_BINS = 80


class Series(NamedTuple):
  """Values at rising steps. There is at least one."""

  steps: np.ndarray
  values: np.ndarray


# An independent run: one series, or a population's, which are averaged.
Replicate = Sequence[Series]


@dataclasses.dataclass(frozen=True, eq=False)
class Curve:
  """A mean over independent runs, as arrays with one entry for each point.

  Attributes:
    steps: Rising.
    mean: Over the runs that have reached each point.
    low: Of Student's 95% interval; NaN where there is only one run.
    high: Likewise.
    runs: How many there are; NaN if that is not known.
  """

  steps: np.ndarray
  mean: np.ndarray
  low: np.ndarray
  high: np.ndarray
  runs: np.ndarray


def of_scores(runs: Sequence[Replicate], period: int, budget: int) -> Curve:
  """Averages scores that were taken about every `period` steps.

  Args:
    runs: At least one.
    period: Members save a little past each multiple of it, and their scores
      are interpolated to those multiples.
    budget: The steps that were asked for, which members overshoot too.
  """
  end = min(budget, max(map(_reach, runs)))
  grid = np.arange(0, end + 1, max(period, end // MAX_POINTS))
  if end == budget != grid[-1] or end - grid[-1] > period / 4:
    grid = np.append(grid, end)
  return at(grid, runs)


def at(grid: np.ndarray, runs: Sequence[Replicate]) -> Curve:
  """Interpolates each series to `grid`, but never past its ends."""
  return _over_runs(
    grid,
    [[np.interp(grid, *each, np.nan, np.nan) for each in run] for run in runs],
  )


def of_rates(runs: Sequence[Replicate], budget: int) -> Curve:
  """Averages values that each describe the steps since the one before.

  A point is the mean over an equal bin of steps that ends there.
  """
  end = min(budget, max(map(_reach, runs)))
  lines = max(len(each.steps) for run in runs for each in run)
  edges = np.linspace(0, end, min(lines, _MAX_BINS) + 1).round()
  edges = np.unique(edges)

  def binned(series: Series) -> np.ndarray:
    steps = np.r_[0, series.steps]
    area = np.r_[0, np.cumsum(series.values * np.diff(steps))]
    return np.diff(np.interp(edges, steps, area, right=np.nan)) / np.diff(edges)

  return _over_runs(edges[1:], [list(map(binned, run)) for run in runs])


def _reach(run: Replicate) -> int:
  return int(min(series.steps[-1] for series in run))


def _over_runs(grid: np.ndarray, runs: Sequence[Sequence[np.ndarray]]) -> Curve:
  values = np.array([np.mean(members, axis=0) for members in runs])
  points = []
  for steps, column in zip(grid, values.T, strict=True):
    if len(samples := column[~np.isnan(column)]):
      low, high = intervals.student(samples) or (np.nan, np.nan)
      points.append((steps, samples.mean(), low, high, len(samples)))
  return Curve(*np.reshape(points, (-1, 5)).T)
