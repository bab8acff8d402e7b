"""The dm_env classes."""

import pickle

from absl.testing import absltest
from absl.testing import parameterized
from dm_env import specs
from dm_env import test_utils
import numpy as np

from opre import environments
from opre.core import errors
from opre.core import game as game_lib
from opre.environments import dm_envs

_FIRST, _MID, _LAST, _IDLE = range(4)


class _Conformance(test_utils.EnvironmentTestMixin):
  name = ""

  def make_object_under_test(self):
    return environments.load(self.name, seed=0)

  def make_action_sequence(self):
    shape = self.environment.action_spec().shape
    return np.random.default_rng(0).integers(8, size=(1010, *shape))


class RwsTest(_Conformance, absltest.TestCase):
  name = "rws"


class RwsLab2dTest(_Conformance, absltest.TestCase):
  name = "rws_lab2d"


class ArenaTest(_Conformance, absltest.TestCase):
  name = "arena"


class _EarlyLeaver:
  """Player 0 is cut off after one step, and player 1 ends after two."""

  spec = game_lib.GameSpec("leaver", 2, 1, {"t": specs.Array((), np.int64)})
  _STEP_TYPES = [(_FIRST, _FIRST), (_LAST, _MID), (_IDLE, _LAST)]
  _DISCOUNTS = [(1, 1), (1, 1), (1, 0)]

  def batch(self, num_games, seed):
    return self

  def advance(self, actions, restart):
    self._t = 0 if restart[0] else self._t + 1
    return game_lib.BatchedTimeStep(
      np.int8([self._STEP_TYPES[self._t]]),
      np.zeros((1, 2), np.float32),
      np.float32([self._DISCOUNTS[self._t]]),
      {"t": np.full((1, 2), self._t)},
      np.zeros((1, 2, 0), np.float32),
    )


class _Plain:
  """A built-in game with nothing but what any `game.GameBatch` has."""

  def __init__(self, game):
    self._game, self.spec = game, game.spec

  def batch(self, num_games, seed):
    self.advance = self._game.batch(num_games, seed).advance
    return self


class DmEnvsTest(parameterized.TestCase):
  @parameterized.parameters(*environments.NAMES)
  def test_game_0_of_a_batch_is_the_single_game(self, name):
    rules = dict(map="r..?/.ps./....", scattered_sites=1, max_steps=15)
    single = environments.load(name, seed=3, **rules)
    batch = environments.load_batched(name, num_games=3, seed=3, **rules)
    rng = np.random.default_rng(0)
    endings, paid = 0, 0
    for _ in range(200):
      actions = rng.integers(8, size=batch.action_spec().shape)
      one, many = single.step(actions[0]), batch.step(actions)
      batch.reward_spec().validate(many.reward)
      batch.discount_spec().validate(many.discount)
      for key, spec in batch.observation_spec().items():
        spec.validate(many.observation[key])
        np.testing.assert_equal(many.observation[key][0], one.observation[key])
      self.assertEqual(many.step_type[0], one.step_type)
      self.assertEqual(many.discount[0], 1 if one.first() else one.discount)
      np.testing.assert_equal(many.reward[0], 0 if one.first() else one.reward)
      endings += one.last()
      paid += many.reward[0].any()
    self.assertGreater(endings, 10)
    self.assertGreater(paid, 0)

  @parameterized.product(name=environments.NAMES, num_games=(None, 3))
  def test_kept_steps_of_the_fast_path_are_the_plain_path_s(
    self, name, num_games
  ):
    rules = dict(map="r..?/.ps./....", scattered_sites=1, max_steps=15)
    game = environments.make(name, **rules)
    runs = []
    for each in (game, _Plain(game)):
      if num_games:
        env = dm_envs.BatchedEnvironment(each, num_games, seed=1)
      else:
        env = dm_envs.Environment(each, seed=1)
      shape = (100, *env.action_spec().shape)
      actions = np.random.default_rng(0).integers(8, size=shape)
      steps = [env.step(action) for action in actions[:50]]
      env = pickle.loads(pickle.dumps(env))
      runs.append(steps + [env.step(action) for action in actions[50:]])
    self.assertEqual(repr(runs[0]), repr(runs[1]))
    self.assertGreater(len(set(map(repr, runs[0]))), 50)

  def test_reset_restarts_every_game(self):
    env = environments.load_batched("rws", num_games=4, seed=0)
    env.reset()
    self.assertTrue(env.step(np.ones((4, 2), int)).mid().all())
    self.assertTrue(env.reset().first().all())

  def test_an_episode_lasts_until_the_last_player_leaves(self):
    env = dm_envs.Environment(_EarlyLeaver())
    steps = [env.step([0, 0]) for _ in range(4)]
    self.assertEqual(
      [s.step_type for s in steps], [_FIRST, _MID, _LAST, _FIRST]
    )
    self.assertEqual([s.discount for s in steps], [None, 1, 0, None])

  @parameterized.parameters(([1, 8],), ([1],), (1,), ([0.5, 1],), ([[1, 1]],))
  def test_a_bad_action_changes_nothing(self, action):
    hit, spared = (environments.load("rws", seed=0) for _ in range(2))
    for _ in range(3):
      with self.assertRaisesRegex(errors.UserError, "rws: action"):
        hit.step(action)
      np.testing.assert_equal(hit.step([1, 6]), spared.step([1, 6]))


if __name__ == "__main__":
  absltest.main()
