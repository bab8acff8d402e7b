"""Numba loops between the matrix products of the forward pass and the LSTM.

All arrays are C-contiguous, and float32 unless they hold codes or flags. The
callers check shapes. Gates are in Sonnet's order: input, forget, cell, output.
"""

import numba
import numpy as np

from opre.core import jit

_f32 = np.float32
_ONE, _TWO = _f32(1), _f32(2)
_FAST = {"arcp", "contract", "nsz", "reassoc"}
_kernel = jit.cached(fastmath=_FAST, error_model="numpy")
_inlined = numba.njit(fastmath=_FAST, error_model="numpy", inline="always")


@_inlined
def _exp(x: np.float32) -> np.float32:
  """e^x to a few units in the last place, in a form that LLVM vectorises."""
  x = min(max(x, _f32(-80)), _f32(80))
  n = np.floor(x * _f32(1.4426950408889634) + _f32(0.5))
  r = x - n * _f32(0.6931471805599453)
  series = _f32(1 / 120) + r * _f32(1 / 720)
  series = _f32(1 / 6) + r * (_f32(1 / 24) + r * series)
  series = _ONE + r * (_ONE + r * (_f32(1 / 2) + r * series))
  return series * np.int32((np.int32(n) + 127) << 23).view(np.float32)


@_inlined
def _sigmoid(x: np.float32) -> np.float32:
  return _ONE / (_ONE + _exp(-x))


@_inlined
def _tanh(x: np.float32) -> np.float32:
  return _TWO / (_ONE + _exp(-_TWO * x)) - _ONE


@_kernel
def add_rows(out: np.ndarray, table: np.ndarray, codes: np.ndarray) -> None:
  """Adds `one_hot(codes) @ table` to out [N, U], for table [cells, depth, U].

  A code out of range adds nothing, as its one-hot vector is all zeros.
  """
  cells, depth = codes.shape[1], np.uint32(table.shape[1])
  for n in range(codes.shape[0]):
    i = 0
    while i + 4 <= cells:  # Four at a time spares loads and stores of `out`.
      a, b = np.uint32(codes[n, i]), np.uint32(codes[n, i + 1])
      c, d = np.uint32(codes[n, i + 2]), np.uint32(codes[n, i + 3])
      if max(max(a, b), max(c, d)) >= depth:
        break
      for u in range(out.shape[1]):
        pair = table[i, a, u] + table[i + 1, b, u]
        out[n, u] += pair + table[i + 2, c, u] + table[i + 3, d, u]
      i += 4
    for cell in range(i, cells):
      code = np.uint32(codes[n, cell])
      if code < depth:
        for u in range(out.shape[1]):
          out[n, u] += table[cell, code, u]


@_kernel
def count_features(counts: np.ndarray, with_shares: bool) -> np.ndarray:
  """Returns the signed logarithms of counts [N, C], then perhaps the shares."""
  rows, size = counts.shape
  out = np.empty((rows, 2 * size if with_shares else size), np.float32)
  for n in range(rows):
    total = _f32(0)
    for c in range(size):
      total += abs(counts[n, c])
      out[n, c] = np.copysign(np.log1p(abs(counts[n, c])), counts[n, c])
    for c in range(out.shape[1] - size):
      out[n, size + c] = counts[n, c] / max(total, _ONE)
  return out


@_kernel
def bias_relu(x: np.ndarray, bias: np.ndarray) -> None:
  """Replaces x [N, U] with relu(x + bias)."""
  for n in range(x.shape[0]):
    for u in range(x.shape[1]):
      x[n, u] = max(x[n, u] + bias[u], _f32(0))


@_kernel
def relu_gradient(output: np.ndarray, d: np.ndarray) -> None:
  """Turns d from the gradient of a ReLU's output into that of its input."""
  outputs, flat = output.reshape(-1), d.reshape(-1)
  for i in range(len(flat)):
    flat[i] = flat[i] if outputs[i] > 0 else _f32(0)


@_kernel
def put_columns(x: np.ndarray, out: np.ndarray, start: int) -> None:
  """Copies x [N, U] into `out`, from that column on."""
  at = np.uint64(start)  # Unsigned, or each index is tested.
  for n in range(x.shape[0]):
    for u in range(x.shape[1]):
      out[n, at + np.uint64(u)] = x[n, u]


@_kernel
def lstm_step(
  gates: np.ndarray,
  cell: np.ndarray,
  next_hidden: np.ndarray,
  next_cell: np.ndarray,
) -> None:
  """One LSTM step. Replaces gates [N, 4H] with their activations."""
  size = cell.shape[1]
  for n in range(gates.shape[0]):
    row = gates[n]
    i, f = row[:size], row[size : 2 * size]
    g, o = row[2 * size : 3 * size], row[3 * size :]
    for u in range(size):
      g[u] *= _TWO
    for u in range(4 * size):
      row[u] = _sigmoid(row[u])
    for u in range(size):
      g[u] = _TWO * g[u] - _ONE
    for u in range(size):
      next_cell[n, u] = f[u] * cell[n, u] + i[u] * g[u]
    for u in range(size):
      next_hidden[n, u] = o[u] * _tanh(next_cell[n, u])


@_kernel
def lstm_step_gradient(
  gates: np.ndarray,
  cell: np.ndarray,
  next_cell: np.ndarray,
  d_hidden: np.ndarray,
  d_cell: np.ndarray,
  d_gates: np.ndarray,
) -> None:
  """Fills d_gates, and turns d_cell from the next cell's into this one's."""
  size = cell.shape[1]
  for n in range(gates.shape[0]):
    row, d = gates[n], d_gates[n]
    i, f = row[:size], row[size : 2 * size]
    g, o = row[2 * size : 3 * size], row[3 * size :]
    d_i, d_f = d[:size], d[size : 2 * size]
    d_g, d_o = d[2 * size : 3 * size], d[3 * size :]
    d_c, d_h = d_cell[n], d_hidden[n]
    for u in range(size):
      d_o[u] = _tanh(next_cell[n, u])
    for u in range(size):
      d_c[u] += d_h[u] * o[u] * (_ONE - d_o[u] * d_o[u])
    for u in range(size):
      d_o[u] *= d_h[u] * o[u] * (_ONE - o[u])
    for u in range(size):
      d_i[u] = d_c[u] * g[u] * i[u] * (_ONE - i[u])
    for u in range(size):
      d_g[u] = d_c[u] * i[u] * (_ONE - g[u] * g[u])
    for u in range(size):
      d_f[u] = d_c[u] * cell[n, u] * f[u] * (_ONE - f[u])
    for u in range(size):
      d_c[u] *= f[u]


@_kernel
def softmax(logits: np.ndarray) -> np.ndarray:
  """Returns the softmax of each row of [N, A]."""
  out = np.empty_like(logits)
  for n in range(logits.shape[0]):
    top = logits[n, 0]
    for a in range(logits.shape[1]):
      top = max(top, logits[n, a])
    for a in range(logits.shape[1]):
      out[n, a] = logits[n, a] - top
  flat = out.reshape(-1)
  for i in range(len(flat)):
    flat[i] = _exp(flat[i])
  for n in range(logits.shape[0]):
    total = _f32(0)
    for a in range(logits.shape[1]):
      total += out[n, a]
    for a in range(logits.shape[1]):
      out[n, a] /= total
  return out
