"""An LSTM's loop over time and its gradient, as a `custom_op.Kernel`.

On a CPU, a loop in TensorFlow's graph costs more than the arithmetic inside it.
"""

import numpy as np

from opre.core import jit
from opre.networks.cpu import aligned
from opre.networks.cpu import kernels
from opre.networks.cpu import matmul


def forward(
  x: np.ndarray,
  w: np.ndarray,
  b: np.ndarray,
  hidden: np.ndarray,
  cell: np.ndarray,
  first: np.ndarray,
) -> tuple[np.ndarray, ...]:
  """Unrolls the LSTM.

  Args:
    x: [T, B, F].
    w: [F + H, 4H], for the input and then the hidden state.
    b: [4H].
    hidden: [B, H].
    cell: [B, H].
    first: bool [T, B]. The state is zeroed before these rows.

  Returns:
    The outputs and cells [T, B, H], what w multiplied [T, B, F + H], and the
    activated gates [T, B, 4H].
  """
  sizes = (cell.shape[1], cell.shape[1], *w.shape)
  results = tuple(aligned.empty(*first.shape, size) for size in sizes)
  _forward(x, matmul.pack(w), b, hidden.copy(), cell.copy(), first, *results)
  return results


def backward(
  d_outputs: np.ndarray,
  x: np.ndarray,
  w: np.ndarray,
  b: np.ndarray,
  hidden: np.ndarray,
  cell: np.ndarray,
  first: np.ndarray,
  *saved: np.ndarray,
) -> tuple[np.ndarray, ...]:
  """Returns the gradients of `forward`'s outputs for all but `first`."""
  results = tuple(aligned.zeros(*a.shape) for a in (x, w, b, hidden, cell))
  _backward(d_outputs, matmul.pack(w.T.copy()), cell, first, *saved, *results)
  return results


@jit.cached
def _reset(state: np.ndarray, first: np.ndarray, out: np.ndarray) -> None:
  """Copies state [B, H] to `out`, with zeros where an episode begins."""
  for b in range(len(first)):
    for u in range(state.shape[1]):
      out[b, u] = 0 if first[b] else state[b, u]


@jit.cached
def _forward(
  x: np.ndarray,
  blocks: np.ndarray,
  bias: np.ndarray,
  hidden: np.ndarray,
  cell: np.ndarray,
  first: np.ndarray,
  outputs: np.ndarray,
  cells: np.ndarray,
  joined: np.ndarray,
  gates: np.ndarray,
) -> None:
  features = x.shape[2]
  for t in range(len(first)):
    _reset(outputs[t - 1] if t else hidden, first[t], hidden)
    _reset(cells[t - 1] if t else cell, first[t], cell)
    for b in range(len(hidden)):
      row, tail = joined[t, b], joined[t, b, features:]
      for u in range(features):
        row[u] = x[t, b, u]
      for u in range(len(tail)):
        tail[u] = hidden[b, u]
    matmul.affine(joined[t], blocks, bias, gates[t])
    kernels.lstm_step(gates[t], cell, outputs[t], cells[t])


@jit.cached
def _backward(
  d_outputs: np.ndarray,
  transposed: np.ndarray,
  cell: np.ndarray,
  first: np.ndarray,
  cells: np.ndarray,
  joined: np.ndarray,
  gates: np.ndarray,
  d_x: np.ndarray,
  d_w: np.ndarray,
  d_b: np.ndarray,
  d_hidden: np.ndarray,
  d_cell: np.ndarray,
) -> None:
  """Adds to the last five, which start as zeros."""
  length, batch, features = d_x.shape
  before, d_joined = np.empty_like(d_cell), np.empty_like(joined[0])
  # The weights' gradient waits for enough steps to make a product worth while.
  steps = max(1, matmul.ROWS // batch)
  d_gates = np.empty((steps * batch, len(d_b)), np.float32)
  rows = joined.reshape(length * batch, -1)
  for t in range(length - 1, -1, -1):
    _reset(cells[t - 1] if t else cell, first[t], before)
    for b in range(batch):
      for u in range(d_hidden.shape[1]):
        d_hidden[b, u] += d_outputs[t, b, u]
    d_now = d_gates[t % steps * batch :][:batch]
    kernels.lstm_step_gradient(
      gates[t], before, cells[t], d_hidden, d_cell, d_now
    )
    d_joined.fill(0)
    matmul.add(d_now, transposed, d_joined)
    for b in range(batch):
      tail = d_joined[b, features:]
      for u in range(features):
        d_x[t, b, u] = d_joined[b, u]
      for u in range(len(tail)):
        d_hidden[b, u] = 0 if first[t, b] else tail[u]
    _reset(d_cell, first[t], d_cell)
    if t % steps == 0:
      waiting = rows[t * batch : (t + steps) * batch]
      matmul.add_gradients(waiting, d_gates[: len(waiting)], d_w, d_b)
