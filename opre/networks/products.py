"""Matrix products of a few rows with one fixed matrix."""

import numba
import numpy as np
from scipy import linalg  # noqa: F401  Its BLAS is numba's. See `multiply`.

# OpenBLAS repacks both matrices for every product of more multiplications than
# this, which for a few rows costs as much as the product.
_SMALL = 1_000_000
_COLUMNS = 64
_FEWEST_ROWS = 24  # In a piece. With fewer, the matrix is split too.


def columns(w: np.ndarray, rows: int) -> np.ndarray:
  """Returns w as `multiply` takes it for so many rows: [blocks, inputs, -1]."""
  inputs, outputs = w.shape
  if min(rows, _FEWEST_ROWS) * w.size <= _SMALL or outputs % _COLUMNS:
    return np.ascontiguousarray(w)[None]
  return w.reshape(inputs, -1, _COLUMNS).swapaxes(0, 1).copy()


@numba.njit(cache=True)
def multiply(x: np.ndarray, blocks: np.ndarray, out: np.ndarray) -> None:
  """Fills `out` with `x @ w`, in pieces that OpenBLAS does not repack.

  SciPy's BLAS is loaded with this module, so a later limit on threads holds.

  Args:
    x: [N, inputs], C-contiguous.
    blocks: From `columns`.
    out: [N, outputs], C-contiguous.
  """
  count, inputs, width = blocks.shape
  piece = _SMALL // (inputs * width)
  if piece < min(len(x), _FEWEST_ROWS):
    piece = len(x)
  elif piece < len(x):
    piece -= piece % 12  # The kernels work on 6 or 12 rows at a time.
  spare = np.empty((min(piece, len(x)) * (count > 1), width), np.float32)
  for start in range(0, len(x), max(piece, 1)):
    rows, result = x[start : start + piece], out[start : start + piece]
    if count == 1:
      np.dot(rows, blocks[0], result)
      continue
    for block in range(count):
      np.dot(rows, blocks[block], spare[: len(rows)])
      for n in range(len(rows)):
        part = result[n, block * width : (block + 1) * width]
        for u in range(width):
          part[u] = spare[n, u]


class Product:
  """Computes `x @ w` for any number of rows."""

  def __init__(self, w: np.ndarray):
    self._blocks = columns(w, _FEWEST_ROWS)
    self._outputs = w.shape[1]

  def __call__(self, x: np.ndarray) -> np.ndarray:
    """Maps x [N, inputs], which is C-contiguous, to [N, outputs]."""
    out = np.empty((len(x), self._outputs), np.float32)
    multiply(x, self._blocks, out)
    return out
