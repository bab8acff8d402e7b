"""SOAP is Adam in a basis that follows the gradients."""

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np
import sonnet as snt
import tensorflow as tf

from opre.agents import cpu_soap
from opre.agents import soap


def _rotation(size, rng):
  return np.linalg.qr(rng.normal(size=(size, size)))[0].astype(np.float32)


def _descend(x, gradients, momentum=0.0, kind=soap.Soap):
  """Returns the optimiser after it has applied these gradients to x."""
  optimiser = kind(0.01, momentum)
  for gradient in gradients:
    optimiser.apply([tf.constant(gradient)], [x])
    optimiser.refresh()
  return optimiser


class SoapTest(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    self.rng = np.random.default_rng(0)

  @parameterized.parameters(
    ((5,), 90, 0.0), ((5,), 90, 0.9), ((4, 3), 40, 0.9), ((2, 4, 3), 40, 0.0)
  )
  def test_it_is_adam_on_a_vector_and_until_the_first_refresh(
    self, shape, steps, momentum
  ):
    # They are bounded, so that no step is long enough to be clipped.
    gradients = self.rng.uniform(-1, 1, (steps, *shape)).astype(np.float32)
    ours, theirs = (tf.Variable(tf.zeros(shape)) for _ in range(2))
    _descend(ours, gradients, momentum)
    adam = snt.optimizers.Adam(0.01, momentum)
    for gradient in gradients:
      adam.apply([tf.constant(gradient)], [theirs])
    np.testing.assert_allclose(ours, theirs, atol=1e-5)

  def test_a_direction_that_was_long_quiet_moves_by_three_rates_at_most(self):
    x = tf.Variable(tf.zeros(1))
    optimiser = _descend(x, np.zeros((1, 1), np.float32))
    optimiser.step.assign(10_000)
    optimiser.apply([tf.ones(1)], [x])  # Adam would move by 31 rates.
    np.testing.assert_allclose(x, [-0.03], rtol=1e-5)

  def test_the_bases_become_the_gradients_principal_axes(self):
    rows, columns = _rotation(4, self.rng), _rotation(3, self.rng)
    scales = np.outer([1, 4, 16, 64], [1, 5, 25])
    noise = (scales * self.rng.normal(size=(80, 4, 3))).astype(np.float32)
    optimiser = _descend(
      tf.Variable(tf.zeros((4, 3))), rows @ noise @ columns.T
    )
    for axis, true in zip(optimiser.axes[0], (rows, columns), strict=True):
      overlap = np.abs(true.T @ axis.basis.numpy())
      np.testing.assert_allclose(np.diag(overlap), 1, atol=0.02)
    # The variances have been carried over: the largest is on the last axes.
    variances = optimiser.v[0].numpy()
    self.assertEqual(variances.argmax(), variances.size - 1)

  def test_unlike_adam_it_moves_as_far_along_a_weak_direction(self):
    axes = np.float32([[1, 1], [1, -1]]) / np.sqrt(np.float32(2))
    noise = self.rng.normal(size=(1200, 2, 4)) * [[1], [0.2]]

    def weak_over_strong(make):
      x = tf.Variable(tf.zeros((2, 4)))
      optimiser = make(x)
      apply = tf.function(lambda g: optimiser.apply([g], [x]))
      path = []
      for gradient in axes @ noise.astype(np.float32):
        apply(gradient)
        getattr(optimiser, "refresh", lambda: None)()
        path.append(axes.T @ x.numpy())
      strong, weak = np.diff(path[-200:], axis=0).std(axis=(0, 2))
      return weak / strong

    self.assertBetween(
      weak_over_strong(lambda x: soap.Soap(0.01, 0.0)), 0.7, 1.1
    )
    self.assertLess(
      weak_over_strong(lambda x: snt.optimizers.Adam(0.01, 0.0)), 0.3
    )

  @parameterized.parameters(
    ((), 0.0), ((5,), 0.9), ((9, 35), 0.0), ((2, 4, 3), 0.9), ((513, 2), 0.0)
  )
  def test_the_cpu_kernels_take_the_same_steps(self, shape, momentum):
    # Far-apart scales, so that rounding cannot swap two eigenvectors.
    scales = np.ones(shape)
    for axis, size in enumerate(shape):
      scales.swapaxes(axis, -1)[:] *= np.geomspace(1, 30, size)
    noise = scales * self.rng.normal(size=(45, *shape))
    plain, fast = (tf.Variable(tf.zeros(shape)) for _ in range(2))
    theirs = _descend(plain, noise.astype("f4"), momentum)
    ours = _descend(fast, noise.astype("f4"), momentum, cpu_soap.Soap)
    np.testing.assert_allclose(fast, plain, atol=1e-4)
    for name in ("m", "v"):
      (a,), (b,) = getattr(ours, name), getattr(theirs, name)
      np.testing.assert_allclose(a.numpy(), b.numpy(), rtol=2e-3, atol=1e-4)

  def test_a_long_axis_is_not_rotated(self):
    x = tf.Variable(tf.zeros((513, 3)))
    (axes,) = _descend(x, np.zeros((1, 513, 3), np.float32)).axes
    self.assertEqual([axis.basis.shape for axis in axes], [(3, 3)])


if __name__ == "__main__":
  absltest.main()
