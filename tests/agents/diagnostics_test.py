"""How much of the concealed counts a belief explains."""

from absl.testing import absltest
import numpy as np

from opre.agents import diagnostics


class ExplainedTest(absltest.TestCase):
  def setUp(self):
    super().setUp()
    rng = np.random.default_rng(0)
    q, noise = np.moveaxis(rng.dirichlet(np.ones(3), (2, 41, 30)), -1, 1)
    self.beliefs = {"q": q, "p": (q + noise) / 2, "truth": 5 - 2 * q[::-1]}
    self.acted = rng.random((40, 30)) < 0.7

  def test_it_is_the_r_squared_of_the_rows_that_acted(self):
    truth = self.beliefs["truth"]
    truth[:, -1] = truth[:, :-1][:, ~self.acted] = 99
    y, p = (x[:, :-1][:, self.acted].T for x in (truth, self.beliefs["p"]))
    residual = np.linalg.lstsq(p, y, rcond=None)[1].sum()
    found = diagnostics.explained(self.beliefs, self.acted)
    self.assertAlmostEqual(found["explained_q"], 1)
    self.assertAlmostEqual(
      found["explained_p"], 1 - residual / (len(y) * y.var(axis=0).sum())
    )

  def test_a_belief_that_never_changes_explains_nothing(self):
    self.beliefs["p"][:] = 1 / 3
    self.beliefs["q"] = np.ones((1, 41, 30))
    for share in diagnostics.explained(self.beliefs, self.acted).values():
      self.assertAlmostEqual(share, 0)

  def test_there_is_no_figure_without_variance(self):
    self.assertEmpty(diagnostics.explained(self.beliefs, self.acted & False))
    self.beliefs["truth"][:] = 0.25
    found = diagnostics.explained(self.beliefs, self.acted)
    self.assertCountEqual(found, ["p_explains_q"])  # q still varies.


if __name__ == "__main__":
  absltest.main()
