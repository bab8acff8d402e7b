"""An LSTM's loop over time and its gradient, in numba.

On a CPU, a loop in TensorFlow's graph costs more than the arithmetic inside it.
"""

import numba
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
  w = products.columns(w_h, len(cell))
  read = _plain(projected, w, first, hidden, cell)
  _forward(*read + [outputs, cells, gates])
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
  inputs = np.empty_like(outputs)
  d_hidden, d_cell = np.zeros((2, *cell.shape), np.float32)
  w = products.columns(w_h.T, len(cell))
  read = _plain(d_outputs, w, first, hidden, cell, outputs, cells, gates)
  _backward(*read + [inputs, d_gates, d_hidden, d_cell])
  d_w = inputs.reshape(first.size, -1).T @ d_gates.reshape(first.size, -1)
  return d_gates, d_w, d_hidden, d_cell


def _plain(*arrays: np.ndarray) -> list[np.ndarray]:
  """Gives each argument one numba type, so that a loop is compiled once."""
  views = [np.ascontiguousarray(array).view() for array in arrays]
  for view in views:
    view.flags.writeable = False
  return views


@numba.njit(cache=True)
def _reset(state: np.ndarray, first: np.ndarray, out: np.ndarray) -> None:
  """Copies state [B, H] to `out`, with zeros where an episode begins."""
  for b in range(len(first)):
    for u in range(state.shape[1]):
      out[b, u] = 0 if first[b] else state[b, u]


@numba.njit(cache=True)
def _forward(
  projected: np.ndarray,
  w_h: np.ndarray,
  first: np.ndarray,
  hidden: np.ndarray,
  cell: np.ndarray,
  outputs: np.ndarray,
  cells: np.ndarray,
  gates: np.ndarray,
) -> None:
  hidden, cell = hidden.copy(), cell.copy()
  for t in range(len(first)):
    _reset(outputs[t - 1] if t else hidden, first[t], hidden)
    _reset(cells[t - 1] if t else cell, first[t], cell)
    products.multiply(hidden, w_h, gates[t])
    kernels.lstm_step(gates[t], projected[t], cell, outputs[t], cells[t])


@numba.njit(cache=True)
def _backward(
  d_outputs: np.ndarray,
  w_h_transposed: np.ndarray,
  first: np.ndarray,
  hidden: np.ndarray,
  cell: np.ndarray,
  outputs: np.ndarray,
  cells: np.ndarray,
  gates: np.ndarray,
  inputs: np.ndarray,
  d_gates: np.ndarray,
  d_hidden: np.ndarray,
  d_cell: np.ndarray,
) -> None:
  """Fills the last four. `inputs` is the hidden state that each step read."""
  before = np.empty_like(d_cell)
  for t in range(len(first) - 1, -1, -1):
    _reset(outputs[t - 1] if t else hidden, first[t], inputs[t])
    _reset(cells[t - 1] if t else cell, first[t], before)
    for b in range(d_hidden.shape[0]):
      for u in range(d_hidden.shape[1]):
        d_hidden[b, u] += d_outputs[t, b, u]
    kernels.lstm_step_gradient(
      gates[t], before, cells[t], d_hidden, d_cell, d_gates[t]
    )
    products.multiply(d_gates[t], w_h_transposed, d_hidden)
    _reset(d_hidden, first[t], d_hidden)
    _reset(d_cell, first[t], d_cell)
