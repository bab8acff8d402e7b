"""The interquartile mean, which one lucky or failed run does not move."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from opre.analysis import intervals

# With fewer, nothing is trimmed, or the bootstrap has too little to draw from.
LEAST_RUNS = 5
_DRAWS = 10_000


def estimate(runs: Sequence[float]) -> tuple[float, intervals.Interval] | None:
  """Returns it with its 95% percentile bootstrap, if there are runs enough."""
  if len(runs) < LEAST_RUNS:
    return None
  values = np.sort(runs)
  drawn = np.random.default_rng(0).choice(values, (_DRAWS, len(values)))
  low, high = np.quantile(stats.trim_mean(drawn, 0.25, axis=1), [0.025, 0.975])
  return float(stats.trim_mean(values, 0.25)), (float(low), float(high))
