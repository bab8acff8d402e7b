"""No command changes what it need not, or replaces what is not its own."""

import io
import json
import os
import pathlib

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np
from PIL import Image

from opre.core import errors
from opre.core import settings
from opre.environments import gifs
from opre.experiments.training import trainer
from opre.launchers import analyse
from opre.launchers import benchmark
from opre.launchers import evaluate
from opre.launchers import holdout
from opre.launchers import play
from opre.launchers import population
from opre.launchers import report
from opre.reports import comparisons
from opre.reports import exports
from opre.reports import sources
from opre.runs import snapshots
from tests.launchers import stored_run

_QUICK = ("--player=random", "--opponents=random", "--set=game.max_steps=3")
_EVALUATE = (evaluate, *_QUICK, "--episodes=2")
_ANALYSE = (analyse, *_QUICK, "--episodes=2")
_FRAMES = [np.zeros((4, 4, 3), np.uint8)]


class NothingToDoTest(stored_run.Case):
  @parameterized.parameters(1000, 4000)
  def test_a_run_that_is_far_enough_is_left_as_it_is(self, steps):
    before = stored_run.state()
    run = settings.updated(self.folder.config(), {"num_steps": steps})
    trainer.train(run, self.folder)
    self.assertEqual(stored_run.state(), before)

  def test_a_launch_with_a_smaller_budget_keeps_the_trained_steps(self):
    run = settings.updated(self.folder.config(), {"num_steps": 1000})
    with self.folder.claim(run):
      self.assertEqual(self.folder.config().num_steps, 4000)

  def test_a_report_shows_scores_past_a_budget_that_0_1_0_lowered(self):
    path = pathlib.Path("run/config.json")
    values = json.loads(path.read_text())
    path.write_text(json.dumps(values | {"num_steps": 1000}))
    (found,) = comparisons.compare(sources.find([path.parent]).runs)
    curve = found.groups[0].scores("mean_return")
    self.assertEqual(curve.steps[-1], stored_run.STEPS)

  def test_a_set_is_not_exported_again(self):
    flags = self.trained_set()
    self.succeed(holdout, *flags)
    before = stored_run.state()
    self.succeed(holdout, *flags, "--num_steps=1000", "--launch=inline")
    self.assertEqual(stored_run.state(), before)

  def test_a_set_records_the_steps_that_it_had_and_not_those_typed(self):
    self.succeed(holdout, *self.trained_set(), "--num_steps=1000")
    origin = snapshots.load("set_run/holdout/rock_0.npz").header.origin
    self.assertEndsWith(origin["command"], " --num_steps=4000")
    self.assertNotIn("1000", origin["command"])

  def test_the_same_score_is_not_written_again(self):
    self.succeed(*_EVALUATE, "--output=run/score.json")
    before = stored_run.state()
    self.succeed(*_EVALUATE, "--output=run/score.json")
    self.assertEqual(stored_run.state(), before)


class ReplacingTest(stored_run.Case):
  @parameterized.parameters(
    "run/members/0/checkpoint.npz",
    "run/config.json",
    "run/members/0/evaluation.jsonl",
    "run/members/1/new.json",
    "run/scores/000000004000.json",
    "run/analysis/../config.json",
    "link/checkpoint.npz",
    "link.json",
  )
  def test_a_score_never_goes_among_a_runs_files(self, path):
    os.symlink("run/members/0", "link")
    os.symlink("run/config.json", "link.json")
    self.assert_refused("belongs to the run", *_EVALUATE, f"--output={path}")

  @parameterized.parameters(
    (*_ANALYSE, "--output=run/members/0"),
    (play, *_QUICK, "--output=run/members/0/a.gif"),
    (report, "--logdir=run", "--output=run/members"),
    (benchmark, "--output=run/members"),
    (holdout, "--logdir=new", "--output=run/members/1/snapshots"),
    (population, "--preset=smoke", "--logdir=run/members/1"),
  )
  def test_nor_does_any_other_output(self, *command):
    self.assert_refused("belongs to the run", *command)

  def test_the_files_of_other_kinds_of_run_are_kept_too(self):
    stored_run.copy("transfer_v1", "transfer")
    os.mkdir("job")
    pathlib.Path("job/job.json").write_text('{"commands": []}')
    for path in ("transfer/router/new.json", "job/score.json"):
      self.assert_refused("belongs to the", *_EVALUATE, f"--output={path}")

  @parameterized.parameters(
    ("a.json", *_EVALUATE, "--output=a.json"),
    ("options.json", *_ANALYSE, "--output=."),
    ("options.csv", *_ANALYSE, "--output=."),
    ("a.gif", play, *_QUICK, "--output=a.gif"),
    ("report.html", report, "--logdir=run", "--output=."),
    ("benchmark.md", benchmark, "--output=."),
    ("rock_0.npz", holdout, "--logdir=new", "--output=."),
  )
  def test_a_users_file_is_not_replaced(self, name, *command):
    pathlib.Path(name).write_text('{"format_version": 1, "mine": true}')
    self.assert_refused(f"would replace {name}", *command)

  def test_a_set_is_not_mixed_with_what_is_left_of_another(self):
    flags = self.trained_set()
    self.succeed(holdout, *flags, "--output=set")
    os.rename("set/rock_0.npz", "set/rock_1.npz")
    self.assert_refused("set/rock_1.npz", holdout, *flags, "--output=set")

  def test_an_earlier_score_and_an_empty_file_are_replaced(self):
    earlier = (stored_run.FIXTURES / "score_v1.json").read_text()
    for content in (earlier, ""):
      pathlib.Path("a.json").write_text(content)
      self.succeed(*_EVALUATE, "--output=a.json")
      self.assertEqual(
        json.loads(pathlib.Path("a.json").read_text())["episodes"], 2
      )

  def test_a_gif_replaces_a_recording_and_no_other_gif(self):
    gifs.write("a.gif", _FRAMES, label="first")
    gifs.write("a.gif", _FRAMES, label="second")
    picture = Image.open(io.BytesIO(pathlib.Path("a.gif").read_bytes()))
    self.assertIn(b"second", picture.info["comment"])
    Image.new("P", (4, 4)).save("holiday.gif")
    with self.assertRaisesRegex(errors.UserError, "would replace holiday.gif"):
      gifs.write("holiday.gif", _FRAMES)

  def test_an_exported_snapshot_replaces_only_an_exported_snapshot(self):
    first, last = map(self.member.snapshot, (0, stored_run.STEPS))
    for path in (first, last):
      snapshots.export("mine.npz", snapshots.load(path))
    self.assertEqual(snapshots.load("mine.npz").header.steps, stored_run.STEPS)
    np.savez("data.npz", x=[1])
    before = stored_run.state()
    for path in (first, self.member.checkpoint, "data.npz"):
      with self.assertRaises(errors.UserError):
        snapshots.export(path, snapshots.load(last))
    self.assertEqual(stored_run.state(), before)

  def test_figures_replace_and_remove_only_earlier_figures(self):
    folder = pathlib.Path("figures")
    exports.save(folder, {"a.csv": b"1", "b.csv": b"1"})
    (folder / "c.csv").write_text("mine")
    before = stored_run.state()
    with self.assertRaisesRegex(errors.UserError, "would replace figures/c"):
      exports.save(folder, {"a.csv": b"2", "c.csv": b"2"})
    self.assertEqual(stored_run.state(), before)
    exports.save(folder, {"a.csv": b"2"})
    left = {path.name: path.read_text() for path in folder.glob("*.csv")}
    self.assertEqual(left, {"a.csv": "2", "c.csv": "mine"})


if __name__ == "__main__":
  absltest.main()
