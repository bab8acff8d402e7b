"""A product with one-hot vectors and its gradient, as a `custom_op.Kernel`."""

import numpy as np

from opre.core import jit
from opre.networks.cpu import aligned
from opre.networks.cpu import kernels


def forward(table: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, ...]:
  """Returns [N, U] from table [cells, depth, U] and int32 codes [N, cells]."""
  out = aligned.zeros(len(codes), table.shape[2])
  kernels.add_rows(out, table, codes)
  return (out,)


def backward(
  d_out: np.ndarray, table: np.ndarray, codes: np.ndarray
) -> tuple[np.ndarray, ...]:
  d_table = aligned.like(table)
  scatter(d_out, codes, d_table)
  return (d_table,)


@jit.cached
def scatter(d_out: np.ndarray, codes: np.ndarray, d_table: np.ndarray) -> None:
  """Adds the gradient of `kernels.add_rows` to d_table."""
  for n in range(codes.shape[0]):
    for cell in range(codes.shape[1]):
      code = np.uint32(codes[n, cell])
      if code < d_table.shape[1]:
        for u in range(d_out.shape[1]):
          d_table[cell, code, u] += d_out[n, u]
