"""Tables as plain text."""

from collections.abc import Iterable, Sequence

from rich import cells


def text(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
  """Aligns cells. A name's control characters never reach the terminal."""
  lines = [
    [cell if cell.isprintable() else repr(cell) for cell in row]
    for row in [header, *rows]
  ]
  widths = [max(map(cells.cell_len, each)) for each in zip(*lines, strict=True)]
  return "\n".join(
    "  ".join(map(cells.set_cell_size, line, widths)).rstrip() for line in lines
  )


def estimate(mean: float, interval: Sequence[float] | None) -> str:
  """Returns a mean return with its interval, as `+1.50 [+1.00, +2.00]`."""
  ends = f" [{interval[0]:+.2f}, {interval[1]:+.2f}]" if interval else ""
  return f"{mean:+.2f}{ends}"
