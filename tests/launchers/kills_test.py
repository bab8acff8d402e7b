"""One run survives twenty kills. Set OPRE_LONG_TESTS=1 to run it."""

import os
import random
import time

from absl.testing import absltest
import psutil

from opre.runs import folder as folder_lib
from tests.launchers import launches

_SIZE = 2
# (victim, during a save)
_KILLS = [
  *[("launcher", False)] * 3,
  *[("launcher", True)] * 2,
  *[("learner", False)] * 2,
  *[("learner", True)] * 3,
  *[("actor", False)] * 10,
]


@absltest.skipUnless(os.environ.get("OPRE_LONG_TESTS"), "It takes minutes.")
class KillsTest(absltest.TestCase):
  def setUp(self):
    super().setUp()
    self.cwd = launches.temporary_folder(self)
    self.folder = folder_lib.Folder(self.cwd / "run")

  def _launch(self, *flags):
    saved = launches.saved_steps(self.folder, _SIZE)
    arguments = ["population", *launches.ENDLESS, "--logdir=run", *flags]
    launch = launches.Launch(self, arguments, self.cwd)
    if any(saved):
      launch.wait_for_text(f"Resuming from {min(saved):,} steps")
    return launch

  def _pause_in_a_save(self, learner, member):
    partial = member.path / ".checkpoint.npz.partial"
    deadline = time.monotonic() + launches.TIMEOUT
    while time.monotonic() < deadline:
      time.sleep(0.0002)
      if partial.exists():
        learner.suspend()
        launches.wait_until(
          lambda: learner.status() == psutil.STATUS_STOPPED, "a pause"
        )
        if partial.exists():
          return
        learner.resume()
    self.fail("It was never caught saving.")

  def test_twenty_kills(self):
    rng = random.Random(0)
    launch = self._launch()
    for victim, in_save in rng.sample(_KILLS, len(_KILLS)):
      launch.wait_for_progress(self.folder, _SIZE)
      time.sleep(rng.uniform(0, 2))
      index = rng.randrange(_SIZE)
      learner = launch.node(f"learner {index}")
      if in_save:
        self._pause_in_a_save(learner, self.folder.member(index))
      saved = launches.saved_steps(self.folder, _SIZE)
      print(f"Killing the {victim} at {saved}, in a save: {in_save}")
      if victim == "actor":
        restarts = launch.output.count("Restarting")
        launch.node("actor 0").kill()
        launch.wait_until(
          lambda: launch.output.count("Restarting") > restarts,  # noqa: B023
          "a restart",
        )
        for _ in range(4):  # More than the queues still held.
          launch.wait_for_progress(self.folder, _SIZE)
        continue
      (launch.process if victim == "launcher" else learner).kill()
      self.assertNotEqual(launch.finish(), 0)
      if victim == "learner":
        self.assertIn(f"Error: learner {index} failed", launch.output)
      after = launches.saved_steps(self.folder, _SIZE)
      self.assertTrue(all(map(int.__ge__, after, saved)), (saved, after))
      launches.check_metrics(self, self.folder)
      launch = self._launch()
    launch.process.terminate()
    launch.finish()
    steps = max(launches.saved_steps(self.folder, _SIZE)) + 1000
    launch = self._launch(f"--num_steps={steps}")
    self.assertEqual(launch.finish(), 0, launch.output)
    self.assertGreaterEqual(min(launches.saved_steps(self.folder, 2)), steps)
    launches.check_metrics(self, self.folder)
    self.assertEmpty(list(self.folder.path.rglob("*.partial")))


if __name__ == "__main__":
  absltest.main()
