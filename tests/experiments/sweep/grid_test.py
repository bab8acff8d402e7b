"""Grids and seeds as people type them, and the folders that they get."""

import pathlib
import tempfile

from absl.testing import absltest
from absl.testing import parameterized
import hypothesis
from hypothesis import strategies as st

from opre.core import errors
from opre.experiments.sweep import grid


def _points(*items, seeds=1):
  return grid.points(grid.axes(items), seeds)


class GridTest(parameterized.TestCase):
  @parameterized.parameters(
    ('agent=["opre", "baseline"]', ["opre", "baseline"]),
    ("agent=[opre,baseline]", ["opre", "baseline"]),
    (" agent = opre, baseline,", ["opre", "baseline"]),
    ("loss.value=[1e-3,0.5]", [0.001, 0.5]),
    ("loss.value=1e-3,0.5", [0.001, 0.5]),
    ("loss.value=0.5", [0.5]),
    ("loss.value=[0.5, [[0, 1], [5e6, 0]]]", [0.5, [[0, 1], [5e6, 0]]]),
    ("network.shares=[True,FALSE]", [True, False]),
    ("network.torso=[[8],[8,8]]", [[8], [8, 8]]),
    ("network.torso=[8],[8,8]", [[8], [8, 8]]),
    ('opponents=["a,b","c"]', ["a,b", "c"]),
  )
  def test_lists(self, item, expected):
    self.assertEqual(list(grid.axes([item]).values()), [expected])

  def test_the_last_axis_varies_fastest(self):
    self.assertEqual(
      [point.label() for point in _points("a=[1,2]", "b=[x,y]")],
      ["a=1 b=x", "a=1 b=y", "a=2 b=x", "a=2 b=y"],
    )

  def test_a_file_saved_on_windows_reads_like_flags(self):
    folder = pathlib.Path(self.enter_context(tempfile.TemporaryDirectory()))
    (folder / "grid.toml").write_text(
      'agent = ["opre", "baseline"]\n[loss]\nvalue = [1, 2]\n[game]\n'
      'name = "arena"\n[[cases]]\nnum_steps = 5e6\nnetwork.lstm = 8\n'
      "[[cases]]\n",
      encoding="utf-8-sig",
      newline="\r\n",
    )
    points = _points(str(folder / "grid.toml"))
    self.assertLen(points, 8)
    self.assertEqual(
      points,
      _points(
        "agent=opre,baseline",
        "loss.value=1,2",
        "game=arena",
        "cases=[{num_steps=5000000, network.lstm=8}, {}]",
      ),
    )

  def test_a_folder_depends_on_the_values_alone(self):
    (point,) = _points("num_steps=5e6", "loss.value=1e-3")
    self.assertEqual(point.folder(), "loss.value=0.001+num_steps=5000000")
    wider = _points("loss.value=[1,0.001]", "num_steps=5_000_000")
    self.assertEqual(wider[1].folder(), point.folder())

  @hypothesis.settings(derandomize=True, database=None, deadline=None)
  @hypothesis.given(st.text(), st.sampled_from([1, 200]))
  def test_folders_are_plain_and_differ_on_any_file_system(self, text, times):
    values = {text * times + end for end in ("", "a", "A", "/..", ",..")}
    names = {grid.Point({"agent": value}).folder() for value in values}
    self.assertLen(names, len(values))
    for name in names:
      self.assertRegex(name, r"\Aagent=[a-z0-9_.+=-]{0,110}\Z")

  @parameterized.parameters(
    (["agent=[]"], "no values for agent"),
    (["a=1", "a=2"], "a twice"),
    (["loss.value=1", "loss={value=2}"], "Two axes"),
    (["seed=[0,1]"], "Use --seeds"),
    (["cases=[1]"], "is a table"),
    (["loss.value"], r"takes name=\[values\]"),
    ([__file__], "TOML"),
    ([f"{name}={list(range(100))}" for name in "abcdefgh"], "limit is 1,000"),
  )
  def test_refusals(self, items, message):
    with self.assertRaisesRegex(errors.UserError, message):
      _points(*items)

  def test_the_limit_counts_seeds(self):
    self.assertLen(_points("a=1,2", seeds=500), 2)
    with self.assertRaisesRegex(errors.UserError, "1,002 jobs"):
      _points("a=1,2", seeds=501)

  @parameterized.parameters(
    ("3", [10, 11, 12]), ("4,0", [4, 0]), ("[7]", [7]), ("[1, 2]", [1, 2])
  )
  def test_seeds(self, text, expected):
    self.assertSequenceEqual(grid.seeds(text, first=10), expected)

  @parameterized.parameters("0", "1001", "1,1", "two", "1.5", "", "true")
  def test_bad_seeds(self, text):
    with self.assertRaisesRegex(errors.UserError, "--seeds takes"):
      grid.seeds(text, first=0)


if __name__ == "__main__":
  absltest.main()
