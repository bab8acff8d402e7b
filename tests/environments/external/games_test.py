"""Users' games follow the contract of `game.GameBatch`."""

import pathlib
import pickle
import re
import subprocess
import sys
import tempfile
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from opre import environments
from opre.core import errors
from opre.core import game as game_lib
from opre.core import policy
from tests.environments.external import samples

_ROOT = pathlib.Path(__file__).parents[3]
_RPS = "pettingzoo.classic.rps_v2:parallel_env"
F, M, L, I = game_lib.FIRST, game_lib.MID, game_lib.LAST, game_lib.IDLE  # noqa: E741


def play(game, steps, num_games=1, seed=0):
  """Returns frames and actions: the highest legal ones, after one restart."""
  games = game.batch(num_games, seed)
  shape = (num_games, game.spec.num_players)
  actions = [np.full(shape, game.spec.num_actions - 1)]
  frames = [games.advance(actions[0], np.ones(num_games, bool))]
  for _ in range(steps):
    mask = frames[-1].observation.get(game_lib.ACTION_MASK)
    actions.append(actions[0] if mask is None else mask.cumsum(-1).argmax(-1))
    frames.append(games.advance(actions[-1], np.zeros(num_games, bool)))
  return frames, np.array(actions)


def column(frames, field):
  return np.array([getattr(frame, field)[0] for frame in frames])


def seen(frames, name, g=0):
  return np.array([frame.observation[name][g] for frame in frames])


def own_rws(seed, max_steps):
  return environments.load("rws", seed=seed, max_steps=max_steps)


class PettingZooTest(parameterized.TestCase):
  def test_rps(self):
    game = environments.make(_RPS, max_cycles=2)
    self.assertEqual(game.spec.name, _RPS)
    self.assertEqual(game.spec.rules, {"max_cycles": 2})
    self.assertEqual((game.spec.num_players, game.spec.num_actions), (2, 3))
    self.assertIsNone(game.spec.concealed)
    games = game.batch(1, seed=0)
    frames = [games.advance([[0, 1]], [t == 0]) for t in range(4)]
    self.assertEqual(column(frames, "step_type")[:, 0].tolist(), [F, M, L, I])
    self.assertEqual(
      column(frames, "reward").tolist(), [[0, 0], [-1, 1], [-1, 1], [0, 0]]
    )
    self.assertEqual(frames[1].observation["observation"].tolist(), [[1, 0]])
    self.assertEqual(frames[2].discount.tolist(), [[1, 1]])
    self.assertIsNone(frames[2].concealed)

  @parameterized.parameters("observation", "info")
  def test_players_leave_one_by_one(self, extras_in):
    frames, actions = play(samples.make("Knockout", extras_in=extras_in), 6)
    step_type = column(frames, "step_type")
    self.assertEqual(
      step_type.T.tolist(),
      [[F, M, L, I, I, I, I], [F, M, M, L, I, I, I], [F, M, M, M, M, L, I]],
    )
    discount = column(frames, "discount")
    self.assertEqual(discount[step_type == L].tolist(), [0, 0, 1])
    self.assertTrue((discount[step_type == M] == 1).all())
    paid = (actions[:, 0] + 1) * np.isin(step_type, (M, L))
    np.testing.assert_array_equal(column(frames, "reward"), paid)
    self.assertEqual(
      seen(frames, "clock")[..., 0].T.tolist(),
      [[0, 1, 2, 2, 2, 2, 2], [0, 1, 2, 2, 2, 2, 2], [0, 1, 2, 3, 4, 5, 5]],
    )
    legal = seen(frames, "action_mask").sum(-1)
    self.assertTrue((legal[step_type < L] == 2).all())
    self.assertTrue(legal.all())

  @parameterized.parameters("observation", "info")
  def test_concealed_and_statistics_never_reach_the_policy(self, extras_in):
    game = samples.make("Knockout", extras_in=extras_in)
    frames, _ = play(game, 6)
    public = ["action_mask", "body.seat", "clock"]
    self.assertCountEqual(game.spec.observation, public)
    self.assertCountEqual(frames[0].observation, public)
    self.assertCountEqual(game.spec.concealed, ["secret"])
    self.assertEqual(frames[1].concealed["secret"].tolist(), [[1, 2, 3]])
    self.assertEqual(game.spec.statistics, (game_lib.PSEUDO_REWARD, "steps"))
    self.assertFalse(frames[0].statistics.any())
    self.assertEqual(frames[-1].statistics.tolist(), [[[0, 2], [1, 2], [5, 5]]])

  def test_frames_fit_the_spec_through_staggered_restarts(self):
    game = samples.make("Knockout")
    games, rng = game.batch(4, seed=0), np.random.default_rng(0)
    random = policy.RandomPolicy(game.spec)
    actions, restart = np.zeros((4, 3), int), np.zeros(4, bool)
    for t in range(40):
      frame = games.advance(actions, restart)
      if t == 0:
        self.assertTrue((frame.step_type == I).all())
      self.assertEqual(
        [array.dtype for array in frame[:3]], [np.int8, np.float32, np.float32]
      )
      np.testing.assert_array_equal((frame.step_type == F).all(1), restart)
      self.assertFalse(frame.statistics[restart].any())
      mask = frame.observation["action_mask"]
      self.assertTrue(mask.any(-1).all())
      for seat in np.ndindex(4, 3):
        for name, spec in game.spec.observation.items():
          spec.validate(frame.observation[name][seat])
      flat = {"action_mask": mask.reshape(12, 4)}
      actions = random.step(flat, np.ones(12, bool), (), rng)[0].reshape(4, 3)
      restart = rng.random(4) < 0.2

  def test_editing_a_frame_does_not_affect_the_game(self):
    game = samples.make("Knockout")
    expected, actions = play(game, 6)
    games = game.batch(1, seed=0)
    for t, wanted in enumerate(expected):
      frame = games.advance(actions[t], [t == 0])
      np.testing.assert_equal(frame, wanted)
      arrays = (*frame.observation.values(), *frame.concealed.values())
      for array in (*frame[:3], frame.statistics, *arrays):
        array[...] = 0

  def test_bad_arguments_leave_every_game_as_it_was(self):
    game = samples.make("Knockout")
    expected, actions = play(game, 1, num_games=2)
    games = game.batch(2, seed=0)
    mask = games.advance(actions[0], [True, True]).observation["action_mask"]
    illegal = actions[1].copy()
    illegal[1, 2] = mask[1, 2].argmin()
    for bad, restart, message in [
      (illegal, [False, False], "Player 2 chose action"),
      (actions[1] + 4, [False, False], "out of range"),
      (actions[1][0], [False, False], "shape"),
      (actions[1] * 1.0, [False, False], "integers"),
      (actions[1], [0, 0], "restart"),
    ]:
      with self.assertRaisesRegex(errors.UserError, message):
        games.advance(bad, restart)
    frame = games.advance(actions[1], [False, False])
    np.testing.assert_equal(frame, expected[1])

  def test_each_episode_has_a_seed_of_its_own(self):
    games = samples.make("Knockout").batch(2, seed=0)
    actions = np.zeros((2, 3), int)
    frames = [games.advance(actions, [True, True]) for _ in range(3)]
    noise = [frame.observation["clock"][:, 0, 1] for frame in frames]
    self.assertLen(np.unique(noise), 6)

  def test_environments_are_closed(self):
    with mock.patch.object(samples.Knockout, "close") as close:
      game = samples.make("Knockout")
      self.assertEqual(close.call_count, 4)  # Those of the trial.
      games = game.batch(3, seed=0)
      games.close()
      del games
      self.assertEqual(close.call_count, 7)

  def test_wrapper_in_the_manual(self):
    page = (_ROOT / "docs/own_games.md").read_text()
    _, code = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    folder = self.enter_context(tempfile.TemporaryDirectory())
    pathlib.Path(folder, "my_game.py").write_text(code)
    self.enter_context(mock.patch.object(sys, "path", [folder, *sys.path]))
    self.addCleanup(sys.modules.pop, "my_game", None)
    game = environments.make("my_game:make", max_cycles=3)
    games = game.batch(1, seed=0)
    frames = [games.advance([[0, 2]], [t == 0]) for t in range(4)]
    self.assertEqual(game.spec.statistics, ("rocks", "pseudo_reward"))
    np.testing.assert_allclose(frames[-1].statistics, [[[3, 0.3], [0, 0]]])
    self.assertEqual(
      frames[2].concealed["concealed"].tolist(), [[[0, 0, 2], [2, 0, 0]]]
    )


class DmEnvTest(parameterized.TestCase):
  @parameterized.product(form=["stacked", "listed"], final_discount=[0, 1])
  def test_two_players(self, form, final_discount):
    game = samples.make("Race", form=form, final_discount=final_discount)
    frames, _ = play(game, 4)
    self.assertEqual((game.spec.num_players, game.spec.num_actions), (2, 3))
    self.assertEqual(game.spec.observation["noise.0"].shape, (2,))
    self.assertEqual(frames[0].observation["seat"].tolist(), [[0, 1]])
    self.assertEqual(
      column(frames, "step_type").T.tolist(), [[F, L, I, I, I], [F, M, M, L, I]]
    )
    self.assertEqual(column(frames, "reward").sum(0).tolist(), [2, 6])
    self.assertEqual(frames[1].discount.tolist(), [[0, 1]])
    self.assertEqual(frames[3].discount[0, 1], final_discount)

  def test_one_player(self):
    frames, _ = play(samples.make("Race", form="plain"), 4)
    self.assertEqual(column(frames, "step_type").T.tolist(), [[F, M, M, L, I]])
    self.assertEqual(column(frames, "reward").sum(), 6)

  def test_a_built_in_game_comes_back_the_same(self):
    game = environments.make(f"{__name__}:own_rws", max_steps=3)
    native = environments.make("rws").spec
    self.assertEqual(game.spec.observation, native.observation)
    frames, _ = play(game, 3)
    self.assertEqual(frames[-1].observation["view"].shape, (1, 2, 4, 4))
    self.assertIn(L, column(frames, "step_type"))


class SeedTest(parameterized.TestCase):
  @parameterized.parameters(
    ("Knockout", {}, "clock"), ("Race", {"form": "stacked"}, "noise.0")
  )
  def test_episodes_depend_on_seed_and_slot_alone(self, name, arguments, key):
    game = samples.make(name, **arguments)
    small, large, other = (
      play(game, 2, num_games, seed)[0]
      for num_games, seed in [(2, 0), (5, 0), (2, 1)]
    )
    np.testing.assert_array_equal(seen(small, key, 1), seen(large, key, 1))
    self.assertFalse(np.allclose(seen(small, key, 0), seen(small, key, 1)))
    self.assertFalse(np.allclose(seen(small, key), seen(other, key)))

  def test_another_process_plays_the_same_without_tensorflow(self):
    game = samples.make("Knockout", extras_in="info")
    code = """if True:
      import pickle, sys
      game = pickle.load(sys.stdin.buffer)
      assert "tests.environments.external.samples" not in sys.modules
      frame = game.batch(1, 0).advance([[0, 0, 0]], [True])
      assert "tensorflow" not in sys.modules
      pickle.dump(frame, sys.stdout.buffer)
    """
    output = subprocess.check_output(
      [sys.executable, "-c", code], input=pickle.dumps(game), cwd=_ROOT
    )
    np.testing.assert_equal(pickle.loads(output), play(game, 0)[0][0])


if __name__ == "__main__":
  absltest.main()
