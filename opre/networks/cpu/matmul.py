"""Matrix products of a few rows with one fixed matrix, in numba.

BLAS repacks the matrix for every product, which for a few rows costs as much as
the product. Here it is packed once. All arrays are float32.
"""

import numpy as np

from opre.core import jit
from opre.networks.cpu import tiles

ROWS = 96  # So many at a time stay in the processor's caches.
_WIDTH = tiles.COLUMNS
LINEAR, RELU = -np.inf, 0.0  # Floors for a product.


@jit.cached
def pack(w: np.ndarray) -> np.ndarray:
  """Cuts w [K, M], whose rows are contiguous, into blocks [-1, K, columns]."""
  depth, size = w.shape
  whole, rest = divmod(size, _WIDTH)
  count = whole + (rest > 0)
  spare = np.empty(count * depth * _WIDTH + 16, np.float32)
  start = -np.int64(spare.ctypes.data) % 64 // 4  # At a line of the cache.
  blocks = spare[start:][: len(spare) - 16].reshape(count, depth, _WIDTH)
  for k in range(depth):
    for block in range(whole):
      at = np.uint64(block * _WIDTH)  # Unsigned, or each index is tested.
      for u in range(_WIDTH):
        blocks[block, k, u] = w[k, at + np.uint64(u)]
  if rest:
    blocks[whole] = 0
    for k in range(depth):
      for u in range(rest):
        blocks[whole, k, u] = w[k, whole * _WIDTH + u]
  return blocks


@jit.cached
def product(
  x: np.ndarray,
  blocks: np.ndarray,
  start: np.ndarray,
  out: np.ndarray,
  floor: float,
) -> None:
  """Fills out [N, M] with `max(start + x @ w, floor)`, given `pack(w)`.

  `start` is [N, M] or [1, M], and may be `out`. Their rows are contiguous.
  """
  size, whole = out.shape[1], out.shape[1] // _WIDTH
  if (
    len(x) != len(out)
    or blocks.shape[:2] != (-(-size // _WIDTH), x.shape[1])
    or (start.shape != out.shape and start.shape != (1, size))
  ):
    raise ValueError("The shapes of a matrix product do not match.")
  for first in range(0, len(x), ROWS):
    last = min(first + ROWS, len(x))
    for block in range(whole):
      w = blocks[block]
      for row in range(first, last, tiles.ROWS):
        tiles.wide(x, w, start, out, row, block * _WIDTH, floor)
    for column in range(whole * _WIDTH, size, tiles.NARROW):
      w = blocks[whole]
      for row in range(first, last, tiles.ROWS):
        tiles.narrow(x, w, start, out, row, column, floor)


@jit.cached
def add(x: np.ndarray, blocks: np.ndarray, out: np.ndarray) -> None:
  """Adds `x @ w` to `out`."""
  product(x, blocks, out, out, LINEAR)


@jit.cached
def times(x: np.ndarray, blocks: np.ndarray, out: np.ndarray) -> None:
  """Fills `out` with `x @ w`."""
  product(x, blocks, np.zeros((1, out.shape[1]), np.float32), out, LINEAR)


@jit.cached
def affine(
  x: np.ndarray,
  blocks: np.ndarray,
  b: np.ndarray,
  out: np.ndarray,
  floor: float,
) -> None:
  """Fills `out` with `max(x @ w + b, floor)`."""
  product(x, blocks, b.reshape(1, -1), out, floor)


@jit.cached
def add_gradients(
  x: np.ndarray, d_out: np.ndarray, d_w: np.ndarray, d_b: np.ndarray
) -> None:
  """Adds the gradients of a linear `affine` for w and b."""
  for start in range(0, len(x), ROWS):
    part = d_out[start : start + ROWS]
    add(x[start : start + ROWS].T, pack(part), d_w)
    for n in range(part.shape[0]):
      for u in range(part.shape[1]):
        d_b[u] += part[n, u]


class Affine:
  """Maps x [N, K] to `max(x @ w + b, floor)`, for any N."""

  def __init__(self, w: np.ndarray, b: np.ndarray, floor: float = LINEAR):
    self._blocks, self._b, self._floor = pack(w), b[None], floor

  def __call__(self, x: np.ndarray) -> np.ndarray:
    out = np.empty((len(x), self._b.shape[1]), np.float32)
    product(x, self._blocks, self._b, out, self._floor)
    return out
