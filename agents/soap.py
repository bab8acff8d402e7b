"""SOAP (Vyas et al., 2024): Adam in the eigenbasis of a matrix's gradients.

One-hot cells and ReLUs are strongly correlated, so a few directions make up
nearly all of a layer's gradient, and Adam moves slowly along the others.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import sonnet as snt
import tensorflow as tf

BETA2, EPSILON = 0.999, 1e-8  # As in Sonnet's Adam.
COVARIANCE_DECAY = 0.99
_MAX_SIZE = 512  # A longer axis costs too much to rotate.
_REFRESH_STEPS = 40
# In learning rates. A direction that has long been quiet would otherwise move
# by up to 1 / sqrt(1 - BETA2) of them, which is 30.
MAX_STEP = 3.0


def rotated_axes(shape: Sequence[int]) -> list[int]:
  """Returns which of a parameter's last two axes get a basis."""
  return [i for i in (-2, -1) if len(shape) > 1 and shape[i] <= _MAX_SIZE]


def turn(
  covariance: np.ndarray, old: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
  """Returns the new basis, and the share of each old direction in each new."""
  basis = np.linalg.eigh(covariance)[1]
  return basis, np.square(old.swapaxes(-1, -2) @ basis)


class _Axis:
  """The rows or the columns of a matrix, or of a stack of matrices.

  Attributes:
    covariance: A running sum of the gradient's products along this axis.
    basis: Its eigenvectors at the last refresh, as columns.
  """

  def __init__(self, shape: tf.TensorShape, index: int):
    self._is_rows = index == -2
    identity = tf.eye(shape[index], batch_shape=shape[:-2])
    self.covariance = tf.Variable(tf.zeros_like(identity), trainable=False)
    self.basis = tf.Variable(identity, trainable=False)

  def observe(self, gradient: tf.Tensor) -> None:
    products = tf.matmul(gradient, gradient, not self._is_rows, self._is_rows)
    self.covariance.assign(COVARIANCE_DECAY * self.covariance + products)

  def rotate(
    self, x: tf.Tensor, by: tf.Tensor, back: bool = False
  ) -> tf.Tensor:
    if self._is_rows:
      return tf.matmul(by, x, transpose_a=not back)
    return tf.matmul(x, by, transpose_b=back)

  def refresh(self, variances: tf.Variable) -> None:
    """Finds the basis anew, and carries Adam's variances over to it."""
    basis, overlap = turn(self.covariance.numpy(), self.basis.numpy())
    variances.assign(self.rotate(variances, overlap))
    self.basis.assign(basis)


class Soap(snt.Optimizer):
  """Call `refresh` after each `apply`. On a vector it is Adam.

  Attributes:
    step: The number of updates so far.
    m: For each parameter, the gradient's running mean.
    v: Its running square, in the eigenbasis.
    axes: For each parameter, those of its last two axes that are rotated.
  """

  def __init__(self, learning_rate: tf.Variable | float, momentum: float):
    super().__init__(name="soap")
    self._learning_rate, self._momentum = learning_rate, momentum
    self.step = tf.Variable(0, trainable=False, dtype=tf.int64)

  @snt.once
  def _initialize(self, parameters: Sequence[tf.Variable]) -> None:
    self.m, self.v = (
      [tf.Variable(tf.zeros_like(x), trainable=False) for x in parameters]
      for _ in range(2)
    )
    self.axes: list[list[Any]] = [
      [_Axis(x.shape, index) for index in rotated_axes(x.shape)]
      for x in parameters
    ]

  def apply(
    self, updates: Sequence[tf.Tensor], parameters: Sequence[tf.Variable]
  ) -> None:
    self._initialize(parameters)
    step = tf.cast(self.step.assign_add(1), tf.float32)
    for gradient, parameter, m, v, axes in zip(
      updates, parameters, self.m, self.v, self.axes, strict=True
    ):
      for axis in axes:
        axis.observe(gradient)
      m.assign(self._momentum * m + (1 - self._momentum) * gradient)
      rotated = _rotated(gradient, axes)
      v.assign(BETA2 * v + (1 - BETA2) * tf.square(rotated))
      if self._momentum:
        rotated = _rotated(m, axes) / (1 - self._momentum**step)
      change = rotated / (tf.sqrt(v / (1 - BETA2**step)) + EPSILON)
      change = tf.clip_by_value(change, -MAX_STEP, MAX_STEP)
      parameter.assign_sub(self._learning_rate * _rotated(change, axes, True))

  @snt.no_name_scope
  def refresh(self) -> None:
    """Now and then, follows the gradients' covariance. It runs eagerly."""
    if self.step.numpy() % _REFRESH_STEPS == 0:
      for v, axes in zip(self.v, self.axes, strict=True):
        for axis in axes:
          axis.refresh(v)


def _rotated(
  x: tf.Tensor, axes: Sequence[_Axis], back: bool = False
) -> tf.Tensor:
  for axis in axes:
    x = axis.rotate(x, axis.basis, back)
  return x
