"""OpenSpiel's games: parameters, chance, and the table of a small one."""

import importlib.util
import pickle
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np
import pytest
from scipy import stats
import tree

from opre import environments
from opre.core import errors
from opre.core import fingerprints
from opre.core import game as game_lib
from opre.core import policy
from opre.environments import openspiel
from opre.experiments.evaluation import evaluate_player

states = pytest.importorskip("opre.environments.openspiel.states")


def _frames(batch, steps):
  """Plays at random. Each game's actions are the same in any batch."""
  spec, restart = batch.spec, np.arange(batch.num_games) != 1
  actions = np.zeros((batch.num_games, spec.num_players), int)
  for step in range(steps):
    frame = batch.advance(actions, restart)
    yield frame
    scores = 1 + np.random.default_rng(step).random(spec.num_actions)
    actions = (scores * frame.observation[game_lib.ACTION_MASK]).argmax(axis=2)
    restart = frame.step_type.min(axis=1) >= game_lib.LAST


class OpenSpielTest(parameterized.TestCase):
  @parameterized.parameters(
    ("leduc_poker", {}),
    ("kuhn_poker", {"players": 3}),
    ("deep_sea", {}),
    ("nim", {"pile_sizes": "1;2"}),
  )
  def test_a_table_plays_as_openspiel_does(self, name, parameters):
    game = environments.make(f"openspiel:{name}", **parameters)
    fast, plain = game.batch(9, 0), game.batch(9, 0, tabulates=False)
    self.assertIsNot(type(fast.walker), type(plain.walker))
    for step, frames in enumerate(
      zip(_frames(fast, 40), _frames(plain, 40), strict=True)
    ):
      if not step:  # The game that has not begun may show anything.
        frames = [x._replace(observation=None) for x in frames]
      tree.map_structure(np.testing.assert_array_equal, *frames)

  @parameterized.parameters("leduc_poker", "pig", "negotiation")
  def test_episodes_depend_on_the_seed_and_the_index_alone(self, name):
    game = pickle.loads(pickle.dumps(environments.make(f"openspiel:{name}")))

    def seen(num_games, seed, g):
      frames = _frames(game.batch(num_games, seed), 30)
      return [x[g].tolist() for f in frames for x in f.observation.values()]

    self.assertEqual(seen(3, 0, 2), seen(5, 0, 2))
    self.assertNotEqual(seen(3, 0, 2), seen(3, 1, 2))
    self.assertNotEqual(seen(3, 0, 2), seen(3, 0, 0))

  def test_chance_deals_evenly(self):
    batch = environments.make("openspiel:leduc_poker").batch(3000, 0)
    batch.advance(np.zeros((3000, 2), int), np.ones(3000, bool))
    deals = [batch.walker.state(g).history() for g in range(3000)]
    _, counts = np.unique(deals, axis=0, return_counts=True)
    self.assertLen(counts, 30)
    self.assertGreater(stats.chisquare(counts).pvalue, 1e-3)

  @parameterized.parameters("leduc_poker", "goofspiel", "tic_tac_toe")
  def test_the_observer_gives_what_policies_get(self, name):
    game = environments.make(f"openspiel:{name}")
    observer, batch = (
      states.Observer(openspiel.load(game.spec)),
      game.batch(1, 0),
    )
    for frame in _frames(batch, 20):
      for player in range(2):
        np.testing.assert_equal(
          observer.observe(batch.walker.state(0), player),
          {key: x[0, player] for key, x in frame.observation.items()},
        )

  def test_scores_by_seat_are_those_of_the_rules(self):
    # With uniform play, the first player of Kuhn poker earns an eighth.
    score = evaluate_player.evaluate("random", game="openspiel:kuhn_poker")
    for role, value in (("player_0", 0.125), ("player_1", -0.125)):
      self.assertEqual(score.by_role[role].episodes, 5000)
      self.assertAlmostEqual(score.by_role[role].mean_return, value, delta=0.06)
    self.assertIn("as player_1", str(score))

  def test_an_illegal_action_leaves_the_game_as_it_was(self):
    batch = environments.make("openspiel:leduc_poker").batch(1, 0)
    batch.advance([[0, 0]], [True])
    with self.assertRaisesRegex(errors.UserError, "action 0, which is illegal"):
      batch.advance([[0, 0]], [False])
    frame = batch.advance([[1, 0]], [False])
    self.assertEqual(
      frame.step_type.tolist(), [[game_lib.IDLE, game_lib.FIRST]]
    )

  def test_its_results_can_be_reused(self):
    spec = environments.make("openspiel:kuhn_poker").spec
    before = fingerprints.of_game(spec)
    fingerprints.renew()
    self.assertEqual(fingerprints.of_game(spec), before)

  def test_one_seat_of_a_simultaneous_game(self):
    game = environments.make("openspiel:matrix_rps")
    opponent = policy.RandomPolicy(game.spec)
    env = environments.gymnasium_env(game.spec.name, opponent)
    env.reset(seed=0)
    rewards = set()
    for _ in range(30):
      _, reward, terminated, _, _ = env.step(0)
      self.assertTrue(terminated)
      rewards.add(reward)
      env.reset()
    self.assertEqual(rewards, {-1, 0, 1})

  @parameterized.parameters(
    ("kuhn", {}, "Unknown OpenSpiel game 'kuhn'"),
    ("kuhn_poker(players=3)", {}, "--set game.NAME=VALUE"),
    ("kuhn_poker", {"player": 3}, "Did you mean 'game.players'"),
    ("kuhn_poker", {"players": "three"}, "such as 2, not 'three'"),
    ("kuhn_poker", {"players": 99}, "OpenSpiel says"),
    ("negotiation", {"rng_seed": 1}, "Leave it out and use --seed"),
    ("misere", {}, "OpenSpiel says"),
    ("misere", {"game": [1]}, "game.game takes"),
  )
  def test_refused(self, name, parameters, message):
    with self.assertRaisesRegex(errors.UserError, message):
      environments.make(f"openspiel:{name}", **parameters)

  def test_a_game_that_wraps_another(self):
    inner = {"name": "goofspiel", "num_cards": 3}
    name = "openspiel:turn_based_simultaneous_game"
    self.assertEqual(environments.make(name, game=inner).spec.num_actions, 3)

  def test_without_the_extra(self):
    with (
      mock.patch.object(importlib.util, "find_spec", lambda _: None),
      self.assertRaisesRegex(errors.UserError, "--extra openspiel"),
    ):
      environments.make("openspiel:kuhn_poker")


if __name__ == "__main__":
  absltest.main()
