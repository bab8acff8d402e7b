"""Tables, as plain text or for pandas, and how a figure is written in one."""

from collections.abc import Iterable, Iterator, Sequence
import dataclasses
import html
import typing
from typing import Any

from rich import cells

if typing.TYPE_CHECKING:
  import pandas as pd


@dataclasses.dataclass(frozen=True)
class Table:
  """Rows of plain values under a header. None is a missing value."""

  header: Sequence[str]
  rows: Sequence[Sequence[Any]]

  @classmethod
  def of(cls, records: Iterable[dict[str, Any]]) -> "Table":
    """Returns a row for each record, and a column for each key of any."""
    records = list(records)
    header = list({name: None for each in records for name in each})
    return cls(header, [list(map(each.get, header)) for each in records])

  def __str__(self) -> str:
    rows = ([str("" if x is None else x) for x in row] for row in self.rows)
    return text(self.header, rows)

  def __iter__(self) -> Iterator[Sequence[Any]]:
    """Yields the header and then each row, as a CSV file has them."""
    return iter([self.header, *self.rows])

  def to_pandas(self) -> "pd.DataFrame":
    try:
      import pandas as pd
    except ModuleNotFoundError as error:
      error.add_note("Install it with: pip install 'opre[pandas]'")
      raise
    return pd.DataFrame(self.rows, columns=self.header)

  def _repr_html_(self) -> str:
    return f"<pre>{html.escape(str(self))}</pre>"


def text(
  header: Sequence[str], rows: Iterable[Sequence[str]], left: int | None = None
) -> str:
  """Aligns cells. A name's control characters never reach the terminal.

  Args:
    header: The columns' names.
    rows: Their cells.
    left: How many columns are aligned left, and not right. By default all.
  """
  lines = [
    [cell if cell.isprintable() else repr(cell) for cell in row]
    for row in [header, *rows]
  ]
  widths = [max(map(cells.cell_len, each)) for each in zip(*lines, strict=True)]

  def padded(column: int, cell: str) -> str:
    gap = " " * (widths[column] - cells.cell_len(cell))
    return cell + gap if left is None or column < left else gap + cell

  return "\n".join(
    "  ".join(map(padded, range(len(line)), line)).rstrip() for line in lines
  )


def estimate(
  mean: float,
  interval: Sequence[float] | None,
  style: str = "+.2f",
  sign: str | None = None,
) -> str:
  """Returns a mean with its interval, as `+1.50 [+1.00, +2.00]`.

  Args:
    mean: The mean.
    interval: Its ends, if it has any.
    style: The format of each number.
    sign: For an interval that is centred on the mean, what to put before half
      its width: " +-" gives `+1.50 +-0.50`.
  """
  if not interval:
    return f"{mean:{style}}"
  low, high = interval
  if sign:
    return f"{mean:{style}}{sign}{(high - low) / 2:{style.lstrip('+')}}"
  return f"{mean:{style}} [{low:{style}}, {high:{style}}]"
