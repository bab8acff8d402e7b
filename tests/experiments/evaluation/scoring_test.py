"""A score's figures, against the ledger of the game that was played."""

import dataclasses
import json

from absl.testing import absltest
import numpy as np
from scipy import stats

from opre.core import policy
from opre.experiments.evaluation import scoring
from tests.agents import tracing


def _player(action, **info):
  return policy.Player(str(action), tracing.Constant(action=action), info)


class ScoringTest(absltest.TestCase):
  def test_every_figure_is_that_of_its_own_episodes(self):
    game = tracing.Game()
    game.spec = dataclasses.replace(game.spec, statistics=("victories", "x"))
    origin = {"population": "holdout", "version": 3}
    opponents = [
      _player(2, resource="rock", **origin),
      _player(3, resource="rock", **origin),
      _player(4),
    ]
    score = scoring.score(game, [_player(0), _player(1)], opponents, 236, 0)
    rows = []
    for episode in game.ledger.values():
      who = [actions[0] for actions in episode.actions]
      returns = episode.rewards.sum(axis=0)
      rows.append([min(who), max(who), returns[np.argmin(who)], episode.t])
    player, opponent, returns, lengths = np.transpose(rows)
    self.assertEqual(score["episodes"], 240)
    self.assertGreater(score["draw_rate"], 0)
    for found, chosen in [
      (score, player >= 0),
      (score["by_player"]["1"], player == 1),
      (score["by_opponent"]["4"], opponent == 4),
      (score["by_resource"]["rock"], opponent < 4),
    ]:
      some, wins = returns[chosen], int((returns[chosen] > 0).sum())
      expected = {
        "episodes": len(some),
        "mean_return": some.mean(),
        "return_ci95": stats.ttest_1samp(some, 0).confidence_interval(),
        "win_rate": wins / len(some),
        "win_rate_ci95": stats.binomtest(wins, len(some)).proportion_ci(
          method="wilson"
        ),
        "draw_rate": np.mean(some == 0),
        "loss_rate": np.mean(some < 0),
        "mean_length": lengths[chosen].mean(),
        "victories": lengths[chosen].mean(),
      }
      for name, value in expected.items():
        np.testing.assert_allclose(found[name], value, 1e-4, err_msg=name)
    self.assertEqual(score["opponents_version"], {"holdout": 3})

  def test_one_episode_is_still_json(self):
    game = tracing.Game(num_players=1)
    score = scoring.score(game, [_player(0)], [_player(1)], 1, 0)
    stored = json.loads(json.dumps(score, allow_nan=False))
    self.assertEqual((stored["episodes"], stored["return_ci95"]), (1, None))


if __name__ == "__main__":
  absltest.main()
