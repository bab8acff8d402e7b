"""The maximum-entropy equilibrium as one conic program, solved by Clarabel."""

import clarabel
import numpy as np
from scipy import sparse


def maximum_entropy(payoffs):
  """Maximises sum(t), with t_i <= -p_i log p_i, A p <= 0 and sum(p) = 1."""
  n = len(payoffs)
  # Clarabel's constraints read `limits - rows @ (p, t)` is in the cones.
  exponential = np.zeros((n, 3, 2 * n))  # (t_i, p_i, 1) for each player.
  exponential[:, 0, n:] = exponential[:, 1, :n] = -np.eye(n)
  rows = np.vstack(
    [
      np.r_[np.ones(n), np.zeros(n)],
      np.c_[payoffs, np.zeros((n, n))],
      exponential.reshape(3 * n, 2 * n),
    ]
  )
  limits = np.r_[1, np.zeros(n), np.tile([0, 0, 1], n)]
  cones = [clarabel.ZeroConeT(1), clarabel.NonnegativeConeT(n)]
  cones += [clarabel.ExponentialConeT()] * n
  settings = clarabel.DefaultSettings()
  settings.verbose = False
  solution = clarabel.DefaultSolver(
    sparse.csc_matrix((2 * n, 2 * n)),
    np.r_[np.zeros(n), -np.ones(n)],
    sparse.csc_matrix(rows),
    limits,
    cones,
    settings,
  ).solve()
  return np.array(solution.x[:n])
