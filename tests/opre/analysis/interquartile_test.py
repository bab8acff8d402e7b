from absl.testing import absltest
import numpy as np

from opre.analysis import interquartile


class InterquartileTest(absltest.TestCase):
  def test_one_failed_run_does_not_move_it(self):
    for worst in (0, -1000):
      middle, _ = interquartile.estimate([3, worst, 1, 8, 9])
      self.assertEqual(middle, 4)

  def test_its_interval_holds_the_truth_about_as_often_as_it_says(self):
    samples = np.random.default_rng(0).normal(size=(100, 20))
    found = np.array([interquartile.estimate(each)[1] for each in samples])
    self.assertBetween(np.mean(found.prod(axis=1) < 0), 0.88, 0.99)

  def test_the_order_of_the_runs_does_not_matter(self):
    runs = [0.3, 1.7, 2.2, 5.1, 9.9, 4.0]
    self.assertEqual(*map(interquartile.estimate, (runs, runs[::-1])))

  def test_four_runs_are_too_few(self):
    self.assertIsNone(interquartile.estimate([1, 2, 3, 4]))


if __name__ == "__main__":
  absltest.main()
