"""The real emulator, on the one game whose ROM comes with it."""

import importlib.util
from unittest import mock

from absl.testing import absltest
import numpy as np

from opre.core import errors
from opre.core import game
from opre.environments.retro import catalogue

_AIRSTRIKER = "retro:Airstriker-Genesis-v0"


@absltest.skipUnless(importlib.util.find_spec("stable_retro"), "Needs `retro`.")
class RetroTest(absltest.TestCase):
  def test_the_sonic_split_is_in_stable_retros_own_list(self):
    known, split = catalogue.levels("sonic"), catalogue.split("sonic")
    self.assertLen(known, 58)
    self.assertContainsSubset(split.validation, known)
    self.assertEqual((len(split.train), len(set(split.validation))), (47, 11))
    self.assertLen(split.zones, 27)
    self.assertEqual({level.scenario for level in known.values()}, {"contest"})

  def test_without_a_rom_it_says_how_to_import_one(self):
    with (
      mock.patch(
        "stable_retro.data.get_romfile_path", side_effect=FileNotFoundError
      ),
      self.assertRaisesRegex(errors.UserError, "-m stable_retro.import"),
    ):
      catalogue.check_imported("sonic")

  def test_an_unknown_game_gets_a_suggestion(self):
    with self.assertRaisesRegex(errors.UserError, "'Airstriker-Genesis-v0'"):
      catalogue.levels("retro:Airstriker-Genesis")

  def test_a_step_is_four_frames_and_a_time_out_is_a_cut_off(self):
    from opre.environments.retro import emulator

    level = catalogue.levels(_AIRSTRIKER)["Level1"]
    env = emulator.Emulator(level, frame_size=24, max_steps=200)
    self.addCleanup(env.close)
    env.reset(seed=0)
    self.assertEqual(env.step(emulator.RESTART)[4]["step_type"], game.FIRST)
    actions = [1, 2] * 100
    with mock.patch.object(env._env, "step", wraps=env._env.step) as step:
      pixels, *_, info = [env.step(action) for action in actions][-1]
    self.assertEqual(info, {"step_type": game.LAST, "discount": 1})
    self.assertEqual(pixels.shape, (24, 24, 4))
    self.assertGreater(pixels.max(), 0)
    left = env._env.buttons.index("LEFT")
    pressed = np.reshape(
      [c.args[0][left] for c in step.call_args_list], (-1, 4)
    )
    wanted = np.equal(actions, 1)
    self.assertTrue((pressed[:, 1:] == wanted[:, None]).all())
    self.assertAlmostEqual((pressed[:, 0] != wanted).mean(), 0.25, delta=0.08)
    self.assertEqual(env.step(0)[4]["step_type"], game.IDLE)


if __name__ == "__main__":
  absltest.main()
