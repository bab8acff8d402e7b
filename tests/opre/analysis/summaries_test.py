"""Ranking, architectures, populations, the bootstrap, and their files."""

import dataclasses
import pathlib
import shutil
import tempfile

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from opre.analysis import results
from opre.analysis import summaries
from opre.analysis import tables
from opre.core import errors

_FIXTURE = pathlib.Path(__file__).parents[2] / "fixtures" / "tournament_v1"

# A cycle of three, which all beat a strong and a weak player.
_NAMES = ("=1+1", "<script>", "c", "strong", "weak")
_UPPER = np.array(
  [
    [0, -3, 3, 1, 2],
    [0, 0, -3, 1, 3],
    [0, 0, 0, 1, 7],
    [0, 0, 0, 0, 4],
    [0, 0, 0, 0, 0],
  ],
  float,
)
_TABLE = tables.Table(
  names=_NAMES,
  payoffs=_UPPER - _UPPER.T,
  standard_errors=0.1 * (1 - np.eye(5)),
  architectures=dict(zip(_NAMES, "AAABB", strict=True)),
  populations=dict(zip(_NAMES, "PPPQQ", strict=True)),
)


class SummariesTest(absltest.TestCase):
  def test_ranking(self):
    ranking = summaries.summarise(_TABLE).ranking
    self.assertEqual(
      [(each.name, each.mean_payoff) for each in ranking],
      [
        ("c", 2),
        ("<script>", 1),
        ("=1+1", 0.75),
        ("strong", 0.25),
        ("weak", -4),
      ],
    )
    self.assertAlmostEqual(ranking[0].standard_error, 0.1 / np.sqrt(4))
    self.assertAlmostEqual(ranking[-1].payoff_against_nash, -4)

  def test_architectures(self):
    between = summaries.summarise(_TABLE).architectures
    self.assertEqual(between.names, ["A", "B"])
    np.testing.assert_allclose(between.payoffs, [[0, 2.5], [-2.5, 0]])
    expected = 0.1 / np.sqrt(6) * (1 - np.eye(2))  # A mean of six pairs.
    np.testing.assert_allclose(between.standard_errors, expected)

  def test_each_population_plays_among_itself(self):
    cycle, ladder = summaries.summarise(_TABLE).populations
    self.assertAlmostEqual(cycle.effective_diversity, 1)
    self.assertEqual(
      (ladder.effective_diversity, ladder.architecture), (0, "B")
    )

  def test_bootstrap_matches_the_delta_method(self):
    summary = summaries.summarise(_TABLE, draws=300)
    # A weight is a / (a + b + c), with a gradient here of (2, -1, -1) / 27.
    margin = 1.96 * 0.1 * np.sqrt(6) / 27
    expected = [1 / 3 - margin, 1 / 3 + margin]
    np.testing.assert_allclose(summary.weights_ci95["c"], expected, atol=0.004)
    self.assertEqual(
      [each.in_nash for each in summary.ranking], [1, 1, 1, 0, 0]
    )

  def test_bootstrap_exposes_unstable_weights_repeatably(self):
    payoffs = np.array([[0, 0.1], [-0.1, 0]])
    table = tables.Table(("a", "b"), payoffs, 1 - np.eye(2))
    summary = summaries.summarise(table, draws=50)
    self.assertEqual(summary.weights["a"], 1)
    self.assertEqual(summary.weights_ci95["a"], (0, 1))
    self.assertEqual(summary, summaries.summarise(table, draws=50))

  def test_no_intervals_without_standard_errors(self):
    table = dataclasses.replace(_TABLE, standard_errors=None)
    summary = summaries.summarise(table, draws=50)
    self.assertEqual((summary.weights_ci95, summary.bootstrap_draws), (None, 0))


class ResultsTest(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    self.folder = pathlib.Path(
      self.enter_context(tempfile.TemporaryDirectory())
    )

  def test_files_hold_no_formula_and_read_back(self):
    summary = summaries.summarise(_TABLE, draws=5)
    for name, data in results.to_files(
      results.Results(_TABLE, summary)
    ).items():
      self.assertNotRegex(data.decode(), r'(?m)(^|,)"?=')
      (self.folder / name).write_bytes(data)
    stored = results.read(self.folder)
    self.assertEqual(stored.summary, summary)
    np.testing.assert_equal(vars(stored.table), vars(_TABLE))

  def test_version_1_still_reads(self):
    table, summary = results.read(_FIXTURE)
    self.assertEqual(table.payoffs[1].tolist(), [1, 0, -1])
    self.assertAlmostEqual(summary.weights["rock"], 1 / 3)

  @parameterized.parameters(
    ("nash.json", '{"format_version": 2}', "Upgrade"),
    ("nash.json", '{"format_version": 1}', "damaged"),
    ("nash.json", "[", "damaged"),
    ("payoffs.csv", "0,1\n-1,0", "players"),
  )
  def test_refuses(self, name, content, message):
    shutil.copytree(_FIXTURE, self.folder, dirs_exist_ok=True)
    (self.folder / name).write_text(content)
    with self.assertRaisesRegex(errors.UserError, message):
      results.read(self.folder)


if __name__ == "__main__":
  absltest.main()
