"""How opponents are seated and called."""

import importlib.util

from absl.testing import absltest
from absl.testing import parameterized
from gymnasium import vector
import numpy as np

from opre import environments
from opre.core import errors
from opre.core import game as game_lib
from opre.core import policy
from opre.environments.adapters import single_seat
from tests.environments.external import samples


class Clock(policy.RandomPolicy):
  """Plays Knockout, and checks that its memory is that of the same seat."""

  calls = 0

  def initial_state(self, num_seats):
    return {"t": np.broadcast_to(0, num_seats), "seat": np.zeros(num_seats)}

  def step(self, observation, first, state, rng):
    self.calls += 1
    t, seat = observation["clock"][:, 0], observation["body.seat"]
    expected = np.where(first, 0, state["t"] + 1)
    has_left = observation["action_mask"].all(1) | (t == 2)
    np.testing.assert_array_equal(t[~has_left], expected[~has_left])
    np.testing.assert_array_equal(seat[~first], state["seat"][~first])
    actions, _ = super().step(observation, first, (), rng)
    return actions, {"t": t, "seat": seat}


class Always:
  def __init__(self, action):
    self._action = action

  def initial_state(self, num_seats):
    return ()

  def step(self, observation, first, state, rng):
    return np.full(len(first), self._action), state


class SingleSeatTest(parameterized.TestCase):
  @parameterized.parameters(1, 3)
  def test_one_call_a_step_with_each_seats_own_memory(self, count):
    game = samples.make("Knockout")
    clocks = [Clock(game.spec) for _ in range(count)]
    players = single_seat.as_players(clocks, game.spec)
    seats = single_seat.SingleSeat(game, players, num_games=16, seed=0)
    view = seats.reset()
    for _ in range(30):
      np.testing.assert_array_equal(view.observation["body.seat"], seats.seat)
      view = seats.step(view.observation["action_mask"].argmax(1))
    self.assertEqual([clock.calls for clock in clocks], [30] * count)

  def test_the_named_opponent_plays_the_whole_episode(self):
    moves = {"rock": 0, "paper": 1, "scissors": 2}
    env = environments.gymnasium_env(
      "pettingzoo.classic.rps_v2:parallel_env",
      [policy.Player(name, Always(move)) for name, move in moves.items()],
    )
    met = set()
    for episode in range(12):
      (name,) = env.reset(seed=None if episode else 0)[1]["opponents"]
      met.add(name)
      for _ in range(15):
        observation, reward, _, truncated, _ = env.step(0)
        self.assertEqual(observation["observation"], moves[name])
        self.assertEqual(reward, [0, -1, 1][moves[name]])
      self.assertTrue(truncated)
    self.assertCountEqual(met, moves)

  def test_seats_are_balanced_and_draws_are_uniform_and_independent(self):
    envs = environments.gymnasium_vector_env(
      "arena", [Always(0), Always(1)], num_envs=200, max_steps=2
    )
    infos = [envs.reset(seed=0)[1]]
    infos += [envs.step(np.zeros(200, int))[-1] for _ in range(29)]
    seat = np.array([info["seat"] for info in infos]).reshape(10, 3, 200)
    drawn = np.array([info["opponents"] for info in infos])
    drawn = drawn.reshape(10, 3, 200, 4)
    self.assertTrue((seat == seat[:, :1]).all())
    self.assertTrue((drawn == drawn[:, :1]).all())
    self.assertEqual(np.bincount(seat[0, 0]).tolist(), [40] * 5)
    self.assertEqual(np.bincount(seat[:, 0, 7]).tolist(), [2] * 5)
    # 2,000 episodes over 16 line-ups: 125 each, with a deviation of 11.
    line_ups = drawn[:, 0] @ [1, 2, 4, 8]
    np.testing.assert_allclose(np.bincount(line_ups.ravel()), 125, atol=45)
    self.assertLess(np.mean(line_ups[1:] == line_ups[:-1]), 0.1)

  @parameterized.parameters(
    vector.AutoresetMode.SAME_STEP, vector.AutoresetMode.NEXT_STEP
  )
  def test_a_reset_that_is_never_played_takes_no_turn(self, mode):
    envs = vector.SyncVectorEnv(
      [lambda: environments.gymnasium_env("rws", max_steps=1)],
      autoreset_mode=mode,
    )
    seats = []
    for _ in range(40):
      seats.append(envs.reset()[1]["seat"][0])
      self.assertTrue(envs.step([0])[2].all())
    self.assertEqual(np.bincount(seats).tolist(), [20, 20])

  def test_resets_midway_keep_no_seat_from_whole_episodes(self):
    env = environments.gymnasium_env("rws", max_steps=2)
    seats = []
    for episode in range(200):
      seats.append(env.reset(seed=None if episode else 0)[1]["seat"])
      for _ in range(1 + episode % 2):
        env.step(0)
    self.assertEqual(np.bincount(seats).tolist(), [100, 100])
    self.assertBetween(sum(seats[1::2]), 30, 70)

  def test_a_game_for_one_player(self):
    env = environments.single_seat_env("rws", num_players=1, max_steps=1)
    env.reset()
    self.assertTrue(env.step(1).last())

  @parameterized.parameters(
    ("pure", "players.load"),
    (["random"], "players.load"),
    (Always, "must be an object"),
    (3, "must be an object"),
    ([], "at least one"),
  )
  def test_what_is_not_an_opponent(self, opponents, message):
    with self.assertRaisesRegex(errors.UserError, message):
      environments.single_seat_env("rws", opponents)

  @parameterized.parameters(
    (([8], ()), "action 8 is out of range"),
    (([0.0], ()), "actions must be integers"),
    (([0, 0], ()), "actions must have shape"),
    (np.zeros(1, int), "`step` must return"),
  )
  def test_a_faulty_opponent_is_named(self, result, message):
    faulty = Always(0)
    faulty.step = lambda *arguments: result
    env = environments.single_seat_env("rws", policy.Player("bob", faulty))
    env.reset()
    with self.assertRaisesRegex(errors.UserError, f"Opponent bob: {message}"):
      env.step(0)
    self.assertEqual(env.games.scene().steps, 0)

  def test_an_opponent_that_ignores_the_mask_is_named(self):
    game = samples.make("Knockout")
    players = (policy.Player("bob", Always(0)),)
    seats = single_seat.SingleSeat(game, players, num_games=8, seed=0)
    mask = seats.reset().observation[game_lib.ACTION_MASK]
    with self.assertRaisesRegex(errors.UserError, "Opponent bob.* illegal"):
      seats.step(mask.argmax(1))

  @absltest.skipUnless(importlib.util.find_spec("acme"), "needs Acme")
  def test_acmes_loop(self):
    import acme
    from acme.utils import loggers

    class Actor(acme.Actor):
      select_action = staticmethod(lambda observation: np.int32(1))
      observe_first = observe = update = lambda *args, **kwargs: None

    env = environments.single_seat_env("arena", seed=0, max_steps=9)
    self.assertEqual(acme.make_environment_spec(env).actions.num_values, 8)
    loop = acme.EnvironmentLoop(env, Actor(), logger=loggers.NoOpLogger())
    result = loop.run_episode()
    self.assertEqual(result["episode_length"], 9)
    self.assertEqual(result["episode_return"].dtype, np.float32)


if __name__ == "__main__":
  absltest.main()
