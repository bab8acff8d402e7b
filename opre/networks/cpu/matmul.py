"""Matrix products of a few rows with one fixed matrix, in numba.

BLAS repacks the matrix for every product, which for a few rows costs as much as
the product. Here it is packed once. All arrays are float32.
"""

import numpy as np

from opre.core import jit
from opre.networks.cpu import tiles

ROWS = 16 * tiles.ROWS  # So many at a time stay in the processor's caches.
_WIDTH = tiles.COLUMNS


@jit.cached
def pack(w: np.ndarray) -> np.ndarray:
  """Cuts w [K, M], whose rows are contiguous, into blocks [-1, K, columns]."""
  depth, size = w.shape
  whole, rest = divmod(size, _WIDTH)
  count = whole + (rest > 0)
  spare = np.empty(count * depth * _WIDTH + 16, np.float32)
  start = -np.int64(spare.ctypes.data) % 64 // 4  # At a line of the cache.
  blocks = spare[start:][: len(spare) - 16].reshape(count, depth, _WIDTH)
  for block in range(whole):
    for k in range(depth):
      part = w[k, block * _WIDTH :]
      for u in range(_WIDTH):
        blocks[block, k, u] = part[u]
  if rest:
    for k in range(depth):
      for u in range(_WIDTH):
        blocks[whole, k, u] = w[k, whole * _WIDTH + u] if u < rest else 0
  return blocks


@jit.cached
def add(x: np.ndarray, blocks: np.ndarray, out: np.ndarray) -> None:
  """Adds `x @ w` to out [N, M], whose rows are contiguous, given `pack(w)`."""
  whole, rest = divmod(out.shape[1], _WIDTH)
  if (len(x), x.shape[1], whole + (rest > 0)) != (
    len(out),
    blocks.shape[1],
    len(blocks),
  ):
    raise ValueError("The shapes of a matrix product do not match.")
  for start in range(0, len(x), ROWS):
    stop = min(start + ROWS, len(x))
    for block in range(whole):
      w = blocks[block]
      for row in range(start, stop, tiles.ROWS):
        tiles.accumulate(x, w, out, row, block * _WIDTH)
    if rest:
      spare = np.zeros((stop - start, _WIDTH), np.float32)
      rows, w = x[start:stop], blocks[whole]
      for row in range(0, len(rows), tiles.ROWS):
        tiles.accumulate(rows, w, spare, row, 0)
      for n in range(len(rows)):
        for u in range(rest):
          out[start + n, whole * _WIDTH + u] += spare[n, u]


@jit.cached
def affine(
  x: np.ndarray, blocks: np.ndarray, b: np.ndarray, out: np.ndarray
) -> None:
  """Fills `out` with `x @ w + b`."""
  for n in range(out.shape[0]):
    for u in range(out.shape[1]):
      out[n, u] = b[u]
  add(x, blocks, out)


@jit.cached
def grouped(x: np.ndarray, blocks: np.ndarray, b: np.ndarray) -> np.ndarray:
  """Maps x [N, G x K] to [N, G, M], by a packed matrix and a bias per group."""
  out = np.empty((len(x), *b.shape), np.float32)
  depth = blocks.shape[2]
  for g in range(len(b)):
    affine(x[:, g * depth : (g + 1) * depth], blocks[g], b[g], out[:, g])
  return out


@jit.cached
def add_gradients(
  x: np.ndarray, d_out: np.ndarray, d_w: np.ndarray, d_b: np.ndarray
) -> None:
  """Adds the gradients of `affine` for w and b."""
  for start in range(0, len(x), ROWS):
    part = d_out[start : start + ROWS]
    add(x[start : start + ROWS].T, pack(part), d_w)
    for n in range(part.shape[0]):
      for u in range(part.shape[1]):
        d_b[u] += part[n, u]


class Affine:
  """Maps x [N, K] to `x @ w + b`, for any N."""

  def __init__(self, w: np.ndarray, b: np.ndarray):
    self._blocks, self._b = pack(w), b

  def __call__(self, x: np.ndarray) -> np.ndarray:
    out = np.empty((len(x), len(self._b)), np.float32)
    affine(x, self._blocks, self._b, out)
    return out
