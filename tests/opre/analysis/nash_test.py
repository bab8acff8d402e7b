"""The equilibrium and diversity, against known answers and another solver."""

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from opre.analysis import nash
from opre.core import errors
from tests.oracles import conic_nash

_RPS = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]])


def _antisymmetric(values):
  upper = np.triu(values, 1).astype(float)
  return upper - upper.T


def _noise(rng, n):
  return _antisymmetric(rng.normal(size=(n, n)))


def _ties(rng, n):
  return _antisymmetric(rng.integers(-1, 2, (n, n)))


def _mostly_draws(rng, n):
  return _ties(rng, n) * np.abs(_antisymmetric(rng.random((n, n)) < 0.15))


def _disc(rng, n):
  """Players are points in a plane, and so most mixtures have equals."""
  product = np.outer(*rng.normal(size=(2, n)))
  return product - product.T


def _clones(rng, n):
  originals = rng.integers(5, size=n)
  return _noise(rng, 5)[np.ix_(originals, originals)]


class NashTest(parameterized.TestCase):
  @parameterized.parameters(1e-12, 1, 1e12)
  def test_two_rocks_share_a_third(self, scale):
    table = scale * _RPS[np.ix_([0, 0, 1, 2], [0, 0, 1, 2])]
    weights = nash.maximum_entropy(table)
    np.testing.assert_allclose(weights, [1 / 6, 1 / 6, 1 / 3, 1 / 3], atol=1e-7)
    # Three wins of 1, each between two thirds of the weight.
    diversity = nash.effective_diversity(table, weights)
    self.assertAlmostEqual(diversity / scale, 3 / 9)

  def test_dominant_player_takes_all(self):
    table = np.block([[_RPS, -np.ones((3, 1))], [np.ones(3), 0]])
    weights = nash.maximum_entropy(table)
    self.assertEqual(weights.tolist(), [0, 0, 0, 1])
    self.assertEqual(nash.effective_diversity(table, weights), 0)

  @parameterized.parameters(1, 2, 7)
  def test_all_draws_are_uniform(self, n):
    np.testing.assert_allclose(nash.maximum_entropy(np.zeros((n, n))), 1 / n)

  def test_outsider_limits_the_entropy(self):
    # Players 0 and 1 draw. Player 2 gains 3 p_0 - p_1, so p_0 <= 1/4.
    table = _antisymmetric([[0, 0, -3, 9], [0, 0, 1, 9], [0, 0, 0, 9], [0] * 4])
    weights = nash.maximum_entropy(table)
    np.testing.assert_allclose(weights, [1 / 4, 3 / 4, 0, 0], atol=1e-7)

  @parameterized.parameters(range(10))
  def test_clones_share_a_weight_and_change_nothing_else(self, seed):
    rng = np.random.default_rng(seed)
    table = _noise(rng, 9)
    weights = nash.maximum_entropy(table)
    originals = rng.permutation(np.r_[:9, rng.integers(9, size=12)])
    cloned = table[np.ix_(originals, originals)]
    shared = nash.maximum_entropy(cloned)
    expected = (weights / np.bincount(originals))[originals]
    np.testing.assert_allclose(shared, expected, atol=1e-6)
    self.assertAlmostEqual(
      nash.effective_diversity(cloned, shared),
      nash.effective_diversity(table, weights),
      places=6,
    )

  @parameterized.parameters(_noise, _ties, _mostly_draws, _disc, _clones)
  def test_agrees_with_clarabel(self, make):
    rng = np.random.default_rng(0)
    for n in [*range(2, 25), 134]:
      table = make(rng, n)
      weights = nash.maximum_entropy(table)
      self.assertLessEqual((table @ weights).max(), 1e-6)
      # Clarabel is good to about 2e-4 where the equilibrium is not unique.
      expected = conic_nash.maximum_entropy(table)
      np.testing.assert_allclose(weights, expected, atol=5e-4)

  @parameterized.parameters(_clones, _disc)
  def test_near_ties_give_an_equilibrium(self, make):
    rng = np.random.default_rng(0)
    for size in np.logspace(-12, -3, 40):
      table = make(rng, 20) + size * _noise(rng, 20)
      weights = nash.maximum_entropy(table)
      self.assertAlmostEqual(weights.sum(), 1)
      self.assertGreaterEqual(weights.min(), 0)
      self.assertLessEqual((table @ weights).max(), 1e-6 * table.max())

  @parameterized.parameters(
    (np.zeros((2, 3)), "square"),
    (np.zeros((0, 0)), "square"),
    (np.full((2, 2), np.nan), "finite"),
    (np.ones((2, 2)), "antisymmetric"),
  )
  def test_refuses(self, table, message):
    with self.assertRaisesRegex(errors.UserError, message):
      nash.maximum_entropy(table)


if __name__ == "__main__":
  absltest.main()
