"""`opre evaluate`, as the manual shows it."""

import contextlib
import json
import pathlib
import tempfile

from absl.testing import absltest

from opre.launchers import evaluate
from tests.launchers import in_process
from tests.launchers import own_policy


class EvaluateTest(absltest.TestCase):
  def setUp(self):
    super().setUp()
    folder = self.enter_context(tempfile.TemporaryDirectory())
    self.enter_context(contextlib.chdir(folder))

  def test_the_manuals_policy_is_scored_without_tensorflow(self):
    result = own_policy.run(
      "docs/players.md", "--episodes=50", "--output=s.json"
    )
    self.assertEqual(result.returncode, 0, result.stderr)
    score = json.loads(pathlib.Path("s.json").read_text())
    self.assertEqual(score["opponents_version"], {"holdout": 1})
    counts = [each["episodes"] for each in score["by_opponent"].values()]
    self.assertEqual(counts, [4] * 14)  # Two from each seat.
    rates = (score[f"{name}_rate"] for name in ("win", "draw", "loss"))
    self.assertAlmostEqual(sum(rates), 1)
    self.assertRegex(result.stdout, r"overall +56 ")

  def test_arena_shows_victories(self):
    status, printed = in_process.run(
      evaluate,
      "--game=arena",
      "--player=validation/paper_0",
      "--opponents=validation/rock_0",
      "--episodes=10",
      "--output=s.json",
    )
    self.assertEqual(status, 0, printed)
    victories = json.loads(pathlib.Path("s.json").read_text())["victories"]
    self.assertGreater(victories, 0)
    self.assertIn(f" {victories:.2f} +-", printed)


if __name__ == "__main__":
  absltest.main()
