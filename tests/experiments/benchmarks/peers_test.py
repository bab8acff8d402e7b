"""Peers' environments, with a stand-in for pip, and the task that they get."""

import pathlib
import subprocess
import sys
import tempfile
from unittest import mock

from absl.testing import absltest
import numpy as np

from opre import environments
from opre.core import errors
from opre.experiments.benchmarks import peers
from opre.experiments.benchmarks.workloads import task


class PeersTest(absltest.TestCase):
  def setUp(self):
    super().setUp()
    self.folder = pathlib.Path(
      self.enter_context(tempfile.TemporaryDirectory())
    )
    self.peer = peers.Peer(self.folder, "dmlab2d")

  def _install(self, pip_code):
    def run(command, **_):
      if "venv" in command:
        path = pathlib.Path(command[-1])
        (path / "bin").mkdir(parents=True)
        (path / "bin" / "python").touch()
        (path / "pyvenv.cfg").touch()
        return subprocess.CompletedProcess(command, 0, "")
      return subprocess.CompletedProcess(command, pip_code, "No such wheel")

    with mock.patch.object(subprocess, "run", side_effect=run) as called:
      self.peer.install()
    self.variables = called.call_args.kwargs["env"]
    return called.call_args.args[0]

  def test_pip_runs_in_the_peers_own_environment(self):
    self.assertFalse(self.peer.is_installed)
    command = self._install(0)
    self.assertEqual(command[0], str(self.folder / "dmlab2d/bin/python"))
    self.assertContainsSubset(peers.REQUIREMENTS["dmlab2d"], command)
    self.assertTrue(self.peer.is_installed)

  def test_pufferlib_is_built_last_and_without_its_downloads(self):
    self.peer = peers.Peer(self.folder, "pufferlib")
    command = self._install(0)
    self.assertEqual(command[-2:], ["--no-build-isolation", "pufferlib==3.0.0"])
    self.assertEqual(self.variables["NO_OCEAN"], "1")
    self.assertTrue(self.peer.is_installed)

  def test_a_failed_install_is_missing_and_can_be_repeated(self):
    with self.assertRaisesRegex(errors.RunError, "dmlab2d: No such wheel"):
      self._install(1)
    self.assertFalse(self.peer.is_installed)
    self._install(0)
    self.assertTrue(self.peer.is_installed)

  def test_another_version_is_missing(self):
    self._install(0)
    with mock.patch.dict(peers.REQUIREMENTS, dmlab2d=("dmlab2d==2",)):
      self.assertFalse(peers.Peer(self.folder, "dmlab2d").is_installed)

  def test_a_users_folder_of_the_same_name_is_kept(self):
    notes = self.folder / "dmlab2d" / "pyvenv.cfg"
    notes.parent.mkdir()
    notes.touch()
    with self.assertRaisesRegex(errors.UserError, "--peers_dir"):
      self._install(0)
    self.assertTrue(notes.exists())

  def test_a_peer_sees_our_package_and_not_our_dependencies(self):
    self._install(0)
    code = (
      "import importlib.util as u"
      ", opre.experiments.benchmarks.workloads.progress"
      "; print(u.find_spec('numpy'))"
    )
    printed = subprocess.check_output(
      [sys.executable, "-S", "-c", code],
      env=self.peer.variables(),
      cwd=self.folder,
    )
    self.assertEqual(printed, b"None\n")
    self.assertEqual(self.peer.variables(), self.peer.variables())

  def test_the_task_is_our_game_with_a_row_for_each_seat(self):
    seats = task.SelfPlay(8)
    games = environments.load_batched("rws", 4, seed=0)
    games.reset()
    rng, endings = np.random.default_rng(0), 0
    for actions in rng.integers(seats.num_actions, size=(510, 4, 2)):
      features, rewards, ended = seats.step(actions.ravel())
      step = games.step(actions)
      counts, cells = np.split(features.reshape(4, 2, -1), [3], axis=2)
      np.testing.assert_array_equal(
        cells.reshape(4, 2, 4, 4, 10),
        step.observation["view"][..., None] == np.arange(10),
      )
      np.testing.assert_array_equal(
        np.expm1(counts).round(), step.observation["inventory"]
      )
      np.testing.assert_allclose(
        rewards, step.reward.ravel() * task.REWARD_SCALE
      )
      np.testing.assert_array_equal(ended[::2], step.step_type == 2)
      np.testing.assert_array_equal(ended[::2], ended[1::2])
      endings += ended.sum()
    self.assertGreaterEqual(endings, 8)


if __name__ == "__main__":
  absltest.main()
