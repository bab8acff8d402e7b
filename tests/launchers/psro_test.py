"""`opre psro` on one throw of rock, paper, scissors, with real training."""

import contextlib
import os
import pathlib
import shutil
import tempfile
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from opre.analysis import results
from opre.experiments.psro import exploitability
from opre.experiments.psro import history
from opre.launchers import psro
from opre.runs import folder as folder_lib
from opre.runs import locks
from tests.launchers import throws

_FIXTURE = pathlib.Path(__file__).parents[1] / "fixtures" / "psro_v1"
_OUT = pathlib.Path("out")
_ROCK, _SCISSORS = throws.player("rock"), throws.player("scissors")
_PSRO = (
  *throws.FLAGS,
  f"--players={_ROCK}",
  "--episodes=400",
  "--pair_episodes=40",
  f"--logdir={_OUT}",
)


class PsroTest(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    folder = self.enter_context(tempfile.TemporaryDirectory())
    self.enter_context(contextlib.chdir(folder))

  def call(self, *arguments, status=0):
    return throws.call(self, psro, *_PSRO, *arguments, status=status)

  def test_from_rock_it_finds_paper_then_scissors_then_nothing(self):
    self.call("--iterations=1")
    with mock.patch.object(
      exploitability, "estimate", side_effect=KeyboardInterrupt
    ):
      self.call("--iterations=2", status=130)
    self.assertLen(history.read(_OUT).iterations, 1)
    self.assertIn("Resuming after iteration 1", self.call("--iterations=2"))
    table = results.read(_OUT / "tournament").table
    self.assertEqual(table.names, (_ROCK, "response_1", "response_2"))
    np.testing.assert_allclose(
      table.payoffs, [[0, -1, 1], [1, 0, -1], [-1, 1, 0]], atol=0.1
    )

    self.call("--iterations=3")
    paper, scissors, third = history.read(_OUT).iterations
    self.assertEqual(paper.mixture, {_ROCK: 1})
    self.assertEqual(scissors.mixture, {"response_1": 1})
    for each, move in ((paper, "paper"), (scissors, "scissors")):
      self.assertGreater(each.estimate.statistics[move], 0.95)
      self.assertGreater(each.estimate.exploitability, 0.9)
    np.testing.assert_allclose(list(third.mixture.values()), 1 / 3, atol=0.03)
    self.assertBetween(third.estimate.exploitability, -0.15, 0.15)
    runs = [folder_lib.Folder(_OUT / f"response_{n}") for n in (1, 2, 3)]
    self.assertEqual([run.starts() for run in runs], [1, 1, 1])
    self.assertLen({run.config().seed for run in runs}, 3)

    before = (_OUT / history.NAME).read_bytes()
    for change, message in (
      ("--players=random", "began with other --players"),
      ("--episodes=50", "began with --episodes=400"),
      ("--seed=1", "seed is"),
      ("--agent=opre", "agent is 'baseline' there"),
    ):
      self.assertIn(message, self.call("--iterations=4", change, status=2))
    self.assertEqual((_OUT / history.NAME).read_bytes(), before)

  def test_the_exploitability_of_a_mixture_tightens_with_more_steps(self):
    # Against 10% rock and 90% scissors, rock wins 0.9; paper loses 0.8. Against
    # their Nash mixture, which is all rock, paper would be the answer.
    flags = (
      "--exploitability",
      f"--players={_ROCK},{_SCISSORS}",
      "--weights=1,9",
      "--population_size=2",
    )
    self.call(*flags, "--num_steps=1")
    (early,) = history.read(_OUT).iterations
    self.assertLess(early.estimate.exploitability, 0.6)
    self.call(*flags)
    (late,) = history.read(_OUT).iterations
    self.assertEqual(late.mixture, {_ROCK: 0.1, _SCISSORS: 0.9})
    self.assertAlmostEqual(late.estimate.exploitability, 0.9, delta=0.07)
    self.assertGreater(late.estimate.statistics["rock"], 0.95)
    self.assertFalse((_OUT / "tournament").exists())

  def test_by_default_exploitability_is_the_best_of_several_responses(self):
    self.call("--iterations=1", "--logdir=first")  # It finds paper.
    flags = (
      *(flag for flag in _PSRO if not flag.startswith("--agent")),
      "--exploitability",
      "--players=first/response_1",
      "--set=network.lstm=8",  # The player's has 16 units.
    )
    throws.call(self, psro, *flags, "--agent=baseline")
    self.assertEqual([p.name for p in _OUT.glob("response*")], ["response_1"])

    printed = throws.call(self, psro, *flags)
    (found,) = history.read(_OUT).iterations
    runs = {name: folder_lib.Folder(_OUT / name) for name in found.tried}
    self.assertEqual(
      {
        name: (run.config().agent, run.config().network.lstm, run.starts())
        for name, run in runs.items()
      },
      {
        "response_1": ("baseline", 8, 1),
        "response_1_fresh": ("baseline_cc", 8, 1),
        "response_1_from_player": ("baseline", 16, 1),
      },
    )
    self.assertStartsWith(runs["response_1_from_player"].config().init, "first")
    winner = max(found.tried, key=found.tried.get)
    self.assertStartsWith(found.snapshot, f"{winner}/")
    self.assertGreater(found.estimate.statistics["scissors"], 0.9)
    self.assertIn("response_1_from_player", printed)

    with mock.patch.object(exploitability, "estimate") as estimate:
      throws.call(self, psro, *flags)
    estimate.assert_not_called()

  def test_a_response_that_has_not_learned_does_not_make_collectors_safe(self):
    flags = (
      "--exploitability",
      "--players=validation/rock_0,validation/rock_1,validation/paper_0",
      "--launch=inline",
      "--num_steps=1e5",  # Enough for too large a step to undo the weights.
      "--episodes=100",
      f"--logdir={_OUT}",
    )
    throws.call(self, psro, *flags)
    (found,) = history.read(_OUT).iterations
    self.assertLess(found.tried["response_1"], 10)
    self.assertStartsWith(found.snapshot, "response_1_from_best/")
    self.assertGreater(found.estimate.exploitability, 35)

  @parameterized.parameters(
    (["--players=rnadom"], "Did you mean 'random'"),
    (["--weights=1,2"], "--weights takes"),
    (["--weights=0"], "--weights takes"),
    (["--weights=nan"], "--weights takes"),
    (["--exploitability", "--iterations=2"], "Leave out --iterations"),
    (["--iterations=1000"], "at most 1,000"),
    (["--set=opponents=random"], "PSRO chooses the opponents"),
    (["--logdir=a,b"], "has a comma"),
  )
  def test_a_mistake_writes_nothing(self, flags, message):
    self.assertIn(message, self.call(*flags, status=2))
    self.assertEmpty(os.listdir())

  def test_a_folder_in_use_or_with_other_results_is_refused(self):
    with locks.locked(_OUT / ".psro.lock"):
      self.assertIn("Another PSRO", self.call(status=2))
    (_OUT / "tournament").mkdir()
    self.assertIn("would replace", self.call(status=2))

  def test_the_stored_format(self):
    stored = history.read(_FIXTURE)
    self.assertRegex(
      history.text(stored),
      r"response_2 +1,500 +\+0.97 .* 0.99 +100% response_1",
    )
    shutil.copytree(_FIXTURE, _OUT)
    for content, message in (
      ('{"format_version": 4}', "Upgrade opre"),
      ('{"format_version": 1}', "is damaged"),
    ):
      (_OUT / history.NAME).write_text(content)
      self.assertIn(message, self.call(status=2))


if __name__ == "__main__":
  absltest.main()
