"""How far a tournament's results could move if it were played again."""

from collections.abc import Callable, Iterator
from concurrent import futures

import numpy as np
import threadpoolctl

from opre.core import cpu_count
from opre.core import seeding


def default_draws(num_players: int) -> int:
  """Returns 200, or as few as 20 for tables that take seconds to solve."""
  return int(np.clip(200 * (200 / num_players) ** 2, 20, 200))


def redrawn(
  measure: Callable[[np.ndarray], np.ndarray],
  payoffs: np.ndarray,
  standard_errors: np.ndarray,
  draws: int,
  seed: int,
) -> Iterator[np.ndarray]:
  """Yields `measure` of tables drawn around `payoffs`, using every core.

  This is a parametric bootstrap: each pair's payoff, a mean over episodes, is
  drawn from a normal distribution with its standard error.
  """

  def draw(index: int) -> np.ndarray:
    rng = np.random.default_rng(seeding.derive(seed, "bootstrap", index))
    noise = np.triu(rng.normal(size=payoffs.shape) * standard_errors, 1)
    return measure(payoffs + noise - noise.T)

  # Threads are enough, because HiGHS releases the interpreter's lock.
  with (
    threadpoolctl.threadpool_limits(1),
    futures.ThreadPoolExecutor(cpu_count.available()) as pool,
  ):
    yield from pool.map(draw, range(draws))
