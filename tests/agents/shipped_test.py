"""The shipped opponents are what the manual says they are."""

import collections

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from opre import environments
from opre.agents import players
from opre.agents import shipped
from opre.play import episodes

_RESOURCES = ("rock", "paper", "scissors")


@parameterized.parameters("rws", "arena")
class SetsTest(parameterized.TestCase):
  def test_sets_are_whole_and_say_how_they_were_made(self, name):
    spec = environments.make(name).spec
    holdout = players.load("holdout", spec)
    validation = players.load("validation", spec)
    self.assertEqual(
      collections.Counter(player.info["resource"] for player in holdout),
      {"rock": 4, "paper": 4, "scissors": 4, None: 2},
    )
    self.assertEqual(
      [player.name for player in players.load("pure", spec)],
      [player.name for player in holdout if player.info["resource"]],
    )
    self.assertNoCommonElements(
      {player.info["seed"] for player in holdout},
      {player.info["seed"] for player in validation},
    )
    for player in holdout + validation:
      self.assertStartsWith(player.name, player.info["population"] + "/")
      self.assertIn(f"--seed={player.info['seed']}", player.info["command"])
      self.assertGreater(player.info["steps"], 1e6)
      self.assertEqual(player.info["version"], 1)

  def test_each_pure_player_collects_its_own_resource(self, name):
    game = environments.make(name)
    pure = players.load("pure,validation", game.spec)
    seats = game.spec.num_players
    draws = np.tile(np.arange(len(pure)), 4 * seats if seats > 2 else 40)
    lineups = np.random.default_rng(0).permutation(draws).reshape(-1, seats)
    played = episodes.play(game, pure, lineups, seed=0)
    for index, player in enumerate(pure):
      collected = played.statistics[lineups == index][:, :3].mean(axis=0)
      own = collected[_RESOURCES.index(player.info["resource"])]
      self.assertGreater(own, 5, player.name)
      self.assertGreater(own / collected.sum(), 0.8, player.name)


class ShippedTest(absltest.TestCase):
  def test_rws_has_the_cycle(self):
    game = environments.make("rws")
    pure = players.load("pure", game.spec)
    kind = np.array([_RESOURCES.index(p.info["resource"]) for p in pure])
    lineups = np.random.default_rng(0).integers(len(pure), size=(900, 2))
    returns = episodes.play(game, pure, lineups, seed=0).returns[:, 0]
    lead = (kind[lineups[:, 0]] - kind[lineups[:, 1]] + 1) % 3 - 1
    decided = (lead != 0) & (returns != 0)
    self.assertGreater(decided.sum(), 100)
    self.assertGreater((np.sign(returns) == lead)[decided].mean(), 0.9)

  def test_pretrained_players_come_from_self_play_and_say_how(self):
    pretrained = players.load("pretrained", environments.make("rws").spec)
    self.assertLen(pretrained, 4)
    pretrained += players.load("pretrained", environments.make("arena").spec)
    for player in pretrained:
      agent, command = player.info["agent"], player.info["command"]
      self.assertIn(player.name, (f"pretrained/{agent}", "pretrained/best"))
      self.assertIn(f"--agent={agent} ", command)
      self.assertNotRegex(command, "opponents|pseudo_rewards")
      self.assertNotRegex(command, "--init=(?!earlier_best.npz )")
      self.assertGreater(player.info["steps"], 15e6)

  def test_all_weights_are_under_25_mb(self):
    paths = [p for g in environments.NAMES for p in shipped.paths(g).values()]
    self.assertLess(sum(path.stat().st_size for path in paths), 25e6)


if __name__ == "__main__":
  absltest.main()
