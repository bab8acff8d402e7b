"""`opre sweep`, as users run it."""

import contextlib
import csv
import json
import os
import pathlib
import shutil
import subprocess
import sys
import tempfile
import time
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from opre.agents import shipped
from opre.experiments.training import trainer
from opre.launchers import population
from opre.launchers import sweep
from opre.runs import folder as folder_lib
from tests.launchers import throws

_FIXTURE = pathlib.Path(__file__).parents[1] / "fixtures" / "sweep_v1"

# Against rock, one setting learns to win every time and the other cannot learn.
_SWEEP = (
  *throws.FLAGS,
  "--num_steps=900",
  f"--opponents={throws.player('rock')}",
  f"--set=evaluation.opponents={throws.player('rock')}",
  "--grid=learner.learning_rate=[0,0.03]",
  "--seeds=2",
  "--episodes=200",
  "--logdir=out",
)
_JOBS = [
  pathlib.Path(f"out/learner.learning_rate={rate}/seed_{seed}")
  for seed in (0, 1)
  for rate in (0, 0.03)
]


def _files(folder):
  paths = filter(pathlib.Path.is_file, pathlib.Path(folder).rglob("*"))
  return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in paths}


def _ranking():
  return json.loads(pathlib.Path("out/sweep.json").read_text())["ranking"]


class SweepTest(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    self.path = os.pathsep.join(map(os.path.abspath, sys.path))
    folder = self.enter_context(tempfile.TemporaryDirectory())
    self.enter_context(contextlib.chdir(folder))

  def call(self, *arguments, status=0):
    return throws.call(self, sweep, *arguments, status=status)

  def kill_during_the_third_job(self):
    with subprocess.Popen(
      [sys.executable, sweep.__file__, *_SWEEP],
      env=os.environ | {"PYTHONPATH": self.path},
    ) as process:
      try:
        third = folder_lib.Folder(_JOBS[2]).member(0)
        while not third.checkpoint.exists():
          self.assertIsNone(process.poll())
          time.sleep(0.01)
      finally:
        process.kill()

  def test_killed_half_way_it_resumes_and_repeats_no_finished_job(self):
    self.kill_during_the_third_job()
    listing = self.call(*_SWEEP, "--dry_run")
    for job, status in enumerate(["finished"] * 2 + ["started", "waiting"]):
      self.assertRegex(listing, rf"\n{job} +{status} +{job // 2} ")
    finished = [_files(job) for job in _JOBS[:2]]

    self.call(*_SWEEP, "--job_index=3")
    self.assertEqual([row["rank"] for row in _ranking()], [1, None])
    self.assertIn("finished: 3 of 4", self.call(*_SWEEP))
    self.assertEqual([_files(job) for job in _JOBS[:2]], finished)
    starts = [folder_lib.Folder(job).starts() for job in _JOBS]
    self.assertEqual(starts, [1, 1, 2, 1])
    best, worst = _ranking()
    self.assertEqual(best["settings"], {"learner.learning_rate": 0.03})
    self.assertGreater(best["mean_return"], 0.9)
    self.assertBetween(worst["mean_return"], -0.3, 0.3)

    with mock.patch.object(trainer, "train", side_effect=AssertionError):
      self.call(*_SWEEP, "--episodes=100")  # It scores again, and no more.
    self.assertNotEqual(_ranking()[1]["returns"], worst["returns"])
    for change, message in (
      ("--set=loss.value=1", "loss.value is"),
      ("--num_steps=100", "has trained past 100 steps"),
    ):
      self.assertIn(message, self.call(*_SWEEP, change, status=2))

  def test_stored_scores_are_ranked_with_students_interval(self):
    shutil.copytree(_FIXTURE, "out")
    output = self.call(*_SWEEP)
    stored = json.loads((_FIXTURE / "sweep.json").read_text())
    for row, before in zip(_ranking(), stored["ranking"], strict=True):
      self.assertEqual(row, row | before | {"unchecked": True, "steps": 900})
    self.assertIn("Unchecked", output)
    worst = _ranking()[1]
    a, b = worst["returns"].values()
    self.assertNotEqual(a, b)
    # With two samples the standard error is |a - b| / 2, and t is 12.7062.
    low, high = (a + b) / 2 + np.array([-1, 1]) * 12.7062 * abs(a - b) / 2
    np.testing.assert_allclose(worst["return_ci95"], [low, high], atol=1e-5)
    self.assertIn(f"[{low:+.2f}, {high:+.2f}]", output)
    with open("out/sweep.csv", newline="") as file:
      first, second = csv.DictReader(file)
    self.assertEqual(first["learner.learning_rate"], "0.03")
    self.assertAlmostEqual(float(second["return_low"]), low, places=5)
    self.assertEqual(float(second["seed_1"]), b)

  def test_a_damaged_score_is_named(self):
    shutil.copytree(_FIXTURE, "out")
    (score,) = _JOBS[3].glob("scores/*.json")
    score.write_text("[]")
    self.assertIn(f"{score} is damaged", self.call(*_SWEEP, status=2))

  def test_a_dry_run_writes_nothing_and_more_seeds_renumber_nothing(self):
    two, three = (
      self.call(*_SWEEP, "--dry_run", f"--seeds={n}").splitlines()[2:]
      for n in (2, 3)
    )
    self.assertLen(three, 6)
    self.assertEqual(three[:4], two)
    self.assertEmpty(os.listdir())

  @parameterized.parameters(
    ("--grid=loss.discount=[0.9,2]", "loss.discount=2: Bad value 2"),
    ("--grid=loss.discont=[0.9]", "Did you mean 'loss.discount'"),
    ("--grid=agent=[opre,oper]", "Unknown agent 'oper'"),
    ("--grid=game.prize=[1]", "prize"),
    ("--grid=num_steps=[1e3,1000]", "same run twice"),
    ("--grid=cases=[{}, {agent='baseline'}]", "same run twice"),
    (
      f"--grid=evaluation.opponents=['random','{throws.player('rock')}']",
      "cannot be ranked together",
    ),
    ("--seeds=0,-1", "for seed"),
    ("--job_index=4", "from 0 to 3"),
  )
  def test_a_mistake_in_any_job_starts_none(self, flag, message):
    self.assertIn(message, self.call(*_SWEEP, flag, status=2))
    self.assertEmpty(os.listdir())

  @parameterized.parameters("holdout", "pure", "validation,holdout/rock_0")
  def test_it_will_not_rank_on_the_hold_out_set(self, opponents):
    flag = f"--set=evaluation.opponents={opponents}"
    self.assertIn("Rank on validation", self.call(flag, status=2))

  @parameterized.parameters("suite", "twins/scouts,suite/hiders/rock")
  def test_it_will_not_rank_on_the_suite(self, opponents):
    flag = f"--set=evaluation.opponents={opponents}"
    self.assertRegex(self.call(flag, status=2), "Rank on (validation|twins)")

  def test_a_test_set_is_known_by_its_weights_and_not_by_its_folder(self):
    os.makedirs("suite/mine")
    flags = "--set=evaluation.opponents=suite/mine", "--dry_run"
    paths = shipped.paths("rws")
    shutil.copy(paths["validation/rock_0"], "suite/mine")
    self.assertIn("waiting", self.call(*flags))
    shutil.copy(paths["holdout/paper_0"], "suite/mine")
    self.assertIn("Rank on validation", self.call(*flags, status=2))

  def test_a_point_is_the_run_that_population_makes_of_its_settings(self):
    def run(command, *arguments):
      """Returns the settings that the command hands to the trainer."""
      stop = mock.patch.object(trainer, "train", side_effect=KeyboardInterrupt)
      with stop as train:
        throws.call(self, command, *arguments, status=130)
      return train.call_args.args[0]

    for change in ("opponents=random", "preset=smoke", "loss.value=2"):
      self.assertEqual(
        run(sweep, f"--grid={change}"), run(population, f"--set={change}")
      )

  def test_it_ranks_on_validation_whoever_it_trains_against(self):
    self.assertIn("jobs 0 to 2", self.call("--opponents=pure", "--dry_run"))


if __name__ == "__main__":
  absltest.main()
