"""However a product is cut into tiles, it is the plain product."""

import functools

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from opre.networks.cpu import matmul

_close = functools.partial(np.testing.assert_allclose, atol=1e-3)


def _normal(*shapes):
  rng = np.random.default_rng(0)
  return [rng.standard_normal(shape, np.float32) for shape in shapes]


class ProductTest(parameterized.TestCase):
  @parameterized.product(
    rows=[0, 1, 7, 96, 301],
    shape=[(1, 1), (64, 256), (131, 3), (5, 33), (900, 70)],
  )
  def test_it_equals_matmul(self, rows, shape):
    x, w, b, d_out = _normal(
      (rows, shape[0]), shape, shape[1], (rows, shape[1])
    )
    _close(matmul.Affine(w, b)(x), x @ w + b)
    d_w, d_b = np.ones_like(w), np.ones_like(b)
    matmul.add_gradients(x, d_out, d_w, d_b)
    _close(d_w, 1 + x.T @ d_out)
    _close(d_b, 1 + d_out.sum(0))

  @parameterized.parameters(3, 32, 37)
  def test_it_writes_nothing_outside_its_result(self, columns):
    x, w, frame = _normal((7, 5), (5, columns), (20, 100))
    expected = frame.copy()
    expected[2:9, 3 : 3 + columns] += x @ w
    matmul.add(x, matmul.pack(w), frame[2:9, 3 : 3 + columns])
    _close(frame, expected)

  @parameterized.parameters(
    ((7, 4), (7, 64)), ((7, 5), (6, 64)), ((7, 5), (7, 128))
  )
  def test_shapes_that_do_not_match_are_refused(self, x_shape, out_shape):
    x, w, out = _normal(x_shape, (5, 64), out_shape)
    with self.assertRaisesRegex(ValueError, "do not match"):
      matmul.add(x, matmul.pack(w), out)


if __name__ == "__main__":
  absltest.main()
