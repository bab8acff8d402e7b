"""Tables with one pair of players a line."""

import itertools
import pathlib
import tempfile

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from opre.analysis import nash
from opre.analysis import tables
from opre.core import errors

_HEADER = "player,opponent,payoff\n"
_ONCE = "Ann,Bob,-0.25\nAnn,Cat,0.5\nBob,Cat,-0.75\n"
_MIRRORED = "Bob,Ann,0.25\nCat,Ann,-0.5\nCat,Bob,0.75\n"
_BOTH = _HEADER + _ONCE + _MIRRORED
_PAYOFFS = [[0, -0.25, 0.5], [0.25, 0, -0.75], [-0.5, 0.75, 0]]


def _tally(titles, *numbers):
  pairs = ("players,", "Ann,Bob,", "Ann,Cat,", "Bob,Cat,")
  lines = (f"against,{titles}", *numbers)
  return "\n".join(map("".join, zip(pairs, lines, strict=True)))


class PairsTest(parameterized.TestCase):
  def read(self, content, **arguments):
    with tempfile.TemporaryDirectory() as folder:
      path = pathlib.Path(folder, "table.csv")
      path.write_text(content)
      return tables.read(path, **arguments)

  @parameterized.named_parameters(
    ("both_orders", _BOTH),
    ("one_order", _HEADER + _ONCE),
    ("some_of_each", _HEADER + _ONCE + "Cat,Ann,-0.5\n"),
    ("no_header", _ONCE + _MIRRORED),
    ("other_titles", "row,column,x\n" + _ONCE),
    ("diagonal", _BOTH + "Ann,Ann,0\nBob,Bob,-\nCat,Cat,\n"),
    ("decimal_commas", _BOTH.replace(",", ";").replace(".", ",")),
    ("spaces", _BOTH.replace(",", "  ")),
    ("titles", "Results, May\nEpisodes,100\n\n" + _BOTH + "Total,,0\nBy me"),
    ("pandas", "," + _HEADER + "".join(f"7,{x}\n" for x in _ONCE.split())),
    ("more", _tally("games,Payoff,se", "8,-.25,1", "8,.5,1", "8,-.75,1")),
    ("case", _BOTH.replace("Cat,Bob", "CAT, bob")),
    ("units", _BOTH.replace("payoff\n", "payoff\n,,points\n")),
    (
      "opponent_first",
      "opponent,who,payoff\nBob,Ann,-.25\nCat,Ann,.5\nCat,Bob,-.75",
    ),
    ("value_first", "score,agent,vs\n-.25,Ann,Bob\n.5,Ann,Cat\n-.75,Bob,Cat"),
    ("losses", _tally("wins,losses", "3,5", "30,10", "1,7")),
    ("draws", _tally("W,D,L", "1,1,2", "2,2,0", "0,1,3")),
    ("games", _tally("games,won", "8,3", "4,3", "16,2")),
  )
  def test_forms(self, content):
    table = self.read(content)
    self.assertEqual(table.names, ("Ann", "Bob", "Cat"))
    self.assertEqual(table.payoffs.tolist(), _PAYOFFS)
    np.testing.assert_allclose(
      nash.maximum_entropy(table.payoffs), [1 / 2, 1 / 3, 1 / 6]
    )

  @parameterized.parameters("012", "xyz", "wxy")
  def test_players_that_look_like_numbers_or_blanks(self, *names):
    content = _HEADER + _ONCE
    for old, new in zip(("Ann", "Bob", "Cat"), "".join(names), strict=True):
      content = content.replace(old, new)
    table = self.read(content)
    self.assertEqual(table.names, tuple("".join(names)))
    self.assertEqual(table.payoffs.tolist(), _PAYOFFS)

  @parameterized.parameters(",", ", ", ";")
  def test_names_with_spaces_and_numbers(self, separator):
    content = _BOTH.replace("Ann", "v 1").replace("Bob", "v 2")
    table = self.read(content.replace(",", separator))
    self.assertEqual(table.names, ("v 1", "v 2", "Cat"))
    self.assertEqual(table.payoffs.tolist(), _PAYOFFS)

  def test_more_lines_than_a_square_table_may_have(self):
    pairs = itertools.permutations(range(43), 2)
    table = self.read("".join(f"p{i},p{j},{i - j}\n" for i, j in pairs))
    self.assertEqual(table.payoffs[:, 0].tolist(), [*range(43)])

  def test_a_square_table_with_remarks_first_is_still_square(self):
    table = self.read(",team,Ann,Bob\nAnn,red,0,2\nBob,blue,-2,0")
    self.assertEqual(table.payoffs.tolist(), [[0, 2], [-2, 0]])

  @parameterized.parameters(
    (_BOTH + "Ann,Bob,1", "cell A8 .*also in row 2"),
    (_BOTH + "Ann,Dan,1", "cell B8 .*'Bob' against 'Dan' has no value"),
    (_BOTH + "Ann,,1", "cell B8 .*a name is missing"),
    (_BOTH.replace("0.75", "0,75"), "cell D4 .*extra separator"),
    (_BOTH.replace("-0.5", "lost"), "cell C6 .*'lost' is not a number"),
    (_HEADER + _ONCE.replace("-0.25", "?"), "cell C2 .*not a number"),
    (_HEADER + _ONCE.replace("-", ""), "no common total"),
    ("Ann,Bob,?\n" + _MIRRORED, "cell C1 .*not a number"),
    ("opponent,payoff\nAnn 1,0.5\nBob,0.25", "no table"),
    (_tally("x,y", "3,5", "3,1", "1,7"), "not clear which numbers"),
    (_tally("losses", "3", "3", "1"), "not clear which numbers"),
    (_tally("wins,games", "3,8", "5,4", "1,8"), "cell C3 .*do not add up"),
    ("".join(f"a,p{i},1\n" for i in range(1000)), "limit of 1,000 players"),
  )
  def test_refuses(self, content, message):
    with self.assertRaisesRegex(errors.UserError, message):
      self.read(content)


if __name__ == "__main__":
  absltest.main()
