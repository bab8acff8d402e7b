"""Seeded fuzzing of the reader of square tables."""

import contextlib
import csv
import io
import pathlib
import random
import tempfile

from absl.testing import absltest
import numpy as np

from opre.analysis import tables
from opre.core import errors

_CASES = 500
_NAMES = [
  "=1+1",
  "<script>",
  "a b",
  "A B",
  "x;y",
  "x,y",
  '"q"',
  "Zoë",
  "7",
  "-",
]
_NAMES += ["1.5", "x", "'", " edge ", "two\nlines", "nan", "@me", "0", "a|b"]
_TITLES = [
  ["Results"],
  ["Run 3, of 5; final"],
  ["Episodes", "100"],
  [],
  [""] * 3,
]
_DAMAGE = [*',;\t\n\r" -.%x0\0', "", "1e9", "\n\n", "sum", "a"]


def _payoffs(rng, n):
  values = [round(rng.uniform(-9, 9), rng.randrange(3)) for _ in range(n * n)]
  upper = np.triu(np.reshape(values, (n, n)), 1)
  return upper - upper.T + 0.0


def _as_saved(rng, payoffs):
  """Returns the table in a random mixture of forms, and its names."""
  n = len(payoffs)
  separator, minus = rng.choice(",;\t|"), rng.choice("-−")
  mark, diagonal = rng.choice(".,"), rng.choice(["0", "", "-"])
  rows = [
    [f"{value:g}".replace(".", mark).replace("-", minus) for value in row]
    for row in payoffs
  ]
  for i in range(n):
    rows[i][i] = diagonal
  names = [f"player {i}" for i in rng.sample(range(99), n)]
  layout = rng.choice(["both", "both", "top", "side", "none"])
  if layout == "both":
    order = rng.sample(range(n), n)
    rows = [[row[j] for j in order] for row in [names, *rows]]
    labels = [rng.choice(["", "player"]), *names]
    rows = [[label, *row] for label, row in zip(labels, rows, strict=True)]
  elif layout == "top":
    rows = [names, *rows]
  elif layout == "side":
    rows = [[name, *row] for name, row in zip(names, rows, strict=True)]
  else:
    names = [str(i + 1) for i in range(n)]
  rows.insert(rng.randrange(len(rows)), [])
  output = io.StringIO()
  csv.writer(output, delimiter=separator).writerows(
    rng.sample(_TITLES, rng.randrange(3)) + rows
  )
  return rng.choice(["", "\ufeff"]) + output.getvalue(), tuple(names)


class FuzzTest(absltest.TestCase):
  def read(self, data):
    with tempfile.TemporaryDirectory() as folder:
      path = pathlib.Path(folder, "table.csv")
      path.write_bytes(data)
      return tables.read(path)

  def test_any_mixture_of_forms_reads_the_same(self):
    rng = random.Random(0)
    for _ in range(_CASES):
      payoffs = _payoffs(rng, rng.randint(2, 5))
      text, names = _as_saved(rng, payoffs)
      table = self.read(text.encode())
      self.assertEqual(table.names, names, text)
      self.assertEqual(table.payoffs.tolist(), payoffs.tolist(), text)

  def test_our_own_files_read_back_whatever_the_names(self):
    rng = random.Random(0)
    for _ in range(_CASES):
      names = tuple(rng.sample(_NAMES, rng.randint(2, 5)))
      payoffs = _payoffs(rng, len(names)) / rng.choice([1, 8, 7e9])
      data = tables.to_csv(names, payoffs)
      table = self.read(data)
      self.assertEqual(table.names, names, data)
      self.assertEqual(table.payoffs.tolist(), payoffs.tolist(), data)

  def test_damage_gives_a_valid_table_or_a_message(self):
    rng = random.Random(0)
    for _ in range(_CASES):
      text, _ = _as_saved(rng, _payoffs(rng, rng.randint(1, 4)))
      for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(text) + 1)
        text = text[:at] + rng.choice(_DAMAGE) + text[at + rng.randrange(4) :]
      with contextlib.suppress(errors.UserError):
        table = self.read(text.encode())
        self.assertLen(set(table.names), len(table.payoffs), text)
        self.assertTrue((table.payoffs == -table.payoffs.T).all(), text)


if __name__ == "__main__":
  absltest.main()
