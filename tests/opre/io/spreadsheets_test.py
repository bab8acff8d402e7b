"""Safe cells, and numbers as people write them."""

import csv
import io
import pathlib
import tempfile

from absl.testing import absltest
from absl.testing import parameterized
import hypothesis
from hypothesis import strategies
import numpy as np

from opre.core import errors
from opre.io import spreadsheets

_SEEDED = hypothesis.settings(derandomize=True, database=None, deadline=None)


class SpreadsheetsTest(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    folder = self.enter_context(tempfile.TemporaryDirectory())
    self.path = pathlib.Path(folder, "sheet.csv")

  def numbers(self, text):
    self.path.write_text(text, encoding="utf-8")
    sheet = spreadsheets.read(self.path)
    rows = sheet.rows
    return [sheet.number(row, j) for row in rows for j in range(len(row.cells))]

  @_SEEDED
  @hypothesis.given(strategies.text("=+-@' \t\r\n\",;a1", max_size=6))
  def test_text_is_no_formula_and_reads_back(self, text):
    data = spreadsheets.to_csv([[text, 1, 2]]).decode()
    ((cell, _, _),) = csv.reader(io.StringIO(data, newline=""))
    self.assertNotRegex(cell, r"\A\s*[=+\-@]")
    self.assertEqual(spreadsheets.unescape(cell), text)

  def test_numbers_are_not_escaped(self):
    row = [-1.5, np.float64(-0.1), None, np.nan, "-1.5", "<script>"]
    self.assertEqual(
      spreadsheets.to_csv([row]), b"-1.5,-0.1,,,'-1.5,<script>\r\n"
    )

  @parameterized.parameters(
    ("1.234,−2e-1,+3,.5", [1.234, -0.2, 3, 0.5]),
    ("1,234;0,5;1.000", [1.234, 0.5, 1000]),
    ('"1,234",0.5', [1234, 0.5]),
    ("1.234,5;1 234,5;1'234,5", [1234.5] * 3),
    ("50%\t12,5 %\t(2)", [0.5, 0.125, -2]),
    ("sep=:\n1:2", [1, 2]),
    ("  0,5   1,5 ", [0.5, 1.5]),
    ("1 | 2", [1, 2]),
  )
  def test_numbers(self, text, expected):
    self.assertEqual(self.numbers(text), expected)

  @parameterized.parameters(
    ("1;1,234", r"cell B1 .* could be 1.234 or 1234"),
    ("\n1;1.234", r"cell B2 .* could be 1.234 or 1234"),
    ("0.5\t0,5\t1.234", "cell C1 .* could be"),
    ("1," * 27 + "1e999", "cell AB1 .* not a number"),
    ("1,1_0,2", "not a number"),
    ("1,,2", "empty"),
    ('1,2\n"' + "x" * 200_000, "quotation mark"),
  )
  def test_refuses(self, text, message):
    with self.assertRaisesRegex(errors.UserError, message):
      self.numbers(text)

  def test_finds_the_separator_of_a_table_of_mostly_words(self):
    self.path.write_text("ppo,rws,seed_a,0,1.5\nppo,rws,seed_a,10,2.5\n")
    cells = spreadsheets.read(self.path).rows[1].cells
    self.assertEqual(cells, ["ppo", "rws", "seed_a", "10", "2.5"])

  def test_refuses_files_that_it_cannot_read(self):
    with self.assertRaisesRegex(errors.UserError, "No such file"):
      spreadsheets.read(self.path)
    self.path.write_text("Zoë,1", encoding="cp1252")
    with self.assertRaisesRegex(errors.UserError, "UTF-8"):
      spreadsheets.read(self.path)
    with self.path.open("wb") as file:
      file.truncate(spreadsheets.MAX_BYTES + 1)
    with self.assertRaisesRegex(errors.UserError, "64 MB"):
      spreadsheets.read(self.path)


if __name__ == "__main__":
  absltest.main()
