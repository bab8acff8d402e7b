"""Users' curves, as people save them."""

import pathlib
import tempfile

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from opre.core import errors
from opre.reports import overlays
from tests import manual


def _read(text):
  with tempfile.TemporaryDirectory() as folder:
    path = pathlib.Path(folder, "ppo.csv")
    path.write_bytes(text.encode())
    return overlays.read(path)


class OverlaysTest(parameterized.TestCase):
  @parameterized.parameters(
    "steps,return\n0,-1.5\n2000,3\n",
    "\ufeffMy results\r\n\r\nSteps;Return\r\n0;−1,5\r\n\r\n2000;3\r\n",
    "Mean Return\tStep\n3\t2e3\n-1.5\t0\n",
    "Wall time,Step,Value\n17.1,0,-1.5\n18.2,2000,3\n",
    'curve,steps,return\nppo,0,-1.5\nppo,1,\nppo,"2,000",3\n',
    "steps,ppo\n0,-1.5\nsteps,ppo\n2000,3\n2000,3\n",
    "sep=,\nname,note,memo,steps,return\nppo,ab,cd,0,-1.5\nppo,ab,cd,2e3,3\n",
    "run,steps,reward\na,0,-1\nb,0,-2\na,2000,2\nb,2000,4\n",
  )
  def test_reads(self, text):
    (overlay,), _ = _read(text)
    self.assertEqual(overlay[:3], ("ppo", "", "return"))
    self.assertEqual(overlay.curve.steps.tolist(), [0, 2000])
    self.assertEqual(overlay.curve.mean.tolist(), [-1.5, 3])

  def test_seeds_give_students_interval(self):
    found, notes = _read(
      "seed,steps,return,victories,memo\n0,5,1,.2,x\n1,5,3,.2,y"
    )
    self.assertEqual([o.quantity for o in found], ["return", "victories"])
    # The standard error is 1, and t is 12.706 with one degree of freedom.
    np.testing.assert_allclose(found[0].curve.high, [14.706], atol=1e-3)
    self.assertEqual(notes, ["ppo.csv: ignored: 'memo'."])

  def test_the_manuals_example(self):
    found, _ = _read(manual.blocks("docs/report.md", "csv")[0])
    np.testing.assert_allclose(found[1].curve.mean, [0.225, 0.38])

  def test_curves_of_a_game_without_runs_are_named(self):
    found, _ = _read("game,steps,return\nRWS,0,1\narena,0,2")
    (note,) = overlays.unplaced("ppo.csv", found, {"rws"})
    self.assertIn("arena", note)
    with self.assertRaisesRegex(errors.UserError, "no run of arena, rws"):
      overlays.unplaced("ppo.csv", found, {"rws_lab2d"})

  @parameterized.parameters(
    ("", "needs a header"),
    ("0,1\n5,2", "needs a header"),
    ("steps,return", "rows of numbers"),
    ("steps,return\n0,", "no values"),
    ("steps,return\n0,1\n5,high", "cell B3"),
    ("steps,return\n0,1\n0,2", "cell B3.*`seed`"),
    ("steps,return\n0.5,1", "cell A2.*whole"),
    ("steps,return\n0,1\n5,2,5", "cell C3.*no header"),
    ("steps,return,reward\n0,1,2", "cell C1.*both"),
    ("curve,steps,return\na,0,1\n,5,2", "cell A3"),
    ("curve,steps,return\na,0,1\nTotal,0,1", "cell A3.*summaries"),
    ("steps,return,low\n0,1,0", "go together"),
    ("curve,steps,return\n" + "".join(f"c{i},0,1\n" for i in range(17)), "16"),
  )
  def test_refuses(self, text, message):
    with self.assertRaisesRegex(errors.UserError, message):
      _read(text)

  def test_refuses_a_file_past_the_limit(self):
    with self.assertRaisesRegex(errors.UserError, "200,000 rows"):
      _read("steps,return\n" + "1,1\n" * overlays.MAX_ROWS)


if __name__ == "__main__":
  absltest.main()
