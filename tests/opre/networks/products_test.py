from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from opre.networks import products


class ProductTest(parameterized.TestCase):
  @parameterized.named_parameters(
    ("whole", 5, 7, 3),
    ("rows", 96, 64, 256),
    ("columns", 16, 128, 512),
    ("too_many_rows", 1001, 64, 256),
    ("odd_columns", 17, 128, 500),
  )
  def test_equals_the_plain_product(self, rows, inputs, outputs):
    rng = np.random.default_rng(0)
    w = rng.standard_normal((outputs, inputs), np.float32).T
    product = products.Product(w)
    for out in (None, np.full((rows, outputs), np.nan, np.float32)):
      x = rng.standard_normal((rows, inputs), np.float32)
      result = product(x, out)
      np.testing.assert_allclose(result, x.astype(float) @ w, atol=1e-4)
      self.assertTrue(out is None or result is out)


if __name__ == "__main__":
  absltest.main()
