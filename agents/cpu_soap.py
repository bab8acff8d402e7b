"""SOAP's step in numba, for a CPU. A test holds it equal to `soap.Soap`."""

from collections.abc import Sequence
import math
from typing import Any

import numpy as np
import sonnet as snt
import tensorflow as tf

from opre.agents import soap
from opre.core import jit
from opre.networks.cpu import aligned
from opre.networks.cpu import matmul

_f32 = np.float32
# Smaller sums become 0, as in TensorFlow: processors are slow on subnormals.
_TINY = np.finfo(_f32).tiny


class _Array:
  """Stands in for a `tf.Variable`, and lets a kernel change it in place."""

  def __init__(self, value: np.ndarray):
    self.value, self.shape, self.is_new = value, value.shape, True

  def numpy(self) -> np.ndarray:
    return self.value.copy()

  def assign(self, value: Any) -> None:
    self.value[...], self.is_new = value, True


class _Axis:
  """As the plain SOAP's, for a stack of matrices [S, rows, columns]."""

  def __init__(self, shape: tuple[int, ...], index: int):
    self._is_rows, size = index == -2, shape[index]
    self.covariance = _Array(aligned.zeros(*shape[:-2], size, size))
    self.basis = _Array(self.covariance.value + np.eye(size, dtype=_f32))
    self._covariances = self.covariance.value.reshape(-1, size, size)
    self._bases = self.basis.value.reshape(-1, size, size)
    self._factors: list[tuple[np.ndarray, ...]] = []

  def observe(self, gradient: np.ndarray) -> None:
    _observe(gradient, self._is_rows, self._covariances)

  def rotate(self, x: np.ndarray, back: bool = False) -> np.ndarray:
    if self.basis.is_new:
      ready = np.copy if self._is_rows else matmul.pack
      self._factors = [(ready(b), ready(b.T.copy())) for b in self._bases]
      self.basis.is_new = False
    out = np.empty_like(x)
    for i, factors in enumerate(self._factors):
      if self._is_rows:
        matmul.times(factors[not back], matmul.pack(x[i]), out[i])
      else:
        matmul.times(x[i], factors[back], out[i])
    return out

  def refresh(self, variances: _Array) -> None:
    basis, overlap = soap.turn(self.covariance.value, self.basis.value)
    v = variances.value
    variances.assign(
      overlap.swapaxes(-1, -2) @ v if self._is_rows else v @ overlap
    )
    self.basis.assign(basis)


class Soap(soap.Soap):
  """Keeps all its state in NumPy, so XLA cannot compile `apply`."""

  def __init__(self, learning_rate: tf.Variable | float, momentum: float):
    super().__init__(learning_rate, momentum)
    self.step: Any = _Array(np.zeros((), np.int64))

  @snt.once
  def _initialize(self, parameters: Sequence[tf.Variable]) -> None:
    shapes = [tuple(x.shape) for x in parameters]
    self.m, self.v = (
      [_Array(aligned.zeros(*shape)) for shape in shapes] for _ in range(2)
    )
    self.axes = [[_Axis(x, i) for i in soap.rotated_axes(x)] for x in shapes]

  def apply(
    self, updates: Sequence[tf.Tensor], parameters: Sequence[tf.Variable]
  ) -> None:
    self._initialize(parameters)
    changes = tf.numpy_function(
      self._changes,
      [self._learning_rate, *updates],
      [tf.float32] * len(updates),
    )
    for x, change in zip(parameters, tf.nest.flatten(changes), strict=True):
      x.assign_sub(change)

  @snt.no_name_scope
  def _changes(self, rate: Any, *gradients: np.ndarray) -> list[np.ndarray]:
    self.step.value += 1
    step, momentum, changes = int(self.step.value), self._momentum, []
    for gradient, m, v, axes in zip(
      gradients, self.m, self.v, self.axes, strict=True
    ):
      shape = (math.prod(m.shape[:-2]), *(1, 1, *m.shape)[-2:])
      x = mean = np.require(gradient, _f32, ["C", "W"]).reshape(shape)
      for axis in axes:
        axis.observe(x)
      if momentum:
        m.value *= _f32(momentum)
        m.value += _f32(1 - momentum) * gradient
        mean = m.value.reshape(shape) / _f32(1 - momentum**step)
      else:
        m.value[...] = gradient
      for axis in axes:
        x = axis.rotate(x)
        mean = axis.rotate(mean) if momentum else x
      x = _adam(x, mean, v.value.reshape(-1), step, float(rate))
      for axis in axes:
        x = axis.rotate(x, back=True)
      changes.append(x.reshape(m.shape))
    return changes


@jit.cached
def _observe(x: np.ndarray, is_rows: bool, covariances: np.ndarray) -> None:
  flat = covariances.reshape(-1)
  for i in range(len(flat)):
    flat[i] *= _f32(soap.COVARIANCE_DECAY)
    if abs(flat[i]) < _TINY:
      flat[i] = 0
  for i in range(len(x)):
    y = x[i].T.copy() if is_rows else x[i]
    matmul.add(y.T, matmul.pack(y), covariances[i])


@jit.cached(fastmath={"arcp", "contract"}, error_model="numpy")
def _adam(
  x: np.ndarray, mean: np.ndarray, v: np.ndarray, step: int, rate: float
) -> np.ndarray:
  """Updates the variances, and returns the step in the eigenbasis."""
  change = np.empty_like(x)
  gradient, means, flat = x.reshape(-1), mean.reshape(-1), change.reshape(-1)
  unbiased, limit = _f32(1 / (1 - soap.BETA2**step)), _f32(soap.MAX_STEP)
  for i in range(len(v)):
    square = _f32(1 - soap.BETA2) * gradient[i] * gradient[i]
    square += _f32(soap.BETA2) * v[i]
    v[i] = _f32(0) if square < _TINY else square
    ratio = means[i] / (np.sqrt(square * unbiased) + _f32(soap.EPSILON))
    flat[i] = _f32(rate) * min(max(ratio, -limit), limit)
  return change
