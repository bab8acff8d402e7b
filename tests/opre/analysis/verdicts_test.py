from absl.testing import absltest
from absl.testing import parameterized

from opre.analysis import verdicts

_YES, _NO = verdicts.REPRODUCED, verdicts.NOT_REPRODUCED
_OPEN = verdicts.UNDECIDED


class VerdictsTest(parameterized.TestCase):
  # (m - 1, m, m + 1) has the interval m +- 4.303 / sqrt(3) = m +- 2.484.
  @parameterized.parameters(
    ([4, 5, 6], [-1, 0, 1], _YES),
    ([3.9, 4.9, 5.9], [-1, 0, 1], _OPEN),
    ([-1, 0, 1], [4, 5, 6], _NO),
    ([1.5, 2.5, 3.5], 0.0, _YES),
    ([1.4, 2.4, 3.4], 0.0, _OPEN),
    (0.0, [1.5, 2.5, 3.5], _NO),
    ([100], [-1, 0, 1], _OPEN),  # One run has no interval.
    ([0, 0], [0, 0], _OPEN),
  )
  def test_exceeds(self, higher, lower, expected):
    self.assertEqual(verdicts.exceeds(higher, lower), expected)

  @parameterized.parameters(
    ([_YES, _YES], _YES),
    ([_YES, _OPEN], _OPEN),
    ([_YES, _OPEN, _NO], _NO),
    ([], _OPEN),
  )
  def test_every(self, parts, expected):
    self.assertEqual(verdicts.every(parts), expected)


if __name__ == "__main__":
  absltest.main()
