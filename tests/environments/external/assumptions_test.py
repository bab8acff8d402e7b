"""Games that break what the play loop assumes are refused."""

import itertools

from absl.testing import absltest
from absl.testing import parameterized
import dm_env
from dm_env import specs
from gymnasium import spaces
import numpy as np
import pettingzoo
from pettingzoo import utils

from opre import environments
from opre.core import errors
from opre.core import policy
from opre.play import episodes


class Wages(dm_env.Environment):
  """Pays two players 1 a step, for ten steps."""

  def observation_spec(self):
    return specs.Array((2, 1), np.float32)

  def action_spec(self):
    return specs.BoundedArray((2,), np.int32, 0, 1)

  def reset(self):
    self.clock = [0]
    return dm_env.restart(np.zeros((2, 1)))

  def step(self, actions):
    self.clock[0] += 1
    make = dm_env.termination if self.clock[0] >= 10 else dm_env.transition
    return make(self.pay(), np.zeros((2, 1)))

  def pay(self):
    return np.ones(2)


class SharedClock(Wages):
  clock = [0]

  def reset(self):
    self.clock[0] = 0
    return dm_env.restart(np.zeros((2, 1)))


class Lottery(Wages):
  def __init__(self, rng):
    self.rng = rng

  def pay(self):
    return np.full(2, float(self.rng.random() < 0.5))


class Scripted(Wages):
  """From step 40 on, its steps have these fields, in turn."""

  def __init__(self, script):
    self._script = script

  def step(self, actions):
    self.clock[0] += 1
    usual = dm_env.transition(np.zeros(2), np.zeros((2, 1)), np.ones(2))
    if self.clock[0] < 40:
      return usual
    if self.clock[0] - 40 == len(self._script):
      return usual._replace(step_type=dm_env.StepType.LAST)
    step = usual._replace(**self._script[self.clock[0] - 40])
    return step._replace(step_type=dm_env.StepType(step.step_type))


class Respawn(pettingzoo.ParallelEnv):
  """Player a leaves on step 40 of 50, and `then` happens on step 45."""

  possible_agents = ["a", "b"]

  def __init__(self, then="nothing"):
    self._then = then

  def action_space(self, agent):
    return spaces.Discrete(2)

  observation_space = action_space

  def reset(self, seed=None, options=None):
    self._t, self.agents = 0, ["a", "b"]
    return dict.fromkeys(self.agents, 0), {}

  def step(self, actions):
    self._t += 1
    rewards = dict.fromkeys(actions, 1)
    ended = {"a": self._t == 40, "b": self._t == 50}
    self.agents = [agent for agent in self.agents if not ended[agent]]
    if self._t == 45 and self._then == "return":
      self.agents = ["a", "b"]
    elif self._t == 45 and self._then != "nothing":
      rewards[self._then] = 3
    return {"a": 0, "b": 0}, rewards, ended, {}, {}


_WAGES, _RESPAWN = Wages(), Respawn()
_CALLS = itertools.count()


def one_object():
  return _WAGES


def one_object_wrapped():
  return utils.BaseParallelWrapper(_RESPAWN)


def fixed_seed():
  return Lottery(np.random.default_rng(0))


def own_seed(seed):
  return Lottery(np.random.default_rng(seed))


def no_seed():
  return Lottery(np.random.default_rng())


def global_seed(seed):
  np.random.seed(seed)
  return Lottery(np.random)


def fixed_map():
  env = Wages()
  env.rng = np.random.default_rng(0)
  env.map = env.rng.random(3)
  return env


def growing():
  env, most = Wages(), 1 + next(_CALLS)
  env.action_spec = lambda: specs.BoundedArray((2,), np.int32, 0, most)
  return env


def play(name, **arguments):
  game = environments.make(f"{__name__}:{name}", **arguments)
  player = policy.Player("random", policy.RandomPolicy(game.spec))
  return episodes.play(game, [player], np.zeros((4, 2), int), seed=0)


class CopiesTest(parameterized.TestCase):
  @parameterized.parameters(
    ("one_object", "same environment"),
    ("one_object_wrapped", "same environment"),
    ("SharedClock", "share something"),
    ("fixed_seed", "same random numbers"),
    ("growing", "Build the same game"),
  )
  def test_refused(self, name, message):
    with self.assertRaisesRegex(
      errors.UserError, f"^Game [^ ]+ (?!Game).*{message}"
    ):
      environments.make(f"{__name__}:{name}")

  @parameterized.parameters("Wages", "fixed_map")
  def test_independent_copies_are_paid_in_full(self, name):
    played = play(name)
    self.assertEqual(played.returns.tolist(), [[10, 10]] * 4)
    self.assertEqual(played.lengths.tolist(), [10] * 4)

  @parameterized.parameters("own_seed", "no_seed", "global_seed")
  def test_chance_is_not_taken_for_shared_state(self, name):
    self.assertEqual(play(name).lengths.tolist(), [10] * 4)


class LeavingTest(parameterized.TestCase):
  def test_for_good(self):
    self.assertEqual(play("Respawn").returns.tolist(), [[40, 50]] * 4)
    script = [{"discount": [0, 1], "reward": [r, 1]} for r in (1, 0)]
    played = play("Scripted", script=script)
    self.assertEqual(played.returns.tolist(), [[1, 2]] * 4)

  @parameterized.parameters(
    ("return", "'a' has left the episode, but is among the live"),
    ("a", "'a' has left the episode, but is paid 3"),
    ("c", "'c' is in .* not in `possible_agents`"),
  )
  def test_pettingzoo(self, then, message):
    with self.assertRaisesRegex(errors.UserError, message):
      play("Respawn", then=then)

  @parameterized.parameters(
    ([{"discount": [0, 1]}, {}], "0 has left.* no longer 0"),
    ([{"discount": [0, 1]}, {"discount": [0, 1], "reward": 2}], "is paid 2"),
    ([{"discount": [0, 0]}], "not LAST"),
    ([{"step_type": 0}], "not LAST"),
  )
  def test_dm_env(self, script, message):
    with self.assertRaisesRegex(errors.UserError, message):
      play("Scripted", script=script)

  def test_a_single_seat_learns_of_a_return_after_its_own_episode(self):
    env = environments.gymnasium_env(f"{__name__}:Respawn", then="return")
    while env.reset()[1]["seat"]:
      env.close()
    self.assertEqual(sum(env.step(0)[1] for _ in range(40)), 40)
    with self.assertRaisesRegex(errors.UserError, "'a' has left"):
      env.reset()


if __name__ == "__main__":
  absltest.main()
