"""Which episodes a tournament plays, and what it makes of them."""

import pathlib
import shutil
import tempfile

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from opre.core import errors
from opre.core import policy
from opre.experiments.evaluation import match_log
from opre.experiments.evaluation import match_pool
from opre.experiments.evaluation import round_robin
from tests.launchers import hands

_FIXTURE = pathlib.Path(__file__).parents[2] / "fixtures" / "tournament_v1"


def _player(name, low, high=None, **info):
  info["inputs"] = {"the weights": info.get("fingerprint")}
  return policy.Player(name, hands.Hand(None, low, high), info)


_ROCK, _PAPER = _player("rock", 0), _player("paper", 1)
_SCISSORS, _COIN = _player("scissors", 2), _player("coin", 0, 1)


class RoundRobinTest(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    self.folder = pathlib.Path(
      self.enter_context(tempfile.TemporaryDirectory())
    )

  def play(self, players, episodes, seats=2, max_jobs=None):
    """Returns the table, if it is finished, and how many games were played."""
    game = hands.Game(seats)
    log = match_log.Log(self.folder, {}, game.spec, players)
    jobs = round_robin.plan(players, episodes, log)[:max_jobs]
    for batch in match_pool.play(game, players, jobs, seed=0, workers=1):
      log.add(batch)
    table = None if max_jobs else round_robin.table(game, players, log)
    return table, sum(job.size() for job in jobs)

  # Of five players, three win 2 each or two win 3 each: (2 + 3) / 2.
  @parameterized.parameters((2, 1), (5, 2.5))
  def test_payoffs_are_free_of_the_seats_advantage(self, seats, win):
    table, _ = self.play([_ROCK, _PAPER, _SCISSORS], 4, seats)
    expected = win * np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]])
    np.testing.assert_allclose(table.payoffs, expected)

  def test_standard_error_over_several_jobs(self):
    table, _ = self.play([_COIN, _ROCK], 10_000)
    error = np.sqrt(0.25 / 10_000)  # The coin's; the seat's 5 adds nothing.
    np.testing.assert_allclose(table.standard_errors[0, 1], error, rtol=0.03)
    self.assertAlmostEqual(table.payoffs[0, 1], 0.5, delta=0.02)

  def test_plays_only_what_is_missing(self):
    before, games = self.play([_ROCK, _PAPER, _COIN], 10)
    self.assertEqual(games, 30)
    everyone = [_SCISSORS, _COIN, _PAPER, _ROCK]
    after, games = self.play(everyone, 10)
    self.assertEqual(games, 30)
    np.testing.assert_array_equal(after.payoffs[:0:-1, :0:-1], before.payoffs)
    self.assertEqual(self.play(everyone, 14)[1], 6 * 4)
    table, games = self.play([_ROCK, _COIN], 2)
    self.assertEqual((games, table.source["episodes_per_pair"]), (0, 14))

  def test_new_weights_under_an_old_name_play_again(self):
    self.play([_ROCK, _COIN, _player("run", 1, fingerprint="a")], 10)
    table, games = self.play(
      [_ROCK, _COIN, _player("run", 2, fingerprint="b")], 10
    )
    self.assertEqual(games, 20)
    self.assertEqual(table.payoffs[0, 2], 1)

  def test_resuming_after_a_torn_line_gives_the_unbroken_result(self):
    players = [_player(str(i), 0, 2) for i in range(5)]
    unbroken, _ = self.play(players, 200)
    path = self.folder / match_log.NAME
    path.unlink()
    self.play(players, 200, max_jobs=3)
    path.write_bytes(path.read_bytes()[:-9])
    resumed, games = self.play(players, 200)
    self.assertBetween(games, 1, 10 * 200 - 1)
    np.testing.assert_array_equal(resumed.payoffs, unbroken.payoffs)
    self.assertEqual(self.play(players, 200)[1], 0)

  def test_log_refuses_other_conditions_and_damage(self):
    self.play([_ROCK, _PAPER], 4)
    spec = hands.Game().spec
    with self.assertRaisesRegex(
      errors.UserError, "seed changed from None to 1"
    ):
      match_log.Log(self.folder, {"seed": 1}, spec, [])
    with (self.folder / match_log.NAME).open("a") as file:
      file.write('{"steps": 1, "batch": {}}\n')
    with self.assertRaisesRegex(errors.UserError, "damaged"):
      self.play([_ROCK, _PAPER], 4)

  def test_version_1_still_resumes(self):
    shutil.copy(_FIXTURE / match_log.NAME, self.folder)
    table, games = self.play([_ROCK, _PAPER, _SCISSORS], 4)
    self.assertEqual((games, table.payoffs[1, 0]), (0, 1))
    self.assertEqual(table.source["unchecked_pairs"], 3)

  def test_version_1_does_not_stand_for_a_player_that_was_seen_to_change(self):
    shutil.copy(_FIXTURE / match_log.NAME, self.folder)
    self.play([_ROCK, _COIN], 4)
    info = {"inputs": {"the code": "another"}}
    changed = policy.Player("rock", _SCISSORS.policy, info)
    table, games = self.play([changed, _PAPER], 4)
    self.assertEqual((games, table.payoffs[0, 1], table.notes), (4, 1, ()))


if __name__ == "__main__":
  absltest.main()
