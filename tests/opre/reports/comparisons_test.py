"""Which runs are averaged, and what their intervals are."""

import pathlib
import tempfile

from absl.testing import absltest
import numpy as np
from scipy import stats

from opre.core import errors
from opre.reports import comparisons
from opre.reports import curves
from opre.reports import sources
from tests.opre.reports import made_up


def _student(samples):
  return stats.ttest_1samp(samples, 0).confidence_interval(0.95)


def _series(steps, values):
  return curves.Series(np.array(steps), np.array(values, float))


class ComparisonsTest(absltest.TestCase):
  def setUp(self):
    super().setUp()
    self.root = pathlib.Path(self.enter_context(tempfile.TemporaryDirectory()))

  def compare(self):
    return comparisons.compare(sources.find([self.root]).runs)

  def curve(self):
    ((group,),) = (each.groups for each in self.compare())
    return group.scores("mean_return")

  def test_a_population_in_self_play_is_one_run(self):
    for seed, (a, b) in enumerate([(0, 2), (3, 5), (9, 11)]):
      made_up.run(self.root / "deep" / str(seed), [[0, a], [0, b]], seed=seed)
    curve = self.curve()
    self.assertEqual(curve.runs.tolist(), [3, 3])
    self.assertEqual(curve.mean.tolist(), [0, 5])
    np.testing.assert_allclose(
      [curve.low[1], curve.high[1]], _student([1, 4, 10])
    )

  def test_against_frozen_opponents_each_member_is_one_run(self):
    made_up.run(self.root, [[0, 1], [0, 4], [0, 10]], opponents="pure")
    curve = self.curve()
    self.assertEqual(curve.runs.tolist(), [3, 3])
    self.assertAlmostEqual(curve.high[1], _student([1, 4, 10]).high)

  def test_the_title_tells_of_discovery(self):
    made_up.run(self.root / "a", [[0, 1]], recipe="discovery")
    self.assertIn("self-play with discovery", self.compare()[0].title)
    made_up.run(self.root / "b", [[0, 1]], agent="baseline")
    self.assertIn("self-play, some with discovery", self.compare()[0].title)

  def test_one_population_has_no_interval(self):
    made_up.run(self.root, [[0, 1], [0, 4]])
    self.assertTrue(np.isnan(self.curve().low).all())

  def test_a_run_counts_only_as_far_as_all_its_members_have_got(self):
    made_up.run(self.root / "done", [[0, 2, 4], [0, 2, 4]])
    folder = made_up.run(self.root / "going", [[0, 4, 50], [0, 4]], seed=1)
    made_up.run(self.root / "starting", [[], []], seed=2)
    with folder.member(1).evaluation.open("a") as file:
      file.write('{"steps": 2000, "mean_ret')
    curve = self.curve()
    self.assertEqual(curve.runs.tolist(), [2, 2, 1])
    self.assertEqual(curve.mean.tolist(), [0, 3, 4])

  def test_a_repeated_seed_is_not_another_run(self):
    made_up.run(self.root / "copy", [[0, 1]], launch="inline")
    made_up.run(self.root / "longer", [[0, 1, 2]])
    self.assertEqual(self.curve().runs.tolist(), [1, 1, 1])
    self.assertStartsWith(self.compare()[0].notes[0], "Left out: ")

  def test_other_settings_make_other_curves_and_other_tasks_other_axes(self):
    for index, changes in enumerate(
      [
        {},
        {"seed": 1, "num_steps": 5000},
        {"loss.discount": 0.9},
        {"agent": "baseline"},
        {"game": "arena"},
        {"opponents": "pure"},
        {"evaluation.opponents": "holdout"},
        {"rules.max_steps": 9},
      ]
    ):
      made_up.run(self.root / str(index), [[0]], **changes)
    found = {each.title: each.groups for each in self.compare()}
    self.assertLen(found, 5)
    groups = found["rws, self-play, scored on validation"]
    self.assertEqual(
      {group.label: len(group.runs) for group in groups},
      {
        "baseline": 1,
        "opre, loss.discount=0.9": 1,
        "opre, loss.discount=0.997": 2,
      },
    )

  def test_each_folder_is_read_once_and_a_damaged_one_is_named(self):
    made_up.run(self.root / "good", [[0]])
    made_up.run(self.root / "bad", [[0]]).member(0).metrics.write_text("x\n")
    (self.root / "good" / "loop").symlink_to(self.root)
    found = sources.find([self.root, self.root / "good"])
    self.assertLen(found.runs, 1)
    self.assertLen(found.notes, 1)
    with self.assertRaisesRegex(errors.UserError, "damaged line"):
      sources.find([self.root / "bad"])

  def test_scores_saved_a_little_late_meet_on_one_grid(self):
    runs = [
      [_series([0, 110, 207, 253], [0, 110, 207, 253])],
      [_series([0, 101, 215, 250], [0, 303, 645, 750])],
    ]
    curve = curves.of_scores(runs, period=100, budget=250)
    self.assertEqual(curve.steps.tolist(), [0, 100, 200, 250])
    np.testing.assert_allclose(curve.mean, 2 * curve.steps)

  def test_diagnostics_are_weighted_by_the_steps_they_cover(self):
    curve = curves.of_rates([[_series([10, 100], [10, 0])]], budget=1000)
    self.assertEqual(curve.steps.tolist(), [50, 100])
    self.assertEqual(curve.mean.tolist(), [2, 0])


if __name__ == "__main__":
  absltest.main()
