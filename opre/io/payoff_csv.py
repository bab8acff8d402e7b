"""Finds a square table of numbers, and its players' names, in a CSV file."""

import collections
from collections.abc import Callable
from typing import NamedTuple
import unicodedata

import numpy as np

from opre.core import errors
from opre.io import spreadsheets

MAX_PLAYERS = 1000
MAX_OTHER_ROWS = 100  # Titles and notes.
TOTALS = {"total", "sum", "mean", "average", "avg", "grand total"}
NO_NAME_ABOVE = "this cell has no name above it. Look for an extra separator."

_BLANKS = {"", "-", "--", "–", "—", "−", "x", "×", "na", "n/a", "#n/a", "nan"}
_MAX_VALUE = 1e100  # Squares and sums stay finite.

_SheetRow = spreadsheets.SheetRow
_Sheet = spreadsheets.Sheet


class Grid(NamedTuple):
  """A table whose columns are in the order of its rows.

  Attributes:
    names: The players'; "1", "2" and so on if the file has none.
    values: [N, N], with NaN in blank cells.
    sheet: The file.
    place: Returns the row and column in it of player i against player j.
    is_tally: Whether the values are payoffs worked out from wins and losses.
  """

  names: tuple[str, ...]
  values: np.ndarray
  sheet: spreadsheets.Sheet
  place: Callable[[int, int], tuple[spreadsheets.SheetRow, int]]
  is_tally: bool = False

  def error(self, i: int, j: int, problem: str) -> errors.UserError:
    """Returns an error that names the cell of player i against player j."""
    pair = f"{self.names[i]!r:.40} against {self.names[j]!r:.40}"
    return self.sheet.error(*self.place(i, j), f"{pair} {problem}")

  def refuse(self, wrong: np.ndarray, problem: str) -> None:
    """Raises the error for the first cell that is `wrong`, if there is one."""
    if wrong.any():
      i, j = np.argwhere(wrong)[0]
      raise self.error(i, j, problem)


def find(sheet: _Sheet) -> Grid:
  """Reads a table with names on both sides, on one, or on neither.

  Its diagonal may be blank, and so may one whole half. No other cell may.
  """
  most = MAX_PLAYERS + MAX_OTHER_ROWS
  if max([len(sheet.rows), *(len(row.cells) for row in sheet.rows)]) > most:
    raise too_large(sheet)
  names, rows, columns = _by_names(sheet) or _by_position(sheet)
  if len(names) > MAX_PLAYERS:
    raise too_large(sheet)
  if key(names[-1]) in TOTALS:
    problem = f"{names[-1]!r} could be a player or not. Rename or delete it."
    raise sheet.error(rows[-1], start(rows[-1]), problem)
  values = np.array([[value(sheet, row, j) for j in columns] for row in rows])
  grid = Grid(tuple(names), values, sheet, lambda i, j: (rows[i], columns[j]))
  blank = np.isnan(values)
  np.fill_diagonal(blank, False)
  lower = np.tri(len(blank), k=-1, dtype=bool)
  is_half = (blank == lower).all() or (blank == lower.T).all()
  if not (is_half and len(blank) > 2):
    grid.refuse(blank, "has no value. Put a number there.")
  return grid


_Layout = tuple[list[str], list[_SheetRow], list[int]]


def _by_names(sheet: _Sheet) -> _Layout | None:
  """Reads the layout from a header that names what the rows below it name."""
  starts = [start(row) for row in sheet.rows]
  labels = [key(r.text(j)) for r, j in zip(sheet.rows, starts, strict=True)]
  for top, header in enumerate(sheet.rows[:MAX_OTHER_ROWS]):
    keys = {key(header.text(j)) for j in range(len(header.cells))} - {""}
    below = [i for i in range(top + 1, len(labels)) if labels[i] in keys]
    is_lone_player = len(labels) == 2 and len(below) == 1
    if len(keys & set(labels[top + 1 :])) < max(
      len(keys) / 2, 2 - is_lone_player
    ):
      continue
    side = min(starts[i] for i in below)
    rows = [
      row
      for i, row in enumerate(sheet.rows)
      if i > top and (i in below or _is_data(row, side + 1, len(keys) - 1))
    ]
    if _is_header(sheet, header, rows, side):
      return _matched(sheet, header, rows, side)
  return None


def _is_header(
  sheet: _Sheet, row: _SheetRow, rows: list[_SheetRow], side: int
) -> bool:
  """Tells a header, even of numbered players, from a row of payoffs."""
  names = [row.text(j) for j in range(side + 1, len(row.cells))]
  if not all(
    key(name) in _BLANKS or spreadsheets.is_number(name) for name in names
  ):
    return True
  labels = [each.text(side) for each in rows]
  if not any(map(spreadsheets.is_number, labels)):
    return not any(map(spreadsheets.is_number, names))
  if labels in (names, [row.text(side), *names]) and len(set(names)) > 1:
    if labels == names and spreadsheets.is_number(row.text(side)):
      raise sheet.error(
        row,
        side,
        "the first row and column are the same, so they could be names or"
        " payoffs. If they are names, empty this cell.",
      )
    return True
  # Unnamed tables have a blank corner only as part of a blank diagonal.
  diagonal = (each.text(side + 1 + i) for i, each in enumerate(rows))
  return (
    not spreadsheets.is_number(row.text(side))
    and sorted(labels) == sorted(names)
    and any(map(spreadsheets.is_number, diagonal))
  )


def _matched(
  sheet: _Sheet, header: _SheetRow, rows: list[_SheetRow], side: int
) -> _Layout:
  """Pairs each row with the column of its name, without totals or remarks."""
  width = max(len(row.cells) for row in rows)
  labels = [row.text(side) for row in rows]
  # R, and tables aligned with spaces, have no corner cell.
  after_corner = {key(header.text(j)) for j in range(side + 1, width + 1)}
  shift = int(key(header.text(side)) in set(map(key, labels)) - after_corner)
  titles = {
    j: header.text(j - shift)
    for j in range(side + 1, max(width, len(header.cells) + shift))
  }
  _check_names(sheet, [(row, side) for row in rows])
  _check_names(sheet, [(header, j - shift) for j in titles if titles[j]])
  # Names match exactly if they can, and else whatever their case and spacing.
  form = key if len(set(map(key, labels))) == len(labels) else str
  unused = {form(title): j for j, title in titles.items() if title}
  names, kept, columns = [], [], []
  for row, name in zip(rows, labels, strict=True):
    if form(name) in unused:
      names.append(name)
      kept.append(row)
      columns.append(unused.pop(form(name)))
    elif key(name) not in TOTALS:
      raise sheet.error(
        row,
        side,
        f"no column is named {name!r:.40}. Mend it or delete its row.",
      )
  for j in sorted(titles.keys() - set(columns)):
    has_numbers = any(spreadsheets.is_number(row.text(j)) for row in kept)
    if titles[j] and has_numbers and key(titles[j]) not in TOTALS:
      problem = (
        f"no row is named {titles[j]!r:.40}. Add it or delete its column."
      )
      raise sheet.error(header, j - shift, problem)
    for row in kept:
      if row.text(j) and not titles[j]:
        raise sheet.error(row, j, NO_NAME_ABOVE)
  if not names:
    raise _no_table(sheet)
  return names, kept, columns


def _by_position(sheet: _Sheet) -> _Layout:
  """Reads the layout of a table that has names on one side at most."""
  width = max(map(_count, sheet.rows), default=0)
  rows = [row for row in sheet.rows if _is_data(row, 0, width)]
  while len(rows) > 1 and _is_setting(rows[0]):
    del rows[0]
  if len(rows) < 2:
    raise _no_table(sheet)
  side = min(map(start, rows))
  labels = [row.text(side) for row in rows]
  end = max(len(row.cells) for row in rows)
  # A row or column too many that only counts the others is pandas' numbering.
  extra = end - side - len(rows)
  if extra == -1 and _counts_up(rows[0].cells[side:]):
    rows, labels = rows[1:], labels[1:]
  has_labels = 2 * sum(map(is_name, labels)) > len(rows)
  has_labels |= extra == 1 and _counts_up(labels)
  first = side + has_labels
  if end - first != len(rows):
    lengths = collections.Counter(len(row.cells) for row in rows)
    usual = lengths.most_common(1)[0][0]
    row = max(rows, key=lambda row: (len(row.cells), row.number))
    raise sheet.error(
      row,
      min(usual, end - 1),
      f"the table has {len(rows)} rows and {end - first} columns of numbers."
      " It needs one of each for every player, with any names first.",
    )
  places = [(row, side) for row in rows] if has_labels else []
  above = [row for row in sheet.rows if row.number < rows[0].number]
  if above and not _is_setting(above[-1]):
    header = above[-1]
    filled = [j for j in range(len(header.cells)) if header.text(j)]
    if len(filled) - len(rows) in (0, 1):
      if has_labels:
        return _matched(sheet, header, rows, side)
      places = [(header, j) for j in filled[-len(rows) :]]
  _check_names(sheet, places)
  names = [row.text(j) for row, j in places]
  numbers = [str(i + 1) for i in range(len(rows))]
  return names or numbers, rows, list(range(first, end))


def value(sheet: _Sheet, row: _SheetRow, column: int) -> float:
  if row.text(column).lower() in _BLANKS:
    return np.nan
  number = sheet.number(row, column)
  if abs(number) > _MAX_VALUE:
    raise sheet.error(row, column, f"over {_MAX_VALUE:g}. Rescale the table.")
  return number


def _check_names(sheet: _Sheet, places: list[tuple[_SheetRow, int]]) -> None:
  seen = set()
  for row, column in places:
    name = row.text(column)
    if not name or name in seen:
      problem = f"{name!r:.40} appears twice" if name else "a name is missing"
      raise sheet.error(row, column, f"{problem}. Give each player its own.")
    seen.add(name)


def _is_data(row: _SheetRow, first: int, width: int) -> bool:
  """Tells a row of a table that is `width` wide from a title or a note."""
  cells = [cell for cell in row.cells[first:][:100] if cell.strip()]
  numbers = sum(map(spreadsheets.is_number, cells))
  if numbers and not is_name(row.text(start(row))):
    return True
  return numbers >= max(1, min(width - 1, 2))


def _is_setting(row: _SheetRow) -> bool:
  """Recognises a title such as "Episodes,100"."""
  return len(row.cells) == 2 and is_name(row.text(0)) and _count(row) == 1


def _counts_up(cells: list[str]) -> bool:
  counts = [str(i) for i in range(len(cells) + 1)]
  return len(cells) > 1 and cells in (counts[:-1], counts[1:])


def _count(row: _SheetRow) -> int:
  return sum(map(spreadsheets.is_number, row.cells[:100]))


def start(row: _SheetRow) -> int:
  return next(j for j, cell in enumerate(row.cells) if cell.strip())


def is_name(text: str) -> bool:
  return key(text) not in _BLANKS and not spreadsheets.is_number(text)


def key(name: str) -> str:
  return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _no_table(sheet: _Sheet) -> errors.UserError:
  return errors.UserError(
    f"{sheet.path} holds no table of numbers. It needs a row and a column for"
    " each player, or a line for each pair, with cells separated by commas,"
    " semicolons, tabs, bars or spaces."
  )


def too_large(sheet: _Sheet) -> errors.UserError:
  return errors.UserError(
    f"{sheet.path} is over the limit of {MAX_PLAYERS:,} players. Drop some."
  )
