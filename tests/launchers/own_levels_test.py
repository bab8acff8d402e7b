"""`opre transfer` on Gymnasium levels that a user brings."""

import contextlib
import functools
import pathlib
import sys
import tempfile
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
import gymnasium
import numpy as np

import opre
from opre.core import errors
from opre.core import game
from opre.environments.gymnasium_levels import games
from opre.launchers import transfer
from tests import manual
from tests.launchers import in_process


class Lamp(gymnasium.Env):
  """One choice, which pays 1 if it matches a lamp that is on or off."""

  observation_space = gymnasium.spaces.Box(0, 255, (3, 5), np.uint8)

  def __init__(self, actions=2):
    self.action_space = gymnasium.spaces.Discrete(actions)

  def reset(self, *, seed=None, options=None):
    super().reset(seed=seed)
    self._on = self.np_random.integers(2)
    return np.full((3, 5), 255 * self._on, np.uint8), {}

  def step(self, action):
    dark = np.zeros((3, 5), np.uint8)
    return dark, float(action == self._on), True, False, {}


class Endless(Lamp):
  def step(self, action):
    return np.zeros((3, 5), np.uint8), -1.0, False, False, {}


LAMPS = {
  "train": {"a.1": Lamp, "b.1": Lamp},
  "validation": {"a.2": Lamp},
  "test": {"b.2": Lamp},
  "unseen": {"c.1": Endless},
}
_NAME = f"{__name__}:LAMPS"
_ONE = Lamp()


class OwnLevelsTest(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    folder = self.enter_context(tempfile.TemporaryDirectory())
    self.enter_context(contextlib.chdir(folder))
    self.enter_context(mock.patch.object(sys, "path", [folder, *sys.path]))

  def test_the_joint_agent_learns_them_and_blind_play_does_not(self):
    found = opre.transfer(
      levels=_NAME,
      preset="smoke",
      stage="test",
      method="joint",
      settings={"joint.learning_rate": 0.01, "checkpoints": 1},
    )
    joint, blind = (found.run.scores[m]["b.2"] for m in ("joint", "blind"))
    self.assertGreater(joint.score, 0.9)
    self.assertBetween(blind.score, 0.35, 0.65)
    self.assertEqual(blind.finished, blind.score)
    self.assertIn(f"{blind.score:.3f}", str(found))

  def test_only_the_step_limit_ends_an_endless_level_and_then_it_waits(self):
    batch = games.Levels(_NAME, ["c.1"], 16, max_steps=2).batch(1, seed=0)
    steps = [
      batch.advance(np.zeros((1, 1), int), [restart])
      for restart in (True, False, False, False)
    ]
    self.assertEqual(
      [(s.step_type.item(), s.reward.item(), s.discount.item()) for s in steps],
      [
        (game.FIRST, 0, 1),
        (game.MID, -1, 1),
        (game.LAST, -1, 1),
        (game.IDLE, 0, 0),
      ],
    )

  def test_copies_and_episodes_differ_and_the_seed_repeats_them(self):
    def lamps():
      batch = games.Levels(_NAME, ["a.1"], 16, max_steps=2).batch(2, seed=0)
      restart = np.zeros((2, 1), int), [True, True]
      seen = [batch.advance(*restart).observation["pixels"] for _ in range(20)]
      return np.array(seen).max(axis=(2, 3, 4, 5)).T

    first, second = found = lamps()
    self.assertCountEqual(set(first), (0, 255))
    self.assertNotEqual(first.tolist(), second.tolist())
    np.testing.assert_array_equal(lamps(), found)

  def test_the_manuals_minigrid_runs_and_an_edit_to_it_is_noticed(self):
    (code,) = manual.blocks("docs/transfer.md")
    pathlib.Path("my_levels.py").write_text(code)
    self.addCleanup(sys.modules.pop, "my_levels", None)
    flags = "--levels=my_levels:LEVELS", "--preset=smoke", "--set=max_levels=1"
    flags += "--method=experts,opre", "--stage=test", "--set=checkpoints=1"
    status, printed = in_process.run(transfer, *flags)
    self.assertEqual(status, 0, printed)
    for method in ("blind", "experts", "opre"):
      self.assertRegex(printed, rf"\n{method} +1 +0\.\d{{3}} ")

    pathlib.Path("my_levels.py").write_text(code.replace("* 25", "* 20"))
    status, printed = in_process.run(transfer, *flags)
    self.assertEqual(status, 2)
    self.assertIn("my_levels", printed)

  @parameterized.parameters(
    ({"tset": {}}, "Did you mean 'test'"),
    ({"test": {}}, "no test levels"),
    ({"test": ["b.2"]}, "must be a dict"),
    ({"test": {"../b.2": Lamp}}, "a zone, a full stop and an act"),
    ({"test": {"A.1": Lamp}}, "two levels are named A.1"),
    ({"test": {"d.1": Lamp}}, "belongs in unseen"),
    ({"unseen": {"a.3": Lamp}}, "belongs in test"),
    ({"test": {"b.2": _ONE}}, "must be a function"),
    ({"test": {"b.2": lambda: _ONE}}, "the same environment"),
    ({"test": {"b.2": dict}}, "no gymnasium.Env"),
    ({"test": {"b.2": lambda: 1 / 0}}, "b.2 raised ZeroDivisionError"),
    ({"test": {"b.2": functools.partial(Lamp, 3)}}, "b.2 has 3 actions"),
    ({"test": {"b.2": lambda: gymnasium.make("CartPole-v1")}}, "uint8 image"),
    ({"test": {"b.2": lambda: gymnasium.make("Pendulum-v1")}}, "Discrete"),
  )
  def test_a_mistake_is_named_and_writes_nothing(self, change, message):
    with (
      mock.patch.dict(LAMPS, change),
      self.assertRaisesRegex(errors.UserError, message),
    ):
      opre.transfer(levels=_NAME, preset="smoke")
    self.assertEmpty(list(pathlib.Path().iterdir()))


if __name__ == "__main__":
  absltest.main()
