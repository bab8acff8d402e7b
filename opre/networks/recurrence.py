"""An LSTM's loop over time and its gradient, in NumPy.

On a CPU, a loop in TensorFlow's graph costs more than the arithmetic inside it.
"""

import numpy as np

from opre.networks import kernels
from opre.networks import products


def _empty(*shape: int) -> np.ndarray:
  """Allocates float32 on a 64-byte boundary, so TensorFlow need not copy it."""
  size = int(np.prod(shape))
  spare = np.empty(size + 16, np.float32)
  start = -spare.ctypes.data % 64 // 4
  return spare[start : start + size].reshape(shape)


def forward(
  projected: np.ndarray,
  w_h: np.ndarray,
  first: np.ndarray,
  hidden: np.ndarray,
  cell: np.ndarray,
) -> tuple[np.ndarray, ...]:
  """Unrolls the LSTM.

  Args:
    projected: [T, B, 4H], the inputs' share of the gates, with the bias.
    w_h: [H, 4H].
    first: bool [T, B]. The state is zeroed before these rows.
    hidden: [B, H].
    cell: [B, H].

  Returns:
    The outputs and cells [T, B, H], and the activated gates [T, B, 4H].
  """
  gates = _empty(*projected.shape)
  outputs, cells = (_empty(*first.shape, len(w_h)) for _ in range(2))
  product = products.Product(w_h)
  for t, resets in enumerate(first.any(axis=1)):
    if resets:
      hidden, cell = _reset(hidden, first[t]), _reset(cell, first[t])
    product(hidden, out=gates[t])
    kernels.lstm_step(gates[t], projected[t], cell, outputs[t], cells[t])
    hidden, cell = outputs[t], cells[t]
  return outputs, cells, gates


def backward(
  d_outputs: np.ndarray,
  w_h: np.ndarray,
  first: np.ndarray,
  hidden: np.ndarray,
  cell: np.ndarray,
  outputs: np.ndarray,
  cells: np.ndarray,
  gates: np.ndarray,
) -> tuple[np.ndarray, ...]:
  """Returns the gradients of `forward` for projected, w_h, hidden and cell."""
  d_gates = _empty(*gates.shape)
  d_hidden, d_cell = np.zeros((2, *cell.shape), np.float32)
  product = products.Product(w_h.T)
  for t, resets in reversed(list(enumerate(first.any(axis=1)))):
    before = cells[t - 1] if t else cell
    if resets:
      before = _reset(before, first[t])
    d_hidden += d_outputs[t]
    kernels.lstm_step_gradient(
      gates[t], before, cells[t], d_hidden, d_cell, d_gates[t]
    )
    product(d_gates[t], out=d_hidden)
    if resets:
      d_hidden[first[t]] = d_cell[first[t]] = 0
  inputs = np.concatenate([hidden[None], outputs[:-1]])
  inputs[first] = 0
  d_w = inputs.reshape(first.size, -1).T @ d_gates.reshape(first.size, -1)
  return d_gates, d_w, d_hidden, d_cell


def _reset(state: np.ndarray, first: np.ndarray) -> np.ndarray:
  state = state.copy()
  state[first] = 0
  return state
