"""Colour-blind readers can tell the curves apart."""

from absl.testing import absltest
from absl.testing import parameterized
import colorspacious
from matplotlib import colors
import numpy as np
from scipy.spatial import distance

from opre.reports import style

_KINDS = ("protanomaly", "deuteranomaly", "tritanomaly")


def _closest(colours, kind):
  """Returns the least distance in CAM02-UCS, with one kind of cone missing."""
  eye = {"name": "sRGB1+CVD", "cvd_type": kind, "severity": 100}
  rgb = colors.to_rgba_array(colours)[:, :3]
  seen = np.clip(colorspacious.cspace_convert(rgb, eye, "sRGB1"), 0, 1)
  uniform = colorspacious.cspace_convert(seen, "sRGB1", "CAM02-UCS")
  return distance.pdist(uniform).min()


class StyleTest(parameterized.TestCase):
  @parameterized.parameters(*_KINDS)
  def test_colours_stay_apart(self, kind):
    self.assertGreater(_closest([*style.COLOURS, "white"], kind), 10)

  def test_matplotlibs_own_colours_would_not(self):
    usual = list(colors.TABLEAU_COLORS.values())[:8]
    self.assertLess(min(_closest(usual, kind) for kind in _KINDS), 5)

  def test_curves_differ_without_any_colour(self):
    looks = [style.line(index) for index in range(28)]
    self.assertLen({(k["marker"], k["linestyle"]) for k in looks}, 28)

  def test_a_long_name_keeps_both_ends(self):
    label = style.label("runs/" + "x" * 100 + "\0/members/3", 30)
    self.assertLen(label, 30)
    self.assertRegex(label, r"^runs/x+…x+ /members/3$")


if __name__ == "__main__":
  absltest.main()
