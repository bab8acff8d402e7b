"""A scorecard as a table, for a terminal and for LaTeX."""

import dataclasses

from opre.analysis import scorecards
from opre.io import columns

_HEADER = ["family", "episodes", "return", "random", "response", "score"]
_SCALE = (
  "A score is 0 for random play, and 1 for a response that was trained on the "
  "family. Intervals are 95%, over episodes."
)
_UNSCORED = "A family with too little to win has only a return."
_LATEX = str.maketrans(
  {each: f"\\{each}" for each in "#$%&_{}"}
  | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
  }
)


def caption(card: scorecards.Card) -> str:
  has_unscored = any(each.score is None for each in card.families.values())
  return f"{_SCALE} {_UNSCORED}" if has_unscored else _SCALE


def text(card: scorecards.Card) -> str:
  families, totals = _rows(card, " +-")
  table = columns.text(_HEADER, families + totals, left=1)
  lines = dataclasses.replace(card.label, opponents=[]).lines()
  lines.append(f"Opponents: {card.side} v{card.suite_version}")
  return "\n".join([*lines, table, caption(card).replace(". ", ".\n")])


def latex(card: scorecards.Card) -> str:
  """Returns a floating table, which needs the package `booktabs`."""

  def line(row: list[str]) -> str:
    cells = [_escaped(row[0]), *(f"${x}$" if x else "--" for x in row[1:])]
    return " & ".join(cells).replace(",", "{,}") + r" \\"

  families, totals = _rows(card, r" \pm ")
  title = f"{card.player} on the {card.heading()}. {caption(card)}"
  lines = [
    r"\begin{table}",
    r"\centering",
    rf"\caption{{{_escaped(title)}}}",
    r"\begin{tabular}{lrrrrr}",
    r"\toprule",
    " & ".join(_HEADER) + r" \\",
    r"\midrule",
    *map(line, families),
    *([r"\midrule"] if totals else []),
    *(rf"{_escaped(row[0])} & & & & & ${row[-1]}$ \\" for row in totals),
    r"\bottomrule",
    r"\end{tabular}",
    r"\end{table}",
  ]
  return "\n".join(lines) + "\n"


def _rows(
  card: scorecards.Card, sign: str
) -> tuple[list[list[str]], list[list[str]]]:
  """Returns the cells of the families, and those of the summary."""
  families = [
    [
      name,
      f"{each.episodes:,}",
      columns.estimate(each.mean_return, each.return_ci95, "+z.1f", sign),
      f"{each.random_return:+z.1f}",
      f"{each.response_return:+z.1f}",
      ""
      if each.score is None
      else columns.estimate(each.score, each.score_ci95, "z.2f", sign),
    ]
    for name, each in card.families.items()
  ]
  if not (total := card.summary):
    return families, []
  return families, [
    [name, *[""] * 4, columns.estimate(score, interval, "z.2f", sign)]
    for name, score, interval in (
      ("mean", total.mean_score, total.mean_ci95),
      (f"worst: {total.worst_family}", total.worst_score, total.worst_ci95),
    )
  ]


def _escaped(name: str) -> str:
  return "".join(c if c.isprintable() else " " for c in name).translate(_LATEX)
