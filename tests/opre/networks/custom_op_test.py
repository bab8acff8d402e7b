"""What a kernel keeps for its gradient lives as long as it is needed."""

import gc

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np
import tensorflow as tf

from opre.networks.cpu import custom_op


class _Square:
  def forward(self, x):
    return x * x, 2 * x

  def backward(self, d, x, slope):
    return (d * slope,)


def _square(x):
  return custom_op.call(_Square(), [x], x.shape)[0]


def _gradient(square, x):
  with tf.GradientTape() as tape:
    tape.watch(x)
    y = square(square(x))
  return tape.gradient(y, x)


class CustomOpTest(parameterized.TestCase):
  @parameterized.product(inner=[False, True], outer=[False, True])
  def test_two_passes_keep_their_own_arrays_and_free_them(self, inner, outer):
    square = tf.function(_square) if inner else _square
    gradient = tf.function(_gradient) if outer else _gradient
    before = set(custom_op._KEPT)
    for x in np.float32([[1, 2], [3, 4], [5, 6]] * 5):
      np.testing.assert_allclose(gradient(square, tf.constant(x)), 4 * x**3)
      square(tf.constant(x))  # No gradient ever asks for this one's.
    gc.collect()
    # TensorFlow lets go of the last call's arrays during its next.
    self.assertLessEqual(len(custom_op._KEPT.keys() - before), 3)


if __name__ == "__main__":
  absltest.main()
