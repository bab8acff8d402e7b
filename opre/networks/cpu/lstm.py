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
    The outputs [T, B, H] and the last cell [B, H]. Then, for `backward`, every
    cell, what w multiplied [T, B, F + H], and the activated gates [T, B, 4H].
  """
  sizes = (cell.shape[1], cell.shape[1], *w.shape)
  kept = [aligned.empty(*first.shape, size) for size in sizes]
  _forward(x, matmul.pack(w), b, hidden.copy(), cell.copy(), first, *kept)
  return kept[0], kept[1][-1].copy(), *kept[1:]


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
  results = aligned.empty(*x.shape), *map(aligned.like, (w, b, hidden, cell))
  to_x, to_hidden = (matmul.pack(y.T.copy()) for y in np.split(w, [x.shape[2]]))
  _backward(d_outputs, to_x, to_hidden, cell, first, *saved[1:], *results)
  return results


@jit.cached
def _reset(state: np.ndarray, first: np.ndarray, out: np.ndarray) -> None:
  """Copies state [B, H] to `out`, with zeros where an episode begins."""
  for b in range(len(first)):
    for u in range(state.shape[1]):
      out[b, u] = state[b, u]
    if first[b]:
      out[b] = 0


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
  for t in range(len(first)):
    _reset(outputs[t - 1] if t else hidden, first[t], hidden)
    _reset(cells[t - 1] if t else cell, first[t], cell)
    now = joined[t]
    kernels.put_columns(x[t], now, 0)
    kernels.put_columns(hidden, now, x.shape[2])
    matmul.affine(now, blocks, bias, gates[t], matmul.LINEAR)
    kernels.lstm_step(gates[t], cell, outputs[t], cells[t])


@jit.cached
def _backward(
  d_outputs: np.ndarray,
  to_x: np.ndarray,
  to_hidden: np.ndarray,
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
  """Fills d_x, and adds to the four after it, which start as zeros."""
  length, batch, _ = d_x.shape
  before = np.empty_like(d_cell)
  # All but the state's gradient wait for enough rows to make a product pay.
  steps = max(1, matmul.ROWS // batch)
  d_gates = np.empty((steps * batch, len(d_b)), np.float32)
  rows, d_rows = (
    joined.reshape(length * batch, -1),
    d_x.reshape(length * batch, -1),
  )
  for t in range(length - 1, -1, -1):
    _reset(cells[t - 1] if t else cell, first[t], before)
    for b in range(batch):
      for u in range(d_hidden.shape[1]):
        d_hidden[b, u] += d_outputs[t, b, u]
    d_now = d_gates[t % steps * batch :][:batch]
    kernels.lstm_step_gradient(
      gates[t], before, cells[t], d_hidden, d_cell, d_now
    )
    matmul.times(d_now, to_hidden, d_hidden)
    for b in range(batch):
      if first[t, b]:
        d_hidden[b] = d_cell[b] = 0
    if t % steps == 0:
      part = slice(t * batch, (t + steps) * batch)
      waiting = d_gates[: len(rows[part])]
      matmul.times(waiting, to_x, d_rows[part])
      matmul.add_gradients(rows[part], waiting, d_w, d_b)
