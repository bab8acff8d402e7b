"""The second system's page of results agrees with the tables kept beside it."""

import re
import runpy

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from opre.analysis import intervals
from tests import manual

_DOCS = manual.ROOT / "docs"
_DRAW = runpy.run_path(str(manual.ROOT / "tools/draw.py"))
_PAGE = (_DOCS / "transfer_results.md").read_text(encoding="utf-8")


def _means(name):
  table = _DRAW["read"](name)
  return table.groupby(["method", "set", "seed"])[["score", "finished"]].mean()


def _estimate(values):
  values = values.dropna()
  return [values.mean(), np.ptp(intervals.student(values)) / 2]


def _section(title):
  return _PAGE.split(f"\n## {title}\n")[1].split("\n## ")[0]


def _numbers(text):
  return [float(n) for n in re.findall(r"-?\d+\.?\d*", text.replace(",", ""))]


class ResultsTest(parameterized.TestCase):
  @parameterized.parameters(
    ("The platformer", "transfer", 0.51),
    ("MiniGrid", "transfer_minigrid", 0.0051),
  )
  def test_the_methods(self, title, name, rounding):
    means = _means(name)
    rows = re.findall(r"^\| `(\w+)` \| (\d) \| (.*) \|$", _section(title), re.M)
    self.assertCountEqual(
      [row[0] for row in rows], means.xs("test", level="set").index.unique(0)
    )
    for method, seeds, cells in rows:
      test = means.score[method, "test"]
      self.assertLen(test, int(seeds))
      *stated, finished = _numbers(cells)
      expected = _estimate(test) + _estimate(means.score[method, "unseen"])
      if method != "joint":
        expected[2:2] = _estimate(test - means.score["joint", "test"])
      np.testing.assert_allclose(stated, expected, atol=rounding)
      share = 100 * means.finished[method, "test"].mean()
      self.assertAlmostEqual(finished, share, delta=0.51)

  def test_the_gains_behind_the_verdicts(self):
    score = _means("transfer").score
    rows = re.findall(r"`(\w+)` less `(\w+)` \| ([^|]+) \| \*\*(\w+)", _PAGE)
    self.assertGreater(len(rows), 5)
    for method, control, cell, verdict in rows:
      mean, reach = _estimate(score[method, "test"] - score[control, "test"])
      np.testing.assert_allclose(_numbers(cell), [mean, reach], atol=0.51)
      decided = "holds" if mean > 0 else "reversed"
      self.assertEqual(verdict, "undecided" if abs(mean) < reach else decided)

  @parameterized.parameters(
    ("OPRE's return", "opre"), ("its flat", "baseline"), ("PPO's", "ppo")
  )
  def test_the_returns_in_joint_training(self, label, learner):
    (cells,) = re.findall(rf"^\| {label}[^|]*(.*)$", _PAGE, re.M)
    kept = _means("transfer").score[learner, "train"]
    np.testing.assert_allclose(_numbers(cells), kept, atol=0.51)


if __name__ == "__main__":
  absltest.main()
