"""95% confidence intervals."""

import math

import numpy as np
import numpy.typing as npt
from scipy import special

Interval = tuple[float, float]


def student(samples: npt.ArrayLike) -> Interval | None:
  """Returns Student's interval for the mean, or None for fewer than two."""
  values = np.asarray(samples, float)
  if len(values) < 2:
    return None
  error = values.std(ddof=1) / math.sqrt(len(values))
  half = special.stdtrit(len(values) - 1, 0.975) * error
  return float(values.mean() - half), float(values.mean() + half)


def wilson(successes: int, trials: int) -> Interval:
  """Returns Wilson's interval for a rate, which holds near 0 and 1 too."""
  z = special.ndtri(0.975)
  centre = successes + z**2 / 2
  half = z * math.sqrt(successes * (trials - successes) / trials + z**2 / 4)
  low, high = (centre + np.array([-half, half])) / (trials + z**2)
  return max(0.0, float(low)), min(1.0, float(high))
