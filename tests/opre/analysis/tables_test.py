"""Payoff tables as people save them."""

import pathlib
import tempfile

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from opre.analysis import tables
from opre.core import errors

_CLEAN = ",a,b,c\na,0,-1.5,2\nb,1.5,0,-3\nc,-2,3,0\n"
_BARE = "0,-1.5,2\n1.5,0,-3\n-2,3,0\n"
_PAYOFFS = [[0, -1.5, 2], [1.5, 0, -3], [-2, 3, 0]]
_GERMAN = _CLEAN.replace(",", ";").replace(".", ",")


class TablesTest(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    self.folder = pathlib.Path(
      self.enter_context(tempfile.TemporaryDirectory())
    )

  def save(self, content, name="table.csv"):
    data = content.encode() if isinstance(content, str) else content
    (self.folder / name).write_bytes(data)
    return self.folder / name

  @parameterized.named_parameters(
    ("clean", _CLEAN),
    ("tabs", _CLEAN.replace(",", "\t")),
    ("decimal_commas", _GERMAN),
    ("bom_and_crlf", _CLEAN.replace("\n", "\r\n").encode("utf-8-sig")),
    ("utf_16", _CLEAN.encode("utf-16")),
    ("titles", "Results, of 3 runs\nEpisodes,100\n\n" + _CLEAN + "By me\n"),
    ("title_like_a_header", "Payoffs,final,May\n" + _CLEAN),
    ("title_is_a_name", "a\n" + _CLEAN),
    ("blank_lines", _CLEAN.replace("\n", "\n\n,,,\n")),
    ("blank_diagonal", _CLEAN.replace(",0", ",")),
    ("dashed_diagonal", _CLEAN.replace(",0", ",—")),
    ("typographic_minus", _CLEAN.replace("-", "−")),
    ("reordered", "x,C,a,B\na,2,0,-1.5\nb,-3,1.5,0\nc,0,-2,3"),
    ("no_corner", _CLEAN[1:]),
    ("spaces", _CLEAN.replace(",", "   ")),
    ("indented", "Title\n," + _CLEAN.replace("\n", "\n,")),
    ("column_names_only", "a,b,c\n" + _BARE),
    ("row_names_only", _CLEAN.partition("\n")[2]),
    ("triangle", ",a,b,c\na,,-1.5,2\nb,,,-3\nc,,,"),
    ("totals", ",a,b,c,Sum,Why\na,0,-1.5,2,.5,ok\nb,1.5,0,-3,-1.5\nc,-2,3,0,1"),
  )
  def test_named(self, content):
    table = tables.read(self.save(content))
    self.assertEqual(table.names, ("a", "b", "c"))
    self.assertEqual(table.payoffs.tolist(), _PAYOFFS)
    self.assertEqual(table.asymmetry, 0)

  @parameterized.named_parameters(
    ("no_names", _BARE, "123"),
    ("title", "Run 3 of 5\nEpisodes,100\n" + _BARE, "123"),
    ("blank_diagonal", _BARE.replace("0", ""), "123"),
    ("pandas", _CLEAN.translate(str.maketrans("abc", "012")), "012"),
    ("pandas_without_index", "0,1,2\n" + _BARE, "012"),
    ("reordered", ",9,7,8\n7,2,,-1.5\n8,-3,1.5,\n9,,-2,3", "789"),
  )
  def test_numbered(self, content, names):
    table = tables.read(self.save(content))
    self.assertEqual(table.names, tuple(names))
    self.assertEqual(table.payoffs.tolist(), _PAYOFFS)

  @parameterized.parameters(
    "\t4,21\n-4,21\t\n",
    "Episodes,100\n0,4.21\n-4.21,0\n",
    "Episodes;100\na;0;4,21\nb;-4,21;0\n",
  )
  def test_small_tables_that_fuzzing_found(self, content):
    table = tables.read(self.save(content))
    self.assertEqual(table.payoffs.tolist(), [[0, 4.21], [-4.21, 0]])

  @parameterized.parameters("0", "")
  def test_first_row_of_rock_paper_scissors_is_no_header(self, diagonal):
    content = "0,-1,1\n1,0,-1\n-1,1,0".replace("0", diagonal)
    table = tables.read(self.save(content))
    self.assertEqual(table.payoffs[0].tolist(), [0, -1, 1])

  @parameterized.parameters(
    ".5,.75,.2\n.25,.5,.6\n.8,.4,.5",
    ",75,20\n25,,60\n80,40,",
    "-;75%;20%\n25%;-;60%\n80%;40%;-",
    "10,15,4\n5,10,12\n16,8,10",
    ",30,8\n10,,24\n32,16,",
    "a,b,15\nb,a,5\na,c,4\nc,a,16\nb,c,12\nc,b,8",
  )
  def test_win_rates(self, content):
    table = tables.read(self.save(content))
    expected = [[0, 0.5, -0.6], [-0.5, 0, 0.2], [0.6, -0.2, 0]]
    np.testing.assert_allclose(table.payoffs, expected, atol=1e-12)
    self.assertIn("win rates", table.notes[0])

  def test_kind_settles_what_is_ambiguous(self):
    path = self.save("0,30\n10,0")
    with self.assertRaisesRegex(errors.UserError, "cell B1.*--kind"):
      tables.read(path)
    self.assertEqual(tables.read(path, "payoffs").payoffs[0, 1], 10)
    self.assertEqual(tables.read(path, "counts").payoffs[0, 1], 0.5)
    self.assertAlmostEqual(tables.read(path, out_of=100).payoffs[0, 1], 0.2)
    with self.assertRaisesRegex(errors.UserError, "--out_of"):
      tables.read(path, "win_rates")
    with self.assertRaisesRegex(errors.UserError, "cell B1.*out of 20"):
      tables.read(path, out_of=20)
    with self.assertRaisesRegex(errors.UserError, "cell C2.*not a win rate"):
      tables.read(self.save(_CLEAN), "win_rates")

  @parameterized.product(
    kind=["auto", "win_rates", "counts"],
    content=[
      ",p,q,r\np,5,9,3\nq,1,5,6\nr,7,4,5",
      "5,9\n1,5",
      "48,86.4\n9.6,48",
    ],
  )
  def test_nine_wins_to_one(self, kind, content):
    table = tables.read(self.save(content), kind)
    self.assertAlmostEqual(table.payoffs[0, 1], 0.8)

  @parameterized.parameters(
    ("0,.5,.1\n0,0,.3\n.7,.1,0", {"kind": "win_rates"}),
    ("0,50,10\n0,0,30\n70,10,0", {"out_of": 100}),
    ("0,5,1\n0,0,3\n7,1,0", {"out_of": 10}),
    (",p,q,r\np,,15,4\nq,,,12\nr,,,", {"out_of": 20}),
    ("0,3,20\n1,0,6\n80,4,0", {"kind": "counts"}),
  )
  def test_wins_that_show_no_total(self, content, told):
    with self.assertRaisesRegex(errors.UserError, "no common total"):
      tables.read(self.save(content))
    table = tables.read(self.save(content), **told)
    np.testing.assert_allclose(
      table.payoffs[np.triu_indices(3, 1)], [0.5, -0.6, 0.2]
    )
    self.assertNotIn("zero-sum", " ".join(table.notes))
    self.assertIsNone(table.standard_errors)  # Draws are not noise.

  @parameterized.parameters(
    ",p,q,r\np,.5,.1,.9\nq,.1,.5,.2\nr,.9,.2,.5",
    ",p,q,r\np,.5,.1,.5\nq,.1,.5,.9\nr,.5,.9,.5",
    ".5,.9,.9\n.9,.5,.9\n.9,.9,.5",
    ".6,0\n1,.2",  # The prisoner's dilemma.
  )
  def test_a_table_far_from_constant_sum_is_refused_or_flagged(self, content):
    with self.assertRaisesRegex(errors.UserError, "may not be zero-sum"):
      tables.read(self.save(content))
    table = tables.read(self.save(content), "payoffs")
    self.assertIn("is not zero-sum", " ".join(table.notes))

  def test_noise_is_removed_and_reported(self):
    table = tables.read(self.save(_CLEAN.replace("-3", "-3.5")))
    self.assertEqual(table.payoffs[1, 2], -3.25)
    self.assertEqual(table.payoffs[2, 1], 3.25)
    self.assertEqual(table.asymmetry, 0.25)
    self.assertIn("up to 0.25", table.notes[0])

  def test_noise_gives_the_standard_error_despite_a_seats_advantage(self):
    values = 1 + np.random.default_rng(0).normal(scale=2, size=(60, 60))
    table = tables.read(
      self.save(tables.to_csv([*map(str, range(60))], values))
    )
    # A payoff is the mean of two entries.
    self.assertAlmostEqual(table.standard_errors[0, 1], 2 / 2**0.5, delta=0.1)

  def test_standard_errors_are_matched_by_name(self):
    spread = self.save(",c,a,b\nc,,2,3\na,2,,1\nb,3,1,", "errors.csv")
    table = tables.read(self.save(_CLEAN), standard_errors=spread)
    self.assertEqual(table.standard_errors[0].tolist(), [0, 1, 2])
    with self.assertRaisesRegex(errors.UserError, "same players"):
      tables.read(self.save(_BARE), standard_errors=spread)

  def test_prefixes_are_groups(self):
    table = tables.read(
      self.save(_CLEAN.replace("a", "p/0").replace("b", "p/1"))
    )
    self.assertEqual(table.populations, {"p/0": "p", "p/1": "p"})

  @parameterized.parameters(
    ("", "no table"),
    (",a,b\n", "no table"),
    (_CLEAN.replace("-3", ""), "cell D3 .*'b' against 'c' has no value"),
    (_CLEAN.replace("-3", "NaN"), "cell D3 .*no value"),
    (_CLEAN.replace("-3", "three"), "cell D3 .*'three' is not a number"),
    (_CLEAN.replace("-3", "1e300"), "cell D3 .*Rescale"),
    (_CLEAN.replace("\nb", "\nd"), "cell A3 .*no column is named 'd'"),
    (_CLEAN.replace("c", "a"), "cell A4 .*'a' appears twice"),
    (_CLEAN.replace("c,-2,3,0", ""), "cell D1 .*no row is named 'c'"),
    (_CLEAN.replace(".", ","), "cell E2 .*extra separator"),
    (_CLEAN.replace("c", "Total"), "cell A4 .*could be a player or not"),
    (_GERMAN.replace(",5", ",500"), "cell C2 .*could be -1.5 or -1500"),
    (_BARE + "1,2,4", "4 rows and 3 columns"),
    ("0,1,2\n1,0,5\n2,-5,0", "cell A1 .*could be names or payoffs"),
  )
  def test_refuses(self, content, message):
    with self.assertRaisesRegex(errors.UserError, message):
      tables.read(self.save(content))

  @parameterized.parameters((1001, 1001), (100_000, 2), (2, 100_000))
  def test_refuses_too_many_players(self, rows, columns):
    with self.assertRaisesRegex(errors.UserError, "limit of 1,000 players"):
      tables.read(self.save(("0," * columns + "\n") * rows))


if __name__ == "__main__":
  absltest.main()
