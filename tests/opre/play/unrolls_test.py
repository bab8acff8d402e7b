"""Pseudo-rewards. tests/agents/population_actor_test.py checks the unrolls."""

from absl.testing import absltest
from absl.testing import parameterized

from opre.core import errors
from opre.play import unrolls
from tests.agents import tracing

_SPEC = tracing.Game(pseudo_reward=True).spec


class PayTest(parameterized.TestCase):
  @parameterized.parameters(
    ([], [[0, 1], [0, 1]]),
    ([{"moves": 2}], [[2, 1], [2, 1]]),
    ([{"pseudo_reward": 0}, {"moves": -5}], [[0, 0], [-5, 1]]),
  )
  def test_rows(self, given, expected):
    self.assertEqual(unrolls.pay(_SPEC, given, 2).tolist(), expected)

  @parameterized.parameters(
    ([{}, {}, {}], "3 entries.*each of the 2"),
    ([{"move": 1}], "Did you mean 'moves'"),
  )
  def test_mistakes(self, given, message):
    with self.assertRaisesRegex(errors.UserError, message):
      unrolls.pay(_SPEC, given, 2)


if __name__ == "__main__":
  absltest.main()
