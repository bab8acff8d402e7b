"""Episodes through each adapter are the game's own."""

import dataclasses

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from opre import environments
from opre.core import errors
from opre.core import game as game_lib
from opre.environments.adapters import gymnasium_envs
from opre.environments.adapters import parallel_env
from opre.environments.adapters import single_seat_dm_env
from tests.environments.external import samples

# Small and crowded, so that short episodes have hits, all of which pay.
_SMALL = {
  "map": "r.p.\n.s..\np..r",
  "scattered_sites": 0,
  "max_steps": 12,
  "freeze_steps": 0,
  "payoff": ((1, 2, 3), (4, 5, 6), (7, 8, 9)),
}
_ADAPTERS = ("pettingzoo", "dm_env", "gymnasium", "vector")


@dataclasses.dataclass
class Recorded:
  """A game that keeps the frames which its adapter was given."""

  game: game_lib.Game
  frames: list = dataclasses.field(default_factory=list)

  @property
  def spec(self):
    return self.game.spec

  def batch(self, num_games, seed):
    self.games = self.game.batch(num_games, seed)
    return self

  def advance(self, actions, restart):
    self.frames.append(self.games.advance(actions, restart))
    return self.frames[-1]


class Driver:
  """Plays one seat through any adapter: player 0's, in PettingZoo.

  `step` returns the observation, reward, terminated and truncated.
  """

  def __init__(self, kind, game, seed=0):
    self._kind, self._seed = kind, seed
    self.env = {
      "pettingzoo": lambda: parallel_env.ParallelEnv(game),
      "dm_env": lambda: single_seat_dm_env.Environment(game, seed=seed),
      "gymnasium": lambda: gymnasium_envs.Env(game),
      "vector": lambda: gymnasium_envs.VectorEnv(game, num_envs=1),
    }[kind]()

  def reset(self):
    if self._kind == "dm_env":
      return self.env.reset().observation
    seed, self._seed = self._seed, None
    return self._own(self.env.reset(seed=seed)[0])

  def step(self, action):
    if self._kind == "dm_env":
      step = self.env.step(action)
      ends = (step.last() and step.discount == value for value in (0, 1))
      return step.observation, step.reward, *ends
    if self._kind == "pettingzoo":
      action = dict.fromkeys(self.env.agents, 7) | {"player_0": action}
    result = self.env.step([action] if self._kind == "vector" else action)
    return tuple(self._own(part) for part in result[:4])

  def _own(self, value):
    if self._kind == "pettingzoo":
      return value["player_0"]
    if self._kind != "vector":
      return value
    if isinstance(value, dict):
      return {name: array[0] for name, array in value.items()}
    return value[0]


def _trace(driver):
  return [driver.reset()] + [driver.step(t % 7) for t in range(10)]


class EpisodesTest(parameterized.TestCase):
  @parameterized.product(kind=_ADAPTERS, name=environments.NAMES)
  def test_totals_lengths_and_endings_are_the_native_ones(self, kind, name):
    game = Recorded(environments.make(name, **_SMALL))
    driver, rng = Driver(kind, game), np.random.default_rng(0)
    players = game.spec.num_players
    seats = {0} if kind == "pettingzoo" else set(range(players))
    last_rewards = []
    for episode in range(40):
      game.frames.clear()
      steps = [(driver.reset(), 0, False, False)]
      while not any(steps[-1][2:]):
        steps.append(driver.step(int(rng.integers(8))))
      self.assertLen(game.frames, len(steps))
      self.assertTrue((game.frames[-1].step_type == game_lib.LAST).all())
      self.assertEqual(steps[-1][2:], (name != "arena", name == "arena"))
      last_rewards.append(steps[-1][1])
      turn = 0 if kind == "pettingzoo" else episode
      for frame, (observation, reward, *_) in zip(
        game.frames, steps, strict=True
      ):
        seats = {
          seat
          for seat in seats
          if frame.reward[0, (seat + turn) % players] == reward
          and np.array_equal(
            frame.observation["view"][0, (seat + turn) % players],
            observation["view"],
          )
        }
    self.assertLen(seats, 1)  # One first seat, then each in turn, explains all.
    self.assertTrue(np.any(last_rewards))

  @parameterized.parameters(*_ADAPTERS)
  def test_the_seed_decides(self, kind):
    game = environments.make("arena", **_SMALL)
    first, again, other = (_trace(Driver(kind, game, s)) for s in (1, 1, 2))
    np.testing.assert_equal(first, again)
    with self.assertRaises(AssertionError):
      np.testing.assert_equal(first, other)

  @parameterized.parameters(*_ADAPTERS)
  def test_observations_belong_to_the_caller(self, kind):
    game = environments.make("arena", **_SMALL)
    expected, driver = _trace(Driver(kind, game)), Driver(kind, game)
    observation = driver.reset()
    for t, wanted in enumerate(expected[1:]):
      for array in observation.values():
        array[...] = 9
      step = driver.step(t % 7)
      np.testing.assert_equal(step, wanted)
      observation = step[0]

  @parameterized.parameters(*_ADAPTERS)
  def test_bad_actions_leave_the_game_as_it_was(self, kind):
    game = environments.make("arena", **_SMALL)
    expected, driver = _trace(Driver(kind, game)), Driver(kind, game)
    driver.reset()
    for t, wanted in enumerate(expected[1:]):
      for action, message in [
        (8, "action 8 is out of range"),
        (-1, "action -1 is out of range"),
        (1.0, "integers"),
        (True, "integers"),
        (None, "integers"),
        ([1, 2], "shape"),
      ]:
        with self.assertRaisesRegex(errors.UserError, message):
          driver.step(action)
      np.testing.assert_equal(driver.step(t % 7), wanted)

  @parameterized.parameters(*_ADAPTERS[1:])
  def test_masks_and_early_leavers(self, kind):
    driver, episodes = Driver(kind, samples.make("Knockout")), {}
    for _ in range(3):
      observation, length, ends = driver.reset(), 0, ()
      seat = int(observation["body.seat"])
      while not any(ends):
        mask = observation["action_mask"]
        with self.assertRaisesRegex(errors.UserError, "illegal"):
          driver.step(mask.argmin())
        observation, reward, *ends = driver.step(mask.argmax())
        self.assertEqual(reward, mask.argmax() + 1)
        length += 1
      episodes[seat] = (length, *ends)
    self.assertEqual(
      episodes, {0: (2, True, False), 1: (3, True, False), 2: (5, False, True)}
    )

  def test_pettingzoo_needs_an_action_for_each_agent(self):
    env = environments.pettingzoo_env("rws")
    env.reset(seed=0)
    for actions, message in [
      ([0, 0], "dict by agent"),
      ({"player_0": 0}, "player_1 has no action"),
      ({"player_0": 0, "player1": 0}, "Did you mean 'player_1'"),
    ]:
      with self.assertRaisesRegex(errors.UserError, message):
        env.step(actions)

  @parameterized.parameters("pettingzoo", "gymnasium")
  def test_steps_outside_an_episode_are_refused(self, kind):
    driver = Driver(kind, environments.make("rws", max_steps=1))
    with self.assertRaisesRegex(errors.UserError, "reset"):
      driver.step(0)
    driver.reset()
    driver.step(0)
    with self.assertRaisesRegex(errors.UserError, "reset"):
      driver.step(0)

  def test_vector_games_restart_by_themselves_and_lose_no_reward(self):
    game = Recorded(environments.make("rws", **_SMALL))
    envs = gymnasium_envs.VectorEnv(game, num_envs=16)
    envs.reset(seed=0)
    over, rng, paid = np.zeros(16, bool), np.random.default_rng(0), 0
    for _ in range(60):
      observation, reward, terminated, truncated, info = envs.step(
        rng.integers(8, size=16)
      )
      frame, own = game.frames[-1], (np.arange(16), info["seat"])
      np.testing.assert_array_equal(
        frame.step_type[own] == game_lib.FIRST, over
      )
      over = terminated | truncated
      np.testing.assert_array_equal(frame.step_type[own] == game_lib.LAST, over)
      np.testing.assert_array_equal(reward, frame.reward[own])
      np.testing.assert_array_equal(
        observation["view"], frame.observation["view"][own]
      )
      if over.any():
        np.testing.assert_array_equal(
          info["episode_statistics"]["rock"], frame.statistics[own][:, 0]
        )
      paid += np.count_nonzero(reward)
    self.assertGreater(paid, 10)

  def test_vector_refusals(self):
    for num_envs in (0, 2.0, 10**9):
      with self.assertRaisesRegex(errors.UserError, "num_envs"):
        environments.gymnasium_vector_env("rws", num_envs=num_envs)
    envs = environments.gymnasium_vector_env("rws", num_envs=2)
    with self.assertRaisesRegex(errors.UserError, "one integer"):
      envs.reset(seed=[1, 2])
    with self.assertRaisesRegex(errors.UserError, "reset_mask"):
      envs.reset(options={"reset_mask": np.ones(2, bool)})


if __name__ == "__main__":
  absltest.main()
