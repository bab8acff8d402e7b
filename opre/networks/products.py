"""Matrix products of a few rows with one fixed matrix."""

import numpy as np

# OpenBLAS repacks both matrices for every product of more multiplications than
# this, which for a few rows costs as much as the product.
_SMALL = 1_000_000
_COLUMNS = 64


class Product:
  """Computes `x @ w`, in pieces that OpenBLAS does not repack if it can."""

  def __init__(self, w: np.ndarray):
    self._w = np.ascontiguousarray(w)
    self._blocks: np.ndarray | None = None

  def __call__(
    self, x: np.ndarray, out: np.ndarray | None = None
  ) -> np.ndarray:
    """Maps x [N, inputs] to `out` [N, outputs]. Both are C-contiguous."""
    rows, (inputs, outputs) = len(x), self._w.shape
    if out is None:
      out = np.empty((rows, outputs), np.float32)
    if rows * self._w.size <= _SMALL:
      return np.matmul(x, self._w, out=out)
    for piece in (48, 32, 24):
      if rows % piece == 0 and piece * self._w.size <= _SMALL:
        pieces = out.reshape(-1, piece, outputs)
        np.matmul(x.reshape(-1, piece, inputs), self._w, out=pieces)
        return out
    if outputs % _COLUMNS or rows * inputs * _COLUMNS > _SMALL:
      return np.matmul(x, self._w, out=out)
    if self._blocks is None:
      self._blocks = self._w.reshape(inputs, -1, _COLUMNS).swapaxes(0, 1).copy()
    np.matmul(
      x, self._blocks, out=out.reshape(rows, -1, _COLUMNS).swapaxes(0, 1)
    )
    return out
