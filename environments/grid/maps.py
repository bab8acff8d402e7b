"""Maps as text, one character a cell. Walls surround every map."""

from typing import Any

WALL = "#"
FLOOR = "."
FIXED_SITES = "rps"  # Always rock, paper or scissors.
RANDOM_SITE = "?"  # Holds a resource of a kind drawn each episode.
START = "@"  # If a map has any, players start only there.

MAX_SIDE = 128

_CELLS = WALL + FLOOR + FIXED_SITES + RANDOM_SITE + START
_MAX_CHARACTERS = 8 * MAX_SIDE**2

RWS = """
..r..r..?...?..p..p..
.....................
..r..r..?...?..p..p..
.....................
..r..r..?...?..p..p..
.....................
.....................
.....................
..s..s..?...?..?..?..
.....................
..s..s..?...?..?..?..
.....................
..s..s..?...?..?..?..
"""

RWS_LAB2D = """
@.r..r..?...?..p..p.@
.....................
@.r..r..?...?..p..p.@
.....................
@.r..r..?...?..p..p.@
.....................
.....@....@....@.....
.....................
@.s..s..?...?..?..?.@
.....................
@.s..s..?...?..?..?.@
.....................
@.s..s..?...?..?..?.@
"""

ARENA = "\n".join([FLOOR * 42] * 13)


def normalised(text: Any) -> str:
  """Returns a map in lower case, with its rows joined by newlines.

  Args:
    text: Rows separated by line ends or "/", or a list of rows. Blank rows,
      indentation and letter case do not matter.

  Raises:
    ValueError: The map is empty, too large or ragged, or has an unknown cell.
  """
  if isinstance(text, list | tuple) and all(isinstance(r, str) for r in text):
    text = "\n".join(text)
  if not isinstance(text, str):
    raise ValueError("a map is text, or a list of rows of text")
  too_large = f"a map has at most {MAX_SIDE} rows and {MAX_SIDE} columns"
  if len(text) > _MAX_CHARACTERS:
    raise ValueError(too_large)
  lines = text.removeprefix("\ufeff").lower().replace("/", "\n").splitlines()
  rows = [line.strip() for line in lines if line.strip()]
  if not rows:
    raise ValueError("the map is empty; give rows of cells, such as 'r.p/.s.'")
  if max(len(rows), *map(len, rows)) > MAX_SIDE:
    raise ValueError(too_large)
  for number, row in enumerate(rows, start=1):
    if unknown := [cell for cell in row if cell not in _CELLS]:
      raise ValueError(
        f"row {number} has the unknown cell {unknown[0]!r}; use '.' floor, '#'"
        " wall, 'r' 'p' 's' resources, '?' a random resource or '@' a start"
      )
    if len(row) != len(rows[0]):
      raise ValueError(
        f"the map is ragged: row {number} has {len(row)} cells and row 1 has"
        f" {len(rows[0])}; fill short rows with '.' or '#'"
      )
  return "\n".join(rows)
