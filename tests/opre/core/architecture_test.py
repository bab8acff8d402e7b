"""How a network reads a game's specs."""

from absl.testing import absltest
from absl.testing import parameterized
from dm_env import specs
import numpy as np

from opre.core import architecture
from opre.core import errors
from opre.core import game
from tests.agents import tiny


class ArchitectureTest(parameterized.TestCase):
  @parameterized.parameters(
    (specs.BoundedArray((2,), np.int8, -3, 60), "codes"),
    (specs.BoundedArray((2,), np.int8, -128, 127), "counts"),
    (specs.BoundedArray((2,), np.int32, 0, 64), "counts"),
    (specs.BoundedArray((2, 2, 3), np.uint8, 0, 1), "codes"),
    (specs.BoundedArray((2, 2, 3), np.uint8, 0, 255), "image"),
    (specs.Array((2, 2, 3), np.int32), "counts"),
    (specs.BoundedArray((2,), np.float32, 0, 1), "vector"),
    (specs.Array((2,), bool), "vector"),
  )
  def test_kinds(self, spec, kind):
    self.assertEqual(architecture.inputs({"x": spec})[0].kind, kind)

  @parameterized.parameters(
    {"critic": "factorised"}, {"critic": "concatenated"}, {"prediction": True}
  )
  def test_hindsight_needs_something_concealed(self, **heads):
    spec = game.GameSpec("solo", 1, 2, {"x": specs.Array((), np.float32)})
    with self.assertRaisesRegex(errors.UserError, "solo.*--agent=baseline"):
      architecture.Architecture(spec, tiny.NETWORK, architecture.Heads(**heads))


if __name__ == "__main__":
  absltest.main()
