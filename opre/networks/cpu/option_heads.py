"""The options' MLPs and their gradient, as a `custom_op.Kernel`.

One option takes a few rows through both layers while they are in the cache.
"""

import numpy as np

from opre.core import jit
from opre.networks.cpu import aligned
from opre.networks.cpu import kernels
from opre.networks.cpu import matmul


def forward(
  x: np.ndarray,
  hidden_w: np.ndarray,
  hidden_b: np.ndarray,
  w: np.ndarray,
  b: np.ndarray,
) -> tuple[np.ndarray, ...]:
  """Returns the logits [K, A, N] and the hidden units [K, N, U].

  Args:
    x: [N, H].
    hidden_w: [K, H, U].
    hidden_b: [K, U].
    w: [K, U, A].
    b: [K, A].
  """
  results = (
    aligned.empty(*b.shape, len(x)),
    aligned.empty(len(b), len(x), w.shape[1]),
  )
  _forward(x, hidden_w, hidden_b, w, b, *results)
  return results


def backward(
  d_logits: np.ndarray,
  x: np.ndarray,
  hidden_w: np.ndarray,
  hidden_b: np.ndarray,
  w: np.ndarray,
  b: np.ndarray,
  hidden: np.ndarray,
) -> tuple[np.ndarray, ...]:
  """Returns the gradients of `forward`'s logits for each of its arguments."""
  first, second = (a.swapaxes(1, 2).copy() for a in (hidden_w, w))
  d_x, d_hidden_w, d_hidden_b, d_w = map(
    aligned.like, (x, hidden_w, hidden_b, second)
  )
  _backward(
    d_logits, x, first, second, hidden, d_x, d_hidden_w, d_hidden_b, d_w
  )
  return d_x, d_hidden_w, d_hidden_b, d_w.swapaxes(1, 2), d_logits.sum(2)


@jit.cached
def _forward(
  x: np.ndarray,
  hidden_w: np.ndarray,
  hidden_b: np.ndarray,
  w: np.ndarray,
  b: np.ndarray,
  logits: np.ndarray,
  hidden: np.ndarray,
) -> None:
  spare = np.empty((matmul.ROWS, b.shape[1]), np.float32)
  for k in range(len(b)):
    first, second = matmul.pack(hidden_w[k]), matmul.pack(w[k])
    for start in range(0, len(x), matmul.ROWS):
      rows = slice(start, start + matmul.ROWS)
      units = hidden[k][rows]
      matmul.affine(x[rows], first, hidden_b[k], units, matmul.RELU)
      matmul.affine(units, second, b[k], spare[: len(units)], matmul.LINEAR)
      for a in range(b.shape[1]):
        for n in range(len(units)):
          logits[k, a, start + n] = spare[n, a]


@jit.cached
def _backward(
  d_logits: np.ndarray,
  x: np.ndarray,
  hidden_w_transposed: np.ndarray,
  w_transposed: np.ndarray,
  hidden: np.ndarray,
  d_x: np.ndarray,
  d_hidden_w: np.ndarray,
  d_hidden_b: np.ndarray,
  d_w_transposed: np.ndarray,
) -> None:
  """Adds to the last four, which start as zeros."""
  for k in range(len(hidden)):
    first = matmul.pack(hidden_w_transposed[k])
    second = matmul.pack(w_transposed[k])
    for start in range(0, len(x), matmul.ROWS):
      rows = slice(start, start + matmul.ROWS)
      units, d_out = hidden[k][rows], d_logits[k][:, rows].copy()
      matmul.add(d_out, matmul.pack(units), d_w_transposed[k])
      d_units = np.empty_like(units)
      matmul.times(d_out.T, second, d_units)
      kernels.relu_gradient(units, d_units)
      matmul.add_gradients(x[rows], d_units, d_hidden_w[k], d_hidden_b[k])
      matmul.add(d_units, first, d_x[rows])
