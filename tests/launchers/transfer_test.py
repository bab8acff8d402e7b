"""`opre transfer`, as users run it."""

import contextlib
import dataclasses
import importlib.util
import json
import os
import pathlib
import shutil
import signal
import tempfile
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np
import psutil

import opre
from opre.agents.transfer import loop
from opre.agents.transfer import zoned_opre
from opre.core import transfer_config
from opre.environments.retro import catalogue
from opre.experiments.transfer import levels
from opre.experiments.transfer import methods
from opre.launchers import report
from opre.launchers import transfer
from opre.reports import transfer_tables
from opre.runs import checkpoints
from opre.runs import records
from opre.runs import transfer_folder
from tests import manual
from tests.launchers import in_process

_FOLDER = transfer_folder.Folder("out")


def _run(*arguments):
  return in_process.run(transfer, "--preset=smoke", "--logdir=out", *arguments)


def _times():
  paths = pathlib.Path("out").glob("*/*/**/*.*")
  return {path: path.stat().st_mtime_ns for path in paths}


class TransferTest(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    folder = self.enter_context(tempfile.TemporaryDirectory())
    self.enter_context(contextlib.chdir(folder))

  def test_every_stage_and_method_runs_and_none_runs_twice(self):
    names = list(methods.METHODS)
    status, printed = _run("--stage=all", "--method=all")
    self.assertEqual(status, 0, printed)
    page = pathlib.Path("out/report.html").read_text()
    for text in (
      "Score on each level",
      "confusion matrix",
      "image/gif",
      "How q groups the zones",
      "Methods against their controls",
      *names,
    ):
      self.assertIn(text, page)
    self.assertNotIn("Left out", page)

    split = _FOLDER.header().split
    votes = transfer_folder.read(_FOLDER.votes, transfer_folder.Votes)
    self.assertNoCommonElements(votes.levels, split.train)
    options = transfer_folder.read(_FOLDER.options, transfer_folder.Options)
    self.assertCountEqual(options.q, split.zones)
    line = records.read(_FOLDER.training("joint/opre").metrics)[-1]
    self.assertContainsSubset(["updates", "episode_return"], line)
    selected = {path.stem for path in _FOLDER.path.glob("select/*/*/*.json")}
    self.assertCountEqual(selected, split.validation)
    for level in split.test + split.unseen:
      scores = {
        name: transfer_folder.read(
          _FOLDER.test(name, level), transfer_folder.Score
        )
        for name in names
      }
      self.assertEqual(scores["scratch"].start, "scratch")
      self.assertStartsWith(scores["joint"].start, "joint/ppo/")
      self.assertStartsWith(
        scores["experts"].start, f"experts/{votes.winner(level)}/"
      )
      self.assertNotEqual(scores["wrong_expert"].start, scores["experts"].start)
      self.assertNotIn(level[:6], scores["wrong_expert"].start)
      for name, score in scores.items():  # The router's frames count too.
        self.assertBetween(score.steps + 16 * ("expert" in name), 200, 202)
        self.assertEqual(score.curve[-1], score.score)

    before = _times()
    self.assertEqual(_run("--stage=test", "--method=joint,experts")[0], 0)
    self.assertEqual(_times(), before)
    status, printed = _run("--set=tuning.entropy=0.5")
    self.assertEqual(status, 2)
    self.assertIn("other settings", printed)

  def test_term_saves_and_the_same_command_resumes(self):
    append = records.append

    def append_then_term(path, record):
      append(path, record)
      os.kill(os.getpid(), signal.SIGTERM)

    with mock.patch.object(records, "append", append_then_term):
      self.assertEqual(_run("--stage=joint")[0], 128 + signal.SIGTERM)
    files = _FOLDER.training("joint/ppo")
    stopped = checkpoints.load(files)
    self.assertBetween(stopped["done"], 1, 299)

    status, printed = _run("--stage=joint")
    self.assertEqual(status, 0, printed)
    self.assertEqual(files.snapshot_steps(), [300, 600])
    steps = [line["steps"] for line in records.read(files.metrics)]
    self.assertEqual(steps, sorted(set(steps)))
    self.assertEqual(steps[0], stopped["done"])
    self.assertBetween(checkpoints.load(files)["done"], 600, 610)

  @absltest.skipUnless(
    importlib.util.find_spec("stable_retro"), "Needs `retro`."
  )
  def test_it_trains_on_the_real_emulator(self):
    status, printed = _run(
      "--levels=retro:Airstriker-Genesis-v0",
      "--stage=test",
      "--method=joint",
      *("--set=checkpoints=1", "--set=joint.games=2", "--set=tuning.games=1"),
    )
    self.assertEqual(status, 0, printed)
    self.assertGreater(
      checkpoints.load(_FOLDER.training("joint/ppo"))["done"], 599
    )
    self.assertEqual(
      json.loads(_FOLDER.test("joint", "Level1").read_text())["steps"], 200
    )
    self.assertTrue(_FOLDER.gif("joint").exists())
    commands = [" ".join(p.cmdline()) for p in psutil.Process().children()]
    self.assertEmpty([each for each in commands if "spawn_main" in each])

  @absltest.skipUnless(
    importlib.util.find_spec("stable_retro"), "Needs `retro`."
  )
  def test_sonic_makes_no_choice_on_its_test_levels(self):
    with mock.patch.object(catalogue, "check_imported"):
      split = levels.split(transfer_config.Run(levels="sonic"))
    self.assertEqual(tuple(map(len, split)), (38, 9, 11, 0))
    self.assertLen({name for names in split for name in names}, 58)
    self.assertEqual(split.zones, catalogue.split("sonic").zones)

  def test_a_folder_of_version_1_is_reported_and_goes_on(self):
    shutil.copytree(manual.ROOT / "tests/fixtures/transfer_v1", "out")
    status, printed = in_process.run(report, "--logdir=out")
    self.assertEqual(status, 0, printed)
    self.assertIn(
      "<td>experts</td>", pathlib.Path("out/report.html").read_text()
    )
    (level,) = _FOLDER.header().split.test
    _FOLDER.test("experts", level).unlink()
    status, printed = _run(
      "--set=max_levels=1", "--stage=test", "--method=experts"
    )
    self.assertEqual(status, 0, printed)
    self.assertTrue(_FOLDER.test("experts", level).exists())
    self.assertIn("Unchecked", printed)
    self.assertIn("Game: platformer rules", printed)
    status, printed = _run("--set=max_levels=1", "--levels=platformer_v2")
    self.assertEqual(status, 2)
    self.assertIn("levels is 'platformer' there", printed)

  def test_the_command_that_began_a_folder_of_version_1_finds_it(self):
    folder = pathlib.Path("runs/transfer-platformer-smoke-0")
    shutil.copytree(manual.ROOT / "tests/fixtures/transfer_v1", folder)
    same = {"preset": "smoke", "stage": "test", "settings": {"max_levels": 1}}
    self.assertEqual(opre.transfer(method="blind", **same).path, folder)
    new = opre.transfer(method="blind", levels="platformer_v2", **same)
    self.assertEqual(new.path.name, "transfer-platformer_v2-smoke-0")

  def test_opre_and_rainbow_of_version_1_keep_their_meaning(self):
    shutil.copytree(manual.ROOT / "tests/fixtures/transfer_learners_v1", "out")
    run = _FOLDER.header().run
    self.assertEqual((run.rainbow.below, run.rainbow.support), (1, 50))
    agent = zoned_opre.ZonedOpre(levels.game(run, ["zone05.act1"]).spec, run)
    path = _FOLDER.training("joint/opre").snapshot(600)
    agent.begin(run.tuning, 0, transfer_folder.load_weights(path))
    pixels = (np.arange(1024) % 251).astype(np.uint8).reshape(1, 16, 16, 4)
    agent.step(loop.TimeStep(np.zeros(1), None, None, pixels, None), False)
    released = [[0.4958758, 0.5041242]]
    np.testing.assert_allclose(agent.p(), released, atol=1e-6)
    flags = "--set=max_levels=1", "--set=checkpoints=1", "--stage=select"
    status, printed = _run(*flags, "--method=opre")
    self.assertEqual(status, 0, printed)
    self.assertIn("Resuming", printed)

  def test_a_folder_of_version_2_says_how_well_p_guesses(self):
    shutil.copytree(manual.ROOT / "tests/fixtures/transfer_v2", "out")
    run = transfer_tables.read("out", _FOLDER)
    self.assertLen(transfer_tables.Comparison([run]).options().rows, 1)
    made_up = transfer_folder.Options(
      q={"a": (0.6, 0.4, 0), "b": (0, 0, 1), "c": (1, 0, 0)},
      picks={"a.3": (9, 1, 0), "b.3": (2, 0, 8), "c.3": (1, 9, 0)},
    )
    run = dataclasses.replace(run, options=made_up)
    self.assertEqual(
      transfer_tables.Comparison([run]).options().rows[0][1:],
      ["2 of 3", "87%", "60%", "67%"],
    )

  def test_tuning_can_leave_the_test_levels_alone(self):
    flags = "--set=scored=validation", "--stage=test", "--method=blind"
    self.assertEqual(_run(*flags)[0], 0)
    scored = [path.stem for path in _FOLDER.path.glob("test/blind/*.json")]
    self.assertCountEqual(scored, ["zone00.act3", "zone02.act3", "zone04.act3"])

  def test_what_came_from_replaced_weights_is_left_out_and_done_again(self):
    flags = "--set=max_levels=1", "--method=experts"
    self.assertNotIn("Unchecked", _run(*flags, "--stage=test")[1])
    before = _times()
    for path in _FOLDER.path.glob("joint/ppo/snapshots/*.npz"):
      weights = transfer_folder.load_weights(path)
      transfer_folder.save_weights(path, {k: -v for k, v in weights.items()})

    printed = _run(*flags, "--stage=joint")[1]
    self.assertRegex(printed, "test/experts is left out, since joint/ppo/snap")
    self.assertNotRegex(printed, r"\nexperts +1 ")
    status, printed = _run(*flags, "--stage=test")
    self.assertEqual(status, 0, printed)
    self.assertRegex(printed, r"\nexperts +1 ")
    self.assertIn("weights.npz again, since joint/ppo/snapshots", printed)
    kept = {path for path, time in _times().items() if before[path] == time}
    self.assertEqual(
      {path.parts[1:3] for path in kept if path.name != "metrics.jsonl"},
      {("joint", "ppo"), ("test", "blind")},
    )

  @parameterized.parameters(
    ("joint/ppo/snapshots/000000000300.npz", "300.npz is missing"),
    ("transfer.json", "no transfer.json"),
  )
  def test_a_lost_file_is_not_made_up(self, name, message):
    shutil.copytree(manual.ROOT / "tests/fixtures/transfer_v1", "out")
    (_FOLDER.path / name).unlink()
    status, printed = _run(
      "--set=max_levels=1", "--stage=joint", "--method=joint"
    )
    self.assertEqual(status, 2, printed)
    self.assertIn(message, printed)
    self.assertFalse((_FOLDER.path / name).exists())

  @parameterized.parameters(
    ("--levels=mario", "platformer"),
    ("--stage=expert", "experts"),
    ("--method=ppo", "scratch"),
    ("--set=preset=big", "laptop"),
    ("--seed=-1", "seed"),
    ("--set=tuning.step=5", "tuning.steps"),
    ("--set=tuning.steps=5", "router.votes"),
    ("--set=joint.unroll_length=65000 --set=joint.games=4000", "memory"),
    ("--method=rainbow --set=rainbow.buffer=1e8", "rainbow.buffer"),
    ("--set=network.convolutions=[]", "need a convolution"),
    ("--stage=joint --method=scratch", "joint stage"),
  )
  def test_mistakes_are_named(self, arguments, expected):
    status, printed = _run(*arguments.split())
    self.assertEqual(status, 2)
    self.assertIn(expected, printed)
    self.assertEmpty(list(pathlib.Path().iterdir()))


if __name__ == "__main__":
  absltest.main()
