"""The convolutions' kernel gives Sonnet's values and gradients."""

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np
import tensorflow as tf

from opre.core import transfer_config
from opre.networks import pixels
from opre.networks.cpu import convolutions
from opre.networks.cpu import modules as cpu


class ConvolutionsTest(parameterized.TestCase):
  @parameterized.parameters(
    ((70, 32, 32, 4), ((16, 4, 4), (32, 3, 2)), 128),
    ((1, 21, 13, 3), ((5, 8, 3), (37, 3, 1), (4, 1, 2)), 7),
    ((33, 3, 2, 1), ((2, 7, 1),), 40),
    ((5, 4, 4, 2), (), 3),
  )
  def test_it_equals_the_plain_torso(self, shape, layers, units):
    rng = np.random.default_rng(0)
    tf.random.set_seed(0)
    images = tf.constant(rng.integers(256, size=shape, dtype=np.uint8))
    weights = rng.standard_normal((shape[0], units), np.float32)
    sizes = transfer_config.Network(convolutions=layers, units=units)
    torso = pixels.Torso(sizes)
    torso(images)
    for variable in torso.variables:  # Biases start at 0.
      variable.assign_add(0.05 * tf.random.normal(variable.shape))

    def results(function):
      with tf.GradientTape() as tape:
        output = function(images)
        loss = tf.reduce_sum(output * weights)
      return [output, *tape.gradient(loss, torso.variables)]

    plain = results(torso)
    cpu.accelerate(torso)
    graph = tf.function(lambda: results(torso)).get_concrete_function()
    self.assertIn(
      "PyFuncStateless", [op.type for op in graph.graph.get_operations()]
    )
    for found, expected in zip(graph(), plain, strict=True):
      self.assertGreater(np.abs(expected).max(), 0)
      np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-3)

  @parameterized.parameters((1, (3, 3, 2, 4)), (0, (3, 3, 3, 4)))
  def test_it_refuses_weights_that_do_not_fit(self, stride, shape):
    w, b = np.zeros(shape, np.float32), np.zeros(4, np.float32)
    with self.assertRaisesRegex(ValueError, "do not match"):
      convolutions.Stack([stride], 1.0).forward(
        w, b, np.zeros((2, 5, 5, 3), np.uint8)
      )


if __name__ == "__main__":
  absltest.main()
