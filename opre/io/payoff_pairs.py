"""Finds a table that has one pair of players a line in a CSV file."""

import collections
from collections.abc import Mapping
import re
from typing import NamedTuple

import numpy as np

from opre.io import payoff_csv
from opre.io import spreadsheets

MAX_ROWS = payoff_csv.MAX_PLAYERS**2 + payoff_csv.MAX_OTHER_ROWS

# What a column holds, by its title.
_TITLES = {
  "player": r"player|agent|policy|team|row",
  "opponent": r"opponent|against|versus|vs\.?|column|col",
  "result": r"(mean |average )?(payoff|score|return|reward|value|win ?rate)s?",
  "wins": r"wins?|won|w",
  "losses": r"loss(es)?|lost|l",
  "draws": r"draws?|drawn|ties?|d",
  "games": r"games|played|episodes|matches|n",
}
_SIDES = ("player", "opponent")
_MAX_COLUMNS = 30

_SheetRow = spreadsheets.SheetRow
_Sheet = spreadsheets.Sheet
_NO_HEADER = _SheetRow(0, [])


class _Layout(NamedTuple):
  """The header, the rows below it, and the columns of the two names."""

  header: _SheetRow
  rows: list[_SheetRow]
  player: int
  opponent: int

  def pair(self, row: _SheetRow) -> tuple[str, str]:
    return row.text(self.player), row.text(self.opponent)


def find(sheet: _Sheet) -> payoff_csv.Grid | None:
  """Returns the table, or None if the file is laid out in another way."""
  layout = _by_titles(sheet.rows) or _by_position(sheet.rows)
  if not layout or _is_square(layout):
    return None
  if len(sheet.rows) > MAX_ROWS:
    raise payoff_csv.too_large(sheet)
  lines = _lines(sheet, layout)
  if not lines:
    return None
  names, index = _players(lines)
  if len(names) > payoff_csv.MAX_PLAYERS:
    raise payoff_csv.too_large(sheet)
  columns = _columns(sheet, layout, [row for _, row in lines[:100]])
  column = min(columns.values())
  end = max(column + 1, len(layout.header.cells))
  values = np.full((len(names), len(names)), np.nan)
  rows: dict[tuple[int, int], _SheetRow] = {}
  for (a, b), row in lines:
    i, j = index[a], index[b]
    if (first := rows.setdefault((i, j), row)) is not row:
      problem = f"{a!r:.40} against {b!r:.40} is also in row {first.number}."
      raise sheet.error(row, layout.player, f"{problem} Merge the two lines.")
    if len(row.cells) > end and spreadsheets.is_number(row.text(end)):
      raise sheet.error(row, end, payoff_csv.NO_NAME_ABOVE)  # A decimal comma?
    if i != j or "result" in columns:
      values[i, j] = _value(sheet, row, columns)

  def place(i: int, j: int) -> tuple[_SheetRow, int]:
    if row := rows.get((i, j)) or rows.get((j, i)):
      return row, column
    pair = next(pair for pair in rows if j in pair)
    return rows[pair], layout.player if pair[0] == j else layout.opponent

  grid = payoff_csv.Grid(names, values, sheet, place, "result" not in columns)
  missing = np.triu(np.isnan(values) & np.isnan(values.T), 1)
  grid.refuse(missing, "has no value. Add it, or mend a misspelt name.")
  return grid


def _by_titles(rows: list[_SheetRow]) -> _Layout | None:
  """Finds a header that says which column holds the opponent, or the result."""
  for top, header in enumerate(rows[: payoff_csv.MAX_OTHER_ROWS], start=1):
    titles = [*map(str.strip, header.cells[:_MAX_COLUMNS])]
    roles = [*map(_role, titles)]
    names = [
      j
      for j, title in enumerate(titles)
      if roles[j] in _SIDES or (not roles[j] and payoff_csv.is_name(title))
    ]
    if roles.count("opponent") == roles.count("player") == 1 < len(titles) - 1:
      return _Layout(header, rows[top:], *map(roles.index, _SIDES))
    has_results = len(names) == 2 and set(roles) - {None, *_SIDES}
    numeric = [*map(_has_numbers, rows[top - 1 : top + 1])]
    if has_results and numeric == [False, True]:
      names.sort(key=lambda j: roles[j] == "opponent")
      return _Layout(header, rows[top:], *names)
  return None


def _by_position(rows: list[_SheetRow]) -> _Layout | None:
  """Finds two columns of names that most rows follow with a number."""
  first = rows[: 2 * payoff_csv.MAX_OTHER_ROWS]
  sides = [*map(_side, first)]
  votes = collections.Counter(side for side in sides if side is not None)
  numeric = sum(map(_has_numbers, first))
  if not votes or 2 * max(votes.values()) < numeric:
    return None
  side = max(votes, key=votes.__getitem__)
  pairs = [{row.text(side), row.text(side + 1)} for row in first]
  players = set().union(
    *(pair for pair, at in zip(pairs, sides, strict=True) if at == side)
  )
  # The first line may lack its number, and is no header for that.
  top = next(i for i, pair in enumerate(pairs) if pair <= players)
  header = rows[top - 1] if top else _NO_HEADER
  names = [side, side + 1]
  names.sort(key=lambda j: _role(header.text(j)) == "opponent")
  return _Layout(header, rows[top:], *names)


def _side(row: _SheetRow) -> int | None:
  for j in range(min(len(row.cells) - 2, _MAX_COLUMNS)):
    a, b, value = (row.text(j + k) for k in range(3))
    if (
      spreadsheets.is_number(value)
      and payoff_csv.is_name(a)
      and payoff_csv.is_name(b)
    ):
      return j
  return None


def _is_square(layout: _Layout) -> bool:
  """A square table, even one with remarks, names its players above as well."""
  above = {*map(payoff_csv.key, layout.header.cells)}
  first = layout.rows[: payoff_csv.MAX_PLAYERS]
  labels = {payoff_csv.key(row.text(payoff_csv.start(row))) for row in first}
  return len(above & labels) > 1


_Pairing = tuple[tuple[str, str], _SheetRow]


def _lines(sheet: _Sheet, layout: _Layout) -> list[_Pairing]:
  """Returns each pair of names with its row, without notes and totals."""
  lines = [(layout.pair(row), row) for row in layout.rows]
  players: set[str] = set()
  for pair, row in lines:
    if not players.issuperset(pair) and _has_numbers(row):
      if all(pair):
        players.update(pair)
      elif (
        payoff_csv.key(row.text(payoff_csv.start(row))) not in payoff_csv.TOTALS
      ):
        column = layout.opponent if pair[0] else layout.player
        raise sheet.error(row, column, "a name is missing. Add it.")
  return [line for line in lines if players.issuperset(line[0])]


def _players(lines: list[_Pairing]) -> tuple[tuple[str, ...], dict[str, int]]:
  """Returns the names, and the index of each spelling.

  Spellings that differ in case or spacing are one player, unless they meet.
  """
  spellings = dict.fromkeys(name for pair, _ in lines for name in pair)
  keys = {name: payoff_csv.key(name) for name in spellings}
  if any(a != b and keys[a] == keys[b] for (a, b), _ in lines):
    keys = {name: name for name in spellings}
  first: dict[str, tuple[int, str]] = {}
  for name, key in keys.items():
    first.setdefault(key, (len(first), name))
  names = tuple(name for _, name in first.values())
  return names, {name: first[key][0] for name, key in keys.items()}


def _columns(
  sheet: _Sheet, layout: _Layout, rows: list[_SheetRow]
) -> dict[str, int]:
  """Returns the columns that give a line's value, by what they hold."""
  header, sides = layout.header, (layout.player, layout.opponent)
  end = max(len(row.cells) for row in (header, *rows))
  roles = {
    j: _role(header.text(j))
    for j in range(min(end, _MAX_COLUMNS))
    if j not in sides and (j > max(sides) or header.text(j))
  }
  numeric = [
    j for j in roles if any(spreadsheets.is_number(r.text(j)) for r in rows)
  ]
  titled = {role: j for j in numeric if (role := roles[j])}
  if len(titled) == sum(bool(roles[j]) for j in numeric):
    if "wins" in titled and titled.keys() & {"losses", "games"}:
      tally = ("wins", "losses", "draws", "games")
      return {role: titled[role] for role in tally if role in titled}
    if "result" in titled:
      return {"result": titled["result"]}
    if len(numeric) == 1 and roles[numeric[0]] in (None, "wins"):
      return {"result": numeric[0]}
  raise sheet.error(
    rows[0],
    min(numeric, default=end),
    "it is not clear which numbers are the results. In a header, name one"
    " column `payoff`, or two `wins` and `losses`.",
  )


def _has_numbers(row: _SheetRow) -> bool:
  return any(map(spreadsheets.is_number, row.cells[:_MAX_COLUMNS]))


def _value(sheet: _Sheet, row: _SheetRow, columns: Mapping[str, int]) -> float:
  """Returns a line's result, or the payoff that its tally of games gives."""
  if "result" in columns:
    return payoff_csv.value(sheet, row, columns["result"])
  tally = {role: sheet.number(row, j) for role, j in columns.items()}
  wins, draws = tally["wins"], tally.get("draws", 0)
  losses = tally.get("losses", tally.get("games", 0) - wins - draws)
  games = tally.get("games", wins + draws + losses)
  if min(wins, draws, losses) < 0 or not 0 < wins + draws + losses <= games:
    problem = "these wins, losses and games do not add up. Mend the line."
    raise sheet.error(row, columns["wins"], problem)
  return (wins - losses) / games


def _role(title: str) -> str | None:
  words = re.sub("[_-]", " ", payoff_csv.key(title))
  return next((k for k, v in _TITLES.items() if re.fullmatch(v, words)), None)
