"""How users' spaces become specs, and what is refused."""

import copy
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
import dm_env
from dm_env import specs
import gymnasium
from gymnasium import spaces
import numpy as np

from opre.core import errors
from opre.environments import external
from tests.environments.external import samples

_RPS = "pettingzoo.classic.rps_v2:parallel_env"
_MPE = "mpe2.simple_tag_v4:parallel_env"
_Bounded = specs.BoundedArray


def one_step(env):
  """Returns the spec and second frame of a game of copies of `env`."""

  def given(seed):
    return changed(copy.deepcopy(env), _rng=np.random.RandomState(seed))

  with mock.patch.object(samples, "given", given, create=True):
    game = samples.make("given")
    games = game.batch(1, seed=0)
  actions = np.zeros((1, game.spec.num_players), int)
  games.advance(actions, [True])
  return game.spec, games.advance(actions, [False])


def changed(env, **attributes):
  vars(env).update(attributes)
  return env


def race(form, **attributes):
  return changed(samples.Race(form, seed=0), **attributes)


def race_step(**fields):
  class Changed(samples.Race):
    def step(self, action):
      return super().step(action)._replace(**fields)

  return Changed("stacked", seed=0)


class SpacesTest(parameterized.TestCase):
  @parameterized.parameters(
    (spaces.Discrete(4), 3, _Bounded((), np.int32, 0, 3)),
    (spaces.Discrete(3, start=-1), -1, _Bounded((), np.int32, -1, 1)),
    (spaces.Discrete(64), 63, _Bounded((), np.int32, 0, 63)),
    (spaces.MultiDiscrete([2, 5]), [1, 4], _Bounded((2,), np.int32, 0, [1, 4])),
    (spaces.MultiBinary([1, 2]), [[1, 0]], _Bounded((1, 2), np.uint8, 0, 1)),
    (spaces.Box(0, 1, (1,), bool), [True], _Bounded((1,), np.uint8, 0, 1)),
    (spaces.Box(0, 0.1, (), np.float64), 0.1, _Bounded((), np.float32, 0, 0.1)),
    (spaces.Box(0, 900, (1,), np.int64), [7.0], _Bounded((1,), "i4", 0, 900)),
    (spaces.Box(0, 2**40, (), np.int64), 2**39, _Bounded((), "i8", 0, 2**40)),
    (
      spaces.Box(-np.inf, np.inf, (2,), np.float64),
      [-3, 0.5],
      _Bounded((2,), np.float32, -np.inf, np.inf),
    ),
    (
      spaces.Box(0, 255, (8, 8, 3), np.uint8),
      np.full((8, 8, 3), 255),
      _Bounded((8, 8, 3), np.uint8, 0, 255),
    ),
  )
  def test_leaf(self, space, value, expected):
    spec, frame = one_step(samples.Constant(space, value))
    self.assertEqual(spec.observation, {"observation": expected})
    array = expected.validate(frame.observation["observation"][0, 1])
    np.testing.assert_allclose(array, value, rtol=1e-6)

  def test_many_categories_are_one_hot_and_not_counts(self):
    spec, frame = one_step(samples.Constant(spaces.Discrete(65, start=5), 12))
    self.assertEqual(spec.observation["observation"].dtype, np.float32)
    np.testing.assert_array_equal(
      frame.observation["observation"][0, 0], np.eye(65)[7]
    )

  def test_nests_are_flattened(self):
    digit = spaces.Discrete(10)
    space = spaces.Dict(a=spaces.Tuple([digit, spaces.Dict(b=digit)]), c=digit)
    _, frame = one_step(samples.Constant(space, {"a": (1, {"b": 2}), "c": 3}))
    self.assertEqual(
      {name: array[0, 0] for name, array in frame.observation.items()},
      {"a.0": 1, "a.1.b": 2, "c": 3},
    )

  def test_a_scalar_reward_is_shared(self):
    _, frame = one_step(race_step(reward=2.5, discount=1.0))
    self.assertEqual(frame.reward.tolist(), [[2.5, 2.5]])

  def test_a_shared_discount_of_zero_is_not_an_ending(self):
    _, frame = one_step(race_step(discount=0.0))
    self.assertEqual(frame.step_type.tolist(), [[dm_env.StepType.MID] * 2])
    self.assertEqual(frame.discount.tolist(), [[0, 0]])


class RefusalTest(parameterized.TestCase):
  @parameterized.parameters(
    ("games/mine.py:make", {}, "package.module:name"),
    ("no_such_module:make", {}, "Cannot import 'no_such_module'"),
    (_RPS + "s", {}, "Did you mean 'parallel_env'"),
    ("math:pi", {}, "function or class"),
    ("fractions:Fraction", {}, "returned a Fraction"),
    (_MPE, {"continuous_actions": True}, "game.continuous_actions=false"),
    (_RPS, {"max_cycle": 3}, "unexpected keyword argument 'max_cycle'"),
    (_RPS, {"max_cycles": "ten"}, r"'ten'.*TypeError.*rps\.py, line \d+"),
    (_RPS, {"num_actions": 4}, "must be an odd number"),
    (_RPS, {"max_cycles": np.ones(2)}, "max_cycles must be a JSON value"),
    (_RPS, {"seed": 1}, "--seed"),
  )
  def test_reference_or_arguments(self, reference, arguments, message):
    with self.assertRaisesRegex(errors.UserError, message):
      external.make(reference, **arguments)

  @parameterized.parameters(
    ({"action_space": lambda _: spaces.Box(0, 1)}, "one discrete choice"),
    ({"action_space": lambda _: spaces.MultiBinary(2)}, "one discrete choice"),
    ({"possible_agents": []}, "possible_agents"),
    ({"agents": ["a"], "reset": lambda seed: ({"a": 0}, {})}, "join late"),
    ({"reset": lambda seed: {"a": 0, "b": 0}}, "`reset` must return"),
    ({"step": lambda actions: ({}, {}, {}, {})}, "`step` must return"),
    ({"step": lambda actions: ({}, {}, {}, {}, {})}, "is missing"),
  )
  def test_pettingzoo_interface(self, attributes, message):
    with self.assertRaisesRegex(errors.UserError, f"samples:given.*{message}"):
      one_step(changed(samples.Constant(), **attributes))

  @parameterized.parameters(
    ({"space": spaces.Text(5)}, "Text.* is not supported"),
    ({"space": spaces.Dict()}, "at least one array"),
    ({"space": spaces.Discrete(10**9)}, "limit is 4096"),
    (
      {
        "space": spaces.Dict(
          {"a.b": spaces.Discrete(2), "a": spaces.Dict(b=spaces.Discrete(2))}
        )
      },
      "flatten to the name 'a.b'",
    ),
    ({"then": 2}, "'observation' holds 2.* from 0 to 1"),
    ({"then": 2**32}, "holds 4294967296"),
    ({"then": 0.5}, "holds 0.5.* integers"),
    ({"then": [0, 1]}, r"shape \(2,\), but should have \(\)"),
    ({"then": "1"}, "not an array of numbers"),
    ({"space": spaces.Box(-np.inf, np.inf, ()), "then": np.nan}, "holds nan"),
    ({"space": spaces.Box(-np.inf, np.inf, ()), "then": 1e60}, "holds inf"),
    ({"space": spaces.Dict(x=spaces.Discrete(2)), "first": {}}, "'x' is miss"),
    ({"reward": np.nan}, "reward of player 0 must be a finite number"),
    ({"reward": -1e60}, "finite number"),
    ({"reward": [1, 2]}, "finite number"),
    ({"first_info": {"action_mask": [0, 0]}}, "no legal action"),
    ({"first_info": {"action_mask": [1, 1, 1]}}, "'action_mask' has shape"),
    ({"first_info": {"action_mask": [0, -np.inf]}}, "holds -inf"),
    ({"first_info": {"action_mask": [1, 1]}, "info": {}}, "'action_mask' is"),
    ({"info": {"action_mask": [1, 1]}}, "only at times"),
    ({"info": {"statistics": {"hits": 1}}}, "only at times"),
    ({"first_info": {"concealed": "rock"}}, "array of numbers"),
    ({"first_info": {"statistics": 3}}, "map names to numbers"),
    ({"first_info": {"statistics": {"hits": np.inf}}}, "Statistic 'hits'"),
    (
      {
        "first_info": {"statistics": {"a": 0}},
        "info": {"statistics": {"b": 1}},
      },
      "names that it had at the first reset",
    ),
  )
  def test_values(self, arguments, message):
    with self.assertRaisesRegex(errors.UserError, f"samples:given.*{message}"):
      one_step(samples.Constant(**arguments))

  @parameterized.parameters(
    ("stacked", _Bounded((2,), float, 0, 1), "one discrete choice"),
    ("plain", _Bounded((6,), float, -1, 1), "one discrete choice"),
    ("stacked", specs.Array((2,), int), "one discrete choice"),
    ("stacked", _Bounded((2, 2), int, 0, 1), "one discrete choice"),
    ("stacked", _Bounded((3,), int, 0, 1), "leading axis"),
    ("stacked", [specs.DiscreteArray(2)] * 2, "must be lists too"),
    ("plain", {"move": specs.DiscreteArray(2)}, "one discrete choice"),
  )
  def test_dm_env_actions(self, form, spec, message):
    with self.assertRaisesRegex(errors.UserError, message):
      one_step(race(form, action_spec=lambda: spec))

  @parameterized.parameters(
    ({"reward": [1, 2, 3]}, "one for each of the 2 players"),
    ({"reward": None}, "reward must be"),
    ({"reward": [0, np.inf]}, "reward of player 1 must be a finite number"),
    ({"discount": np.nan}, "Discounts must be from 0 to 1"),
    ({"observation": {"seat": 0}}, "leading axis"),
    ({"observation": {"seat": [0, 1]}}, "'noise.0' is missing"),
  )
  def test_dm_env_steps(self, fields, message):
    with self.assertRaisesRegex(errors.UserError, message):
      one_step(race_step(**fields))

  def test_a_gymnasium_environment(self):
    with self.assertRaisesRegex(errors.UserError, "Return a dm_env"):
      one_step(gymnasium.Env())


if __name__ == "__main__":
  absltest.main()
