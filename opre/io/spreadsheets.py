"""CSV that is safe to open in a spreadsheet, and CSV as people save it."""

from collections.abc import Iterable, Iterator, Mapping
import contextlib
import csv
import dataclasses
import io
import itertools
import json
import math
import os
import pathlib
import re
from typing import NamedTuple

from opre.core import errors

MAX_BYTES = 64 * 2**20

# Text that a spreadsheet would evaluate, or that a reader would trim.
_NEEDS_ESCAPE = re.compile(r"\A'*[=+\-@\s]|\s\Z")

# In order of preference. A space stands for any run of spaces.
_SEPARATORS = "\t;|, "
_SEPARATOR_LINE = re.compile(r'"?sep=([^"\r\n])"?(?=[\r\n])', re.IGNORECASE)

_SIGNS = str.maketrans(
  {**dict.fromkeys("−–—‐‑‒－", "-"), **dict.fromkeys("’\xa0\u2009\u202f", " ")}
)
_NUMBER = {
  mark: re.compile(
    rf"[+-]? ?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{other}' ]\d{{3}})+)(?:[{mark}]\d*)?"
    rf"|[{mark}]\d+)(?:[eE][+-]?\d+)?",
    re.ASCII,
  )
  for mark, other in (".,", ",.")
}
_USUAL = re.compile(r"-?[0-9]{1,99}(\.[0-9]*)?")
_PLAIN = {
  ".": str.maketrans("", "", ",' "),
  ",": str.maketrans(",", ".", ".' "),
}


def escape(text: str) -> str:
  """Puts an apostrophe before text that a spreadsheet would evaluate."""
  return f"'{text}" if _NEEDS_ESCAPE.search(text) else text


def unescape(cell: str) -> str:
  """The exact inverse of `escape`. Other cells lose their outer spaces."""
  if cell.startswith("'") and _NEEDS_ESCAPE.search(cell[1:]):
    return cell[1:]
  return cell.strip()


def to_csv(rows: Iterable[Iterable[object]]) -> bytes:
  """Returns a file with text escaped, numbers in full, None and NaN blank."""
  output = io.StringIO()
  csv.writer(output).writerows(map(_cell, row) for row in rows)
  return output.getvalue().encode()


def _cell(value: object) -> str:
  if isinstance(value, str):
    return escape(value)
  return "" if value is None or value != value else str(value)


class SheetRow(NamedTuple):
  """A row that is not blank, with its number as a spreadsheet shows it."""

  number: int
  cells: list[str]

  def text(self, column: int) -> str:
    """Returns a cell's text, which is empty beyond the row's end."""
    return unescape(self.cells[column]) if column < len(self.cells) else ""


@dataclasses.dataclass(frozen=True)
class Sheet:
  """A file's rows, and how it writes numbers.

  Attributes:
    path: For messages.
    rows: Those that are not blank, without the blank cells at their ends.
    decimal_mark: "." or ",", or None if the file does not settle it.
  """

  path: str
  rows: list[SheetRow]
  decimal_mark: str | None

  def number(self, row: SheetRow, column: int) -> float:
    """Returns a cell's finite value (0.5 for 50%), or refuses it by name."""
    text = row.text(column)
    if self.decimal_mark == "." and _USUAL.fullmatch(text):  # For speed alone.
      return float(text)
    readings = _readings(text)
    if not readings:
      found = f"{text!r:.40} is not a number" if text else "the cell is empty"
      raise self.error(row, column, f"{found}. Put a number there.")
    if self.decimal_mark and self.decimal_mark in readings:
      return readings[self.decimal_mark]
    if len(set(readings.values())) > 1:
      small, large = sorted(readings.values(), key=abs)
      raise self.error(
        row,
        column,
        f"{text!r} could be {small:g} or {large:g}. Save the file without"
        " thousands separators, and with more or fewer than three decimals.",
      )
    return next(iter(readings.values()))

  def error(self, row: SheetRow, column: int, problem: str) -> errors.UserError:
    """Returns an error that names a cell."""
    letters, rest = "", column + 1
    while rest:
      rest, letter = divmod(rest - 1, 26)
      letters = chr(ord("A") + letter) + letters
    return errors.UserError(
      f"{self.path}, cell {letters}{row.number} (row {row.number}, column"
      f" {column + 1}): {problem}"
    )


def is_number(text: str) -> bool:
  """Returns whether `text` is a finite number under either decimal mark."""
  return bool(_readings(text))


def read(path: str | os.PathLike[str], max_rows: int | None = None) -> Sheet:
  """Reads a CSV file, whatever its separator and decimal mark.

  Args:
    path: Unicode text of at most `MAX_BYTES`.
    max_rows: Reading stops after so many rows that are not blank.
  """
  text = _text(pathlib.Path(path))
  try:
    if declared := _SEPARATOR_LINE.match(text):
      text, separator = text[declared.end() :], declared[1]
    else:
      separator = max(_SEPARATORS, key=lambda each: _fit(text, each))
    rows = list(itertools.islice(_rows(text, separator), max_rows))
  except csv.Error as error:
    raise errors.UserError(
      f"{path} is not valid CSV ({error}). Look for a stray quotation mark."
    ) from None
  return Sheet(str(path), rows, _decimal_mark(rows, separator))


def _text(path: pathlib.Path) -> str:
  try:
    with path.expanduser().open("rb") as file:
      data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
      raise errors.UserError(
        f"{path} is over the limit of {MAX_BYTES >> 20} MB."
      )
    return data.decode(json.detect_encoding(data))
  except OSError as error:
    raise errors.UserError(f"Cannot read {path}: {error.strerror}.") from None
  except UnicodeDecodeError:
    raise errors.UserError(
      f"{path} is not Unicode text. Save it as CSV with the UTF-8 encoding."
    ) from None


def _split(text: str, separator: str) -> Iterator[list[str]]:
  lines = io.StringIO(text, newline="")
  return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _rows(text: str, separator: str) -> Iterator[SheetRow]:
  for number, cells in enumerate(_split(text, separator), start=1):
    while cells and not cells[-1].strip():
      cells.pop()
    if cells:
      yield SheetRow(number, cells)


def _fit(text: str, separator: str) -> tuple[int, int]:
  """Scores the numbers that `separator` reveals near the top of the file."""
  score = revealed = 0  # The second settles a table of mostly words.
  rows = (row for row in _split(text[: 2**18], separator) if len(row) > 1)
  with contextlib.suppress(csv.Error):  # A line in one cell can be too long.
    for row in itertools.islice(rows, 200):
      if separator == "," and (row[0][:1] == "\t" or row[-1][-1:] == "\t"):
        continue  # Tabs round blank cells, and so the comma is a decimal mark.
      first, *rest = (cell.strip() for cell in row[:50])
      if separator == " " and any(map(_is_unsplit, (first, *rest))):
        continue  # The spaces are inside names, or follow another separator.
      numbers = sum(map(is_number, rest))
      cells = rest if is_number(first) else rest[1:]  # A pair has two names.
      words = sum(len(cell) > 1 for cell in cells if not is_number(cell))
      score += max(0, 2 * (is_number(first) + numbers) - 3 * words)
      revealed += is_number(first) + numbers
  return score, revealed


def _is_unsplit(cell: str) -> bool:
  return cell.endswith(",") or (
    any(mark in cell for mark in ",;") and not is_number(cell)
  )


def _decimal_mark(rows: list[SheetRow], separator: str) -> str | None:
  """Returns the one mark that the file's unambiguous numbers use."""
  cells = (cell for row in rows for cell in row.cells)
  marked = (cell for cell in cells if "." in cell or "," in cell)
  sample = {cell: _readings(cell) for cell in itertools.islice(marked, 20_000)}
  marks = {mark for each in sample.values() if len(each) == 1 for mark in each}
  if marks:
    return marks.pop() if len(marks) == 1 else None
  # 1.234 has its plain meaning, unless something hints at decimal commas.
  has_commas = any("," in cell and each for cell, each in sample.items())
  return None if has_commas or separator == ";" else "."


def _readings(text: str) -> Mapping[str, float]:
  """Returns the value of `text` under each decimal mark that gives it one."""
  text = text.translate(_SIGNS).strip().removeprefix("'")
  if text.startswith("(") and text.endswith(")"):  # As accountants write.
    text = f"-{text[1:-1]}"
  scale = 100 if text.endswith("%") else 1
  text = text.removesuffix("%").rstrip()
  values = {
    mark: float(text.translate(_PLAIN[mark])) / scale
    for mark, pattern in _NUMBER.items()
    if pattern.fullmatch(text)
  }
  return values if all(map(math.isfinite, values.values())) else {}
