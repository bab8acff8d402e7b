"""Each command that keeps results, with an input changed between two calls."""

import os
import pathlib
import shutil
import subprocess
import sys
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized

from opre.analysis import bootstrap
from opre.analysis import results
from opre.core import cpu_count
from opre.core import fingerprints
from opre.experiments.evaluation import reporting
from opre.launchers import tournament
from tests.launchers import desk

_TOURNAMENT = (
  "tournament",
  desk.GAME,
  f"--players={desk.TOLD},{desk.ROCK}",
  "--episodes=4",
  "--bootstrap=0",
  "--workers=1",
  "--output=out",
)
_PSRO = ("psro", *desk.TRAINING, "--episodes=4", "--logdir=out")
_EXPLOIT = (*_PSRO, "--exploitability", f"--players={desk.TOLD}")
_POPULATION = ("population", *desk.TRAINING, "--logdir=run")
_SWEEP = ("sweep", *desk.TRAINING, "--seeds=1", "--episodes=4", "--logdir=out")
_REPRODUCE = ("reproduce", "--preset=smoke", "--game=rws", "--logdir=out")
_JOB = (*_REPRODUCE, "--experiment=generalise", "--job_index=0")
_FIRST = "out/rws/generalise/opre/seed_100"

_CHANGES = (
  ("file", lambda: desk.write("move.txt", 1), "the file move.txt of my_toys"),
  ("code", lambda: desk.edit(TURN=1), "the module my_toys changed"),
)


def _payoff():
  return results.read("out").table.payoffs[0, 1]


class TournamentTest(desk.TestCase):
  @parameterized.named_parameters(*_CHANGES)
  def test_a_changed_policy_plays_again(self, change, named):
    self.opre(*_TOURNAMENT)
    self.assertEqual(_payoff(), 0)
    self.assertIn("0 of 1 pairs", self.idle(*_TOURNAMENT))
    change()
    self.assertIn(named, self.opre(*_TOURNAMENT))
    self.assertEqual(_payoff(), 1)
    desk.edit()
    desk.write("move.txt", 0)
    self.assertIn("0 of 1 pairs", self.opre(*_TOURNAMENT))
    self.assertEqual(_payoff(), 0)

  def test_a_changed_file_of_the_game_plays_again(self):
    desk.write("move.txt", 1)
    for prize in (2, 5):
      desk.write("prize.txt", prize)
      printed = self.opre(*_TOURNAMENT, "--set=game.prize=prize.txt")
      self.assertEqual(_payoff(), prize)
    self.assertIn("the file prize.txt changed", printed)
    self.assertIn('changed to prize="prize.txt"', printed)
    self.assertIn("prize.txt", pathlib.Path("out/ranking.csv").read_text())

  def test_what_cannot_be_fingerprinted_plays_every_time(self):
    hand = "tests.launchers.hands:Hand,gate=s3://bucket/gate"
    for token in ("unknown:one command", "unknown:the next"):
      with mock.patch.object(fingerprints, "_UNREPEATABLE", token):
        printed = self.opre(*_TOURNAMENT, f"--players={hand},{desk.ROCK}")
      self.assertIn("1 of 1 pairs", printed)
    self.assertRegex(printed, "s3://bucket/gate .* cannot be fingerprinted")

  def test_a_policy_that_raises_in_a_worker_is_named(self):
    flags = "--players=my_toys:Broken,random", "--episodes=5000", "--workers=2"
    printed = self.opre(*_TOURNAMENT, *flags, status=1)
    self.assertRegex(printed, r"my_toys.py, line \d+, in step raised ZeroDiv")
    self.assertNotRegex(printed, "Traceback|memory")

  def test_a_reader_that_leaves_early_does_not_leave_the_last_results(self):
    self.opre(*_TOURNAMENT)
    desk.write("move.txt", 1)
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
      done = subprocess.run(
        [sys.executable, tournament.__file__, *_TOURNAMENT[1:]],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        stdout=pipe,
        stderr=subprocess.PIPE,
        text=True,
      )
    self.assertNotIn("Broken pipe", done.stderr)
    self.assertEqual(_payoff(), 1)


class TrainingTest(desk.TestCase):
  @parameterized.named_parameters(*_CHANGES)
  def test_an_exploitability_is_refused_after_a_change(self, change, named):
    self.opre(*_EXPLOIT)
    self.assertRegex(self.idle(*_EXPLOIT), r"response_1 +1,000 +\+1.00")
    change()
    self.assertIn(named, self.refused(*_EXPLOIT))
    os.remove("out/psro.json")  # Its response was trained on the old one too.
    self.assertIn(named, self.opre(*_EXPLOIT, status=2))

  def test_psro_notices_a_response_that_was_replaced(self):
    self.opre(*_EXPLOIT)
    self.opre(*_POPULATION)
    shutil.copytree("run/members", "out/response_1/members", dirs_exist_ok=True)
    self.assertIn("the weights of response_1 changed", self.refused(*_EXPLOIT))

  @parameterized.named_parameters(*_CHANGES)
  def test_a_run_does_not_go_on_after_a_change(self, change, named):
    command = (*_POPULATION, f"--opponents={desk.TOLD}")
    self.opre(*command)
    change()
    self.assertIn(named, self.refused(*command, "--num_steps=2000"))
    os.remove("run/inputs.json")
    self.assertIn("Unchecked", self.opre(*command, "--num_steps=2000"))

  def replace_run(self):
    shutil.rmtree("run")
    self.self_play_action = 1
    self.opre(*_POPULATION)

  def test_a_sweep_whose_opponents_were_replaced_is_refused(self):
    self.opre(*_POPULATION)
    command = (*_SWEEP, "--opponents=run", "--set=evaluation.opponents=random")
    self.opre(*command)
    self.idle(*command)
    self.replace_run()
    self.assertIn("weights of run/members/0 changed", self.refused(*command))

  def test_a_sweep_ranks_only_where_its_runs_ended(self):
    command = (*_SWEEP, "--set=evaluation.opponents=random")
    for steps in (1000, 3000, 1000):
      self.opre(*command, f"--num_steps={steps}")
      self.assertEqual(
        desk.read("out/sweep.json")["ranking"][0]["steps"], steps
      )
    snapshots = pathlib.Path("out/base/seed_0/members/0/snapshots")
    shutil.copy(max(snapshots.iterdir()), snapshots / "000000002000.npz")
    self.assertIn(
      "did not end there", self.refused(*command, "--num_steps=2000")
    )

  def test_a_sweep_is_scored_again_against_replaced_judges(self):
    self.opre(*_POPULATION)
    command = (*_SWEEP, "--set=evaluation.opponents=run")
    self.assertIn("run/members/0, at 1,000 steps", self.opre(*command))
    self.assertEqual(
      desk.read("out/sweep.json")["ranking"][0]["mean_return"], 0
    )
    self.replace_run()
    self.assertIn("weights of run/members/0 changed", self.opre(*command))
    (row,) = desk.read("out/sweep.json")["ranking"]
    self.assertEqual((row["mean_return"], row["steps"]), (-1, 1000))
    self.assertFalse(row["unchecked"])

  @parameterized.parameters(
    (_TOURNAMENT, "games.jsonl"),
    (_TOURNAMENT, "nash.json"),
    (_TOURNAMENT, "standard_errors.csv"),
    (_EXPLOIT, "psro.json"),
    ((*_SWEEP, "--set=evaluation.opponents=random"), "sweep.csv"),
    (_JOB, "results.json"),
    (("transfer", "--preset=smoke", "--logdir=out"), "inputs.json"),
  )
  def test_a_users_file_of_the_same_name_is_spared(self, command, name):
    os.mkdir("out")
    desk.write(f"out/{name}", '{"mine": 1}')
    self.assertIn(name, self.refused(*command))


class ReproduceTest(desk.TestCase):
  def setUp(self):
    super().setUp()
    self.enter_context(mock.patch.object(reporting, "report"))
    self.enter_context(mock.patch.object(cpu_count, "available", lambda: 1))
    self.enter_context(
      mock.patch.object(bootstrap, "default_draws", lambda _: 0)
    )

  def reproduce(self, *arguments):
    return self.opre(*arguments, "--set=evaluation.episodes=0")

  def test_a_long_runs_score_is_not_recorded_as_a_short_ones(self):
    self.reproduce(*_JOB, "--num_steps=30000")
    printed = self.refused(*_JOB, "--set=evaluation.episodes=0")
    self.assertIn("has trained for 30,000 steps", printed)

  def test_the_tournament_follows_a_run_that_was_trained_again(self):
    command = (*_REPRODUCE, "--experiment=tournament")
    self.assertIn("players of holdout v1", self.reproduce(*command))
    self.idle(*command, "--set=evaluation.episodes=0")
    shutil.rmtree(_FIRST)
    self.self_play_action = 1
    printed = self.reproduce(*command)
    self.assertIn("weights of rws/generalise/opre/seed_100 changed", printed)
    label = results.label(results.read("out/rws/tournament").summary)
    scored = desk.read(f"{_FIRST}/score.json")["label"]["players"][0]
    self.assertEqual(label.players[0].fingerprint, scored["fingerprint"])
    self.assertNotIn("nchecked", printed)

  def test_a_score_that_was_replaced_is_made_again(self):
    self.reproduce(*_JOB)
    score = desk.read(f"{_FIRST}/score.json")
    desk.write(f"{_FIRST}/score.json", "")
    self.assertIn("score.json changed", self.reproduce(*_JOB))
    self.assertEqual(desk.read(f"{_FIRST}/score.json"), score)


if __name__ == "__main__":
  absltest.main()
