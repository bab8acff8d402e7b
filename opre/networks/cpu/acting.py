"""Numba kernels for one step of the seats that act.

`rows` lists those seats. An array with a row for every seat is changed in
place, and the others have a row for each of `rows`.
"""

import numpy as np

from opre.core import jit
from opre.networks.cpu import kernels
from opre.networks.cpu import matmul


@jit.cached
def remember(
  x: np.ndarray,
  shares: np.ndarray,
  blocks: np.ndarray,
  bias: np.ndarray,
  rows: np.ndarray,
  first: np.ndarray,
  hidden: np.ndarray,
  cell: np.ndarray,
) -> np.ndarray:
  """Steps the LSTM on x and shares, from zeros where `first`, and returns h."""
  size, inputs = cell.shape[1], x.shape[1] + shares.shape[1]
  output = np.empty((len(rows), size), np.float32)
  for start in range(0, len(rows), matmul.ROWS):
    part = slice(start, start + matmul.ROWS)
    seats, after = rows[part], output[part]
    before = np.zeros((3, len(seats), size), np.float32)
    for n, seat in enumerate(seats):
      if not first[start + n]:
        for u in range(size):
          before[0, n, u] = hidden[seat, u]
        for u in range(size):
          before[1, n, u] = cell[seat, u]
    joined = np.empty((len(seats), inputs + size), np.float32)
    kernels.put_columns(x[part], joined, 0)
    kernels.put_columns(shares[part], joined, x.shape[1])
    kernels.put_columns(before[0], joined, inputs)
    gates = np.empty((len(seats), 4 * size), np.float32)
    matmul.affine(joined, blocks, bias, gates, matmul.LINEAR)
    kernels.lstm_step(gates, before[1], after, before[2])
    for n, seat in enumerate(seats):
      for u in range(size):
        hidden[seat, u] = after[n, u]
      for u in range(size):
        cell[seat, u] = before[2, n, u]
  return output


@jit.cached
def options(
  x: np.ndarray,
  hidden_blocks: np.ndarray,
  hidden_b: np.ndarray,
  blocks: np.ndarray,
  b: np.ndarray,
) -> np.ndarray:
  """Returns eta's logits [N, K, A], given each option's two packed layers."""
  eta = np.empty((len(x), *b.shape), np.float32)
  spare = np.empty((matmul.ROWS, hidden_b.shape[1]), np.float32)
  logits = np.empty((matmul.ROWS, b.shape[1]), np.float32)
  for k in range(len(b)):
    for start in range(0, len(x), matmul.ROWS):
      part = x[start : start + matmul.ROWS]
      units = spare[: len(part)]
      matmul.affine(part, hidden_blocks[k], hidden_b[k], units, matmul.RELU)
      matmul.affine(units, blocks[k], b[k], logits[: len(part)], matmul.LINEAR)
      for n in range(len(part)):
        for a in range(b.shape[1]):
          eta[start + n, k, a] = logits[n, a]
  return eta


@jit.cached
def believe(
  logits: np.ndarray,
  weight: float,
  noise: np.ndarray,
  rows: np.ndarray,
  p: np.ndarray,
  option: np.ndarray,
) -> None:
  """Sets p from its logits, and `option` to `argmax(weight logits + noise)`."""
  probs = kernels.softmax(logits)
  for n, seat in enumerate(rows):
    best = -np.inf
    for k in range(logits.shape[1]):
      p[seat, k] = probs[n, k]
      score = weight * logits[n, k] + noise[seat, k]
      if score > best:
        best, option[seat] = score, k


@jit.cached
def choose(
  eta: np.ndarray,
  uniforms: np.ndarray,
  mixes: bool,
  rows: np.ndarray,
  p: np.ndarray,
  option: np.ndarray,
  action: np.ndarray,
  log_prob: np.ndarray,
) -> None:
  """Samples `action` from eta's logits [N, K, A], and sets its `log_prob`.

  The options are mixed by p if `mixes`. Otherwise `option` acts alone.
  """
  _, count, num_actions = eta.shape
  if not mixes:
    held = np.empty((len(rows), 1, num_actions), np.float32)
    for n, seat in enumerate(rows):
      for a in range(num_actions):
        held[n, 0, a] = eta[n, option[seat], a]
    eta, count = held, 1
  probs = kernels.softmax(eta.reshape(-1, num_actions))
  for n, seat in enumerate(rows):
    left, chosen, action[seat] = uniforms[n], np.float32(0), 0
    for a in range(num_actions):
      mixed = np.float32(0) if mixes else probs[n, a]
      for k in range(count if mixes else 0):
        mixed += p[seat, k] * probs[n * count + k, a]
      if mixed > 1e-30:  # A masked action is never taken, even by rounding.
        action[seat], chosen = a, mixed
        left -= mixed
        if left < 0:
          break
    log_prob[seat] = np.log(chosen)
