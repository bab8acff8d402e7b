"""Folders that each version of our formats left, opened and continued.

Those of version 1 are as the commands of 0.1.0 wrote them, less their locks,
logs and pictures.
"""

import pathlib
import shutil
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized

from opre.analysis import results
from opre.experiments.evaluation import reporting
from opre.experiments.psro import history
from tests.launchers import desk
from tests.launchers import throws

_ROCK = throws.player("rock")
_REPRODUCE = ("reproduce", "--preset=smoke", "--experiment=options")
_JOB = "rws/generalise/opre/seed_100"

_VERSION_2 = {
  "tournament": (
    desk.GAME,
    f"--players={desk.TOLD},{desk.ROCK}",
    "--episodes=4",
    "--workers=1",
    "--output=out",
  ),
  "psro": (
    *desk.TRAINING,
    "--exploitability",
    f"--players={desk.TOLD}",
    "--episodes=4",
    "--logdir=out",
  ),
  "sweep": (
    *desk.TRAINING,
    f"--set=evaluation.opponents={desk.TOLD}",
    "--seeds=1",
    "--episodes=4",
    "--logdir=out",
  ),
}


class StoredTest(desk.TestCase):
  def setUp(self):
    super().setUp()
    self.enter_context(mock.patch.object(reporting, "report"))

  def assert_kept(self, before, but=()):
    kept = [each for each in before.items() if each[0].name not in but]
    self.assertContainsSubset(kept, desk.contents("out").items())

  def test_a_tournament_of_version_1(self):
    self.copy("played_tournament_v1")
    before, log = results.read("out"), pathlib.Path("out/games.jsonl")
    batches = log.read_text().splitlines()[1:]
    players = ",".join(map(throws.player, throws.MOVES))
    flags = throws.FLAGS[0], "--episodes=4", "--workers=1", "--output=out"
    printed = self.opre("tournament", *flags, f"--players={players},random")
    self.assertIn("3 of 6 pairs to play", printed)
    self.assertIn("Unchecked: 3 of these pairs", printed)
    after = results.read("out")
    self.assertStartsWith(after.summary.notes[0], "Unchecked")
    self.assertEqual(
      after.table.payoffs[:3, :3].tolist(), before.table.payoffs.tolist()
    )
    self.assertContainsSubset(batches, log.read_text().splitlines())

  def test_psro_of_version_1(self):
    self.copy("psro_v1")
    before, found = desk.contents("out"), history.read(pathlib.Path("out"))
    flags = (*throws.FLAGS, f"--players={_ROCK}", "--logdir=out")
    flags += ("--episodes=400", "--pair_episodes=40")
    printed = self.opre("psro", *flags, "--iterations=3")
    self.assertIn("Unchecked: response_1, response_2, response_3", printed)
    after = history.read(pathlib.Path("out")).iterations
    self.assertEqual(after[:2], found.iterations)
    self.assertLen(after[2].mixture, 3)
    self.assert_kept(before, (*results.FILES, "games.jsonl", "psro.json"))

  def test_psro_of_version_3(self):
    self.copy("psro_v3")
    before = desk.contents("out")
    flags = [f for f in _VERSION_2["psro"] if not f.startswith("--agent")]
    self.assertIn("from: response_1 ", self.opre("psro", *flags))
    self.assert_kept(before)

  def test_a_sweep_of_version_1(self):
    self.copy("sweep_v1")
    before = desk.contents("out")
    flags = (
      *throws.FLAGS,
      "--num_steps=900",
      f"--opponents={_ROCK}",
      f"--set=evaluation.opponents={_ROCK}",
      "--grid=learner.learning_rate=[0,0.03,0.1]",
      "--seeds=2",
      "--episodes=200",
      "--logdir=out",
    )
    self.assertIn("finished: 4 of 6", self.opre("sweep", *flags))
    self.assertEqual(
      {
        row["settings"]["learner.learning_rate"]: row["unchecked"]
        for row in desk.read("out/sweep.json")["ranking"]
      },
      {0: True, 0.03: True, 0.1: False},
    )
    self.assert_kept(before, ("sweep.json", "sweep.csv"))

  def test_reproduce_of_version_1(self):
    self.copy("reproduce_v1")
    before, found = desk.contents("out"), desk.read("out/results.json")
    printed = self.opre(*_REPRODUCE, "--logdir=out")
    self.assertRegex(printed, "(?s)finished: 2 of 2.*Unchecked")
    after = desk.read("out/results.json")
    self.assertEqual(after["jobs"], found["jobs"])
    for new, old in zip(
      after["measurements"], found["measurements"], strict=True
    ):
      added = dict.fromkeys(["interquartile_mean", "interquartile_ci95"])
      self.assertEqual(new, old | added | {"steps": 1425, "unchecked": True})
    self.assert_kept(before, ["results.json"])

    shutil.rmtree(f"out/{_JOB}")
    self.opre(*_REPRODUCE, "--logdir=out", "--job_index=0")
    listing = self.opre(*_REPRODUCE, "--logdir=out", "--dry_run")
    self.assertRegex(listing, r"0 +finished .*\n1 +started .*rws/options")

  def test_a_tier_of_version_1(self):
    self.copy("tier_v1")
    listing = self.idle("reproduce", "--logdir=out", "--dry_run")
    self.assertNotIn("exploit", listing)
    self.assertIn("generalise", listing)

  def test_a_receipt_of_version_2(self):
    self.copy("reproduce_v1")
    self.copy("reproduce_v2")
    flags = (*_REPRODUCE, "--logdir=out", "--dry_run")
    self.assertRegex(self.idle(*flags), r"0 +finished ")
    max(pathlib.Path("out", _JOB).glob("members/0/snapshots/*")).unlink()
    self.assertRegex(self.idle(*flags), r"0 +started ")

  @parameterized.parameters(
    ("tournament", "0 of 1 pairs"),
    ("psro", "Resuming after iteration 1"),
    ("sweep", "finished: 1 of 1"),
  )
  def test_version_2_is_reused_and_checked(self, name, reused):
    self.copy(f"{name}_v2")
    printed = self.opre(name, *_VERSION_2[name])
    self.assertIn(reused, printed)
    self.assertNotIn("Unchecked", printed)
    desk.write("move.txt", 1)
    self.assertIn("move.txt of", self.attempt(name, *_VERSION_2[name])[1])


if __name__ == "__main__":
  absltest.main()
