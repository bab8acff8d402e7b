"""However a product is cut up, it is the plain product."""

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from opre.networks import products


class ProductTest(parameterized.TestCase):
  @parameterized.product(
    rows=[0, 1, 16, 50, 64, 72, 96, 301],
    shape=[
      (64, 256),
      (131, 256),
      (128, 512),
      (256, 64),
      (130, 200),
      (512, 128),
      (900, 70),
    ],
  )
  def test_it_equals_matmul(self, rows, shape):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((rows, shape[0]), np.float32)
    w = rng.standard_normal(shape[::-1], np.float32).T
    out = np.zeros((rows, shape[1]), np.float32)
    products.multiply(x, products.columns(w, rows), out)
    for found in (out, products.Product(w)(x)):
      np.testing.assert_allclose(found, x @ w, atol=1e-3)


if __name__ == "__main__":
  absltest.main()
