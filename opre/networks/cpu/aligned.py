"""Arrays of float32 on 64-byte boundaries, which TensorFlow need not copy."""

import math

import numpy as np


def empty(*shape: int) -> np.ndarray:
  size = math.prod(shape)
  spare = np.empty(size + 16, np.float32)
  start = -spare.ctypes.data % 64 // 4
  return spare[start : start + size].reshape(shape)


def zeros(*shape: int) -> np.ndarray:
  array = empty(*shape)
  array.fill(0)
  return array


def like(array: np.ndarray) -> np.ndarray:
  """Returns zeros of that shape."""
  return zeros(*array.shape)
