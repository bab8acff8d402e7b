"""`population` trains on games that users bring."""

import json
import math
import os
import pathlib
import re
import shlex
import subprocess
import sys
import tempfile

from absl.testing import absltest

from opre.runs import folder as folder_lib
from tests.environments.external import samples

_ROOT = pathlib.Path(__file__).parents[2]


def _last_line(path):
  return json.loads(path.read_text().splitlines()[-1])


class OwnGamesTest(absltest.TestCase):
  def _train(self, arguments, logdir):
    """Runs `opre` in an empty folder, and returns the finished run."""
    cwd = pathlib.Path(self.enter_context(tempfile.TemporaryDirectory()))
    result = subprocess.run(
      [sys.executable, "-m", "opre.launchers.cli", *arguments],
      cwd=cwd,
      env=os.environ | {"PYTHONPATH": os.pathsep.join([str(_ROOT), *sys.path])},
      capture_output=True,
      text=True,
      timeout=600,
    )
    self.assertEqual(result.returncode, 0, result.stderr)
    run = folder_lib.Folder(cwd / logdir)
    for member in run.members():
      self.assertGreaterEqual(
        member.snapshot_steps()[-1], run.config().num_steps
      )
    return run

  def test_the_example_in_the_manual(self):
    page = (_ROOT / "docs/standard_games.md").read_text()
    (command,) = re.findall(
      r"```sh\nopre (population [^`]*rps.*?)```", page, re.DOTALL
    )
    run = self._train(shlex.split(command.replace("\\\n", "")), "runs/rps")
    self.assertEqual(run.config().agent, "opre")
    self.assertEqual(run.config().rules, {"max_cycles": 10})
    for member in run.members():
      self.assertEqual(_last_line(member.metrics)["episode_length"], 10)
      self.assertEqual(_last_line(member.evaluation)["mean_length"], 10)

  def test_masks_early_leavers_and_statistics(self):
    # The game raises on an illegal action, or one for a player that has left.
    arguments = [
      "population",
      f"--game={samples.__name__}:Knockout",
      "--preset=smoke",
      "--launch=inline",
      "--num_steps=3000",
      "--logdir=run",
    ]
    for member in self._train(arguments, "run").members():
      metrics = _last_line(member.metrics)
      # The learner, too, must know that only two of four actions are legal.
      self.assertLessEqual(metrics["entropy_pi"], math.log(2) + 1e-4)
      self.assertAlmostEqual(metrics["ratio"], 1, delta=0.1)
      self.assertGreater(metrics["episode_pseudo_reward"], 0)
      # Each seat is scored equally often, and they are paid 0, 1 and 5.
      statistics = _last_line(member.evaluation)["statistics"]
      self.assertAlmostEqual(statistics["pseudo_reward"], 2)


if __name__ == "__main__":
  absltest.main()
