"""The maximum-entropy Nash equilibrium, and effective diversity.

A table A is antisymmetric, so the game's value is 0 and a mixture p is an
equilibrium exactly when A p <= 0. That set has no interior, which costs a
general convex solver its accuracy. So linear programs (HiGHS) first find the
players that are in any equilibrium, and entropy is then maximised over those
alone (L-BFGS-B), where the problem is smooth.
"""

import numpy as np
from scipy import linalg
from scipy import optimize
from scipy import special

from opre.core import errors

# Payoffs that differ by less than this fraction of the largest are ties.
_TIE = 1e-8

# The most that a player may gain against the result, in the same unit.
_GAP = 1e-6


def maximum_entropy(payoffs: np.ndarray) -> np.ndarray:
  """Returns the weights [N] of the equilibrium with the greatest entropy.

  Args:
    payoffs: Antisymmetric [N, N]: what the row wins from the column.
  """
  table = _normalised(payoffs)
  beats_all = (table + np.eye(len(table)) > 0).all(axis=1)
  if beats_all.any():
    return beats_all.astype(float)
  weights = _any_equilibrium(table)
  weights = _spread(table, weights, _support(table, weights))
  if not (table @ weights).max() <= _GAP:
    raise errors.RunError("The solver's Nash equilibrium can be exploited.")
  return weights


def effective_diversity(payoffs: np.ndarray, weights: np.ndarray) -> float:
  """Returns the sum of p_i p_j max(A_ij, 0) (Balduzzi et al., 2019)."""
  return float(weights @ np.maximum(payoffs, 0) @ weights)


def _normalised(payoffs: np.ndarray) -> np.ndarray:
  table = np.asarray(payoffs, float)
  if table.ndim != 2 or table.shape[0] != table.shape[1] or not table.size:
    raise errors.UserError(f"Payoffs must be square, not {table.shape}.")
  if not np.isfinite(table).all():
    raise errors.UserError("Payoffs must be finite.")
  table = table / (np.abs(table).max() or 1)
  if np.abs(table + table.T).max() > _GAP:
    raise errors.UserError("Payoffs must be antisymmetric: use (A - A.T) / 2.")
  return np.where(np.abs(table - table.T) < _TIE, 0, table - table.T) / 2


def _any_equilibrium(table: np.ndarray) -> np.ndarray:
  """The textbook program, with every payoff raised to be positive."""
  ones = np.ones(len(table))
  solution = _linear_program(-ones, A_ub=table + 2, b_ub=ones)
  return np.maximum(solution, 0) / solution.sum()


def _support(table: np.ndarray, weights: np.ndarray) -> np.ndarray:
  """Returns who has weight in any equilibrium, given one of them.

  By Tucker's theorem, there is an equilibrium in which every player either has
  weight or loses to it, and none does both. Only those that draw against
  `weights` while having none of it are in doubt, and a step d towards that
  equilibrium settles them.
  """
  support = weights > _TIE
  drawing = support | (table @ weights > -_TIE)
  doubtful = ~support[drawing]
  if not doubtful.any():
    return support
  block = table[np.ix_(drawing, drawing)]
  # The steps that keep the sum at 1 and the support drawing.
  _, steps = _split(np.r_[block[~doubtful], np.ones((1, len(block)))])
  joins, gains = steps.T[doubtful], block[doubtful] @ steps.T
  # Maximise t, with d_i >= 0, (A d)_i <= 0 and d_i - (A d)_i >= t.
  rows = np.r_[-joins, gains, gains - joins]
  rows[np.abs(rows) < _TIE] = 0
  step = _linear_program(
    np.r_[np.zeros(len(steps)), -1],
    A_ub=np.c_[rows, np.arange(len(rows)) >= 2 * len(joins)],
    b_ub=np.zeros(len(rows)),
    bounds=(-1, 1),
  )[:-1]
  support[drawing & ~support] = joins @ step > np.abs(gains @ step) + _GAP
  return support


def _spread(
  table: np.ndarray, weights: np.ndarray, support: np.ndarray
) -> np.ndarray:
  """Moves `weights` to the greatest entropy among the equilibria.

  Those in the support must all go on drawing, and the others must not win.
  The dual of that problem is a log-sum-exp with bounds for its only
  constraints, and the weights are a softmax of its solution.
  """
  start = weights[support] / weights[support].sum()
  draws = table[np.ix_(support, support)]
  fixed, steps = _split(np.r_[draws, np.ones((1, len(start)))])
  result = np.zeros(len(table))
  if not len(steps):  # There is only one equilibrium.
    result[support] = start
    return result
  outsiders = table[np.ix_(~support, support)]
  # What the draws already fix is taken out, to condition the problem well.
  free = outsiders @ steps.T @ steps
  lengths = np.linalg.norm(free, axis=1)
  moved = lengths > _TIE
  room = np.maximum(-outsiders[moved] @ start, 0) / lengths[moved]
  rows = np.r_[fixed, free[moved] / lengths[moved, None]]
  limits = rows @ start + np.r_[np.zeros(len(fixed)), room]

  def dual(multipliers: np.ndarray) -> tuple[float, np.ndarray]:
    logits = -multipliers @ rows
    value = special.logsumexp(logits) + multipliers @ limits
    return value, limits - rows @ special.softmax(logits)

  solution = optimize.minimize(
    dual,
    np.zeros(len(rows)),
    jac=True,
    method="L-BFGS-B",
    bounds=[(None, None)] * len(fixed) + [(0, None)] * len(room),
    options={"ftol": 0, "gtol": 1e-12, "maxcor": 50},
  )
  result[support] = special.softmax(-solution.x @ rows)
  return result


def _split(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
  """Returns orthonormal rows that span the row space, and the null space."""
  _, sizes, directions = linalg.svd(matrix)
  rank = np.count_nonzero(sizes > _TIE)
  return directions[:rank], directions[rank:]


def _linear_program(costs: np.ndarray, **constraints: object) -> np.ndarray:
  """Minimises, by simplex if the faster interior-point method stalls."""
  for method, steps in (("highs-ipm", 200), ("highs-ds", 1000 * len(costs))):
    options = {
      "maxiter": steps,
      "presolve": False,  # It finds nothing in a dense table.
      "primal_feasibility_tolerance": _TIE / 10,
      "dual_feasibility_tolerance": _TIE / 10,
    }
    result = optimize.linprog(
      costs, method=method, options=options, **constraints
    )
    if result.success:
      return result.x
  raise errors.RunError(f"No Nash equilibrium was found: {result.message}")
