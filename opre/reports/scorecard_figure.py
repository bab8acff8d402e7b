"""A scorecard's picture: each family's score, and its return on its scale."""

from matplotlib import axes as axes_lib
from matplotlib import figure as figure_lib
import numpy as np

from opre.analysis import scorecards
from opre.reports import exports
from opre.reports import scorecard_tables
from opre.reports import style

_ROW = 0.34  # Inches.
_BLUE, _RED, _GREY = style.COLOURS[0], style.COLOURS[4], "#7b838c"


def draw(card: scorecards.Card) -> exports.Figure:
  count = len(card.families)
  with style.applied():
    figure = figure_lib.Figure(figsize=(7.2, _ROW * count + 1.15))
    left, right = (
      style.add_axes(figure, x, 0.35, 2.9, _ROW * count) for x in (0.9, 4.15)
    )
    _scores(left, card)
    _returns(right, card)
    for axes, names in ((left, list(card.families)), (right, [""] * count)):
      axes.set_yticks(range(count), names)
      axes.set_ylim(count - 0.5, -0.5)
      axes.grid(axis="x")
    title = f"{style.label(card.player, 60)} on the {card.heading()}"
    left.set_title(title, loc="left")
    caption = scorecard_tables.caption(card)
    return exports.export(figure, "scorecard", title, caption, card.table())


def _scores(axes: axes_lib.Axes, card: scorecards.Card) -> None:
  ends = [0.0, 1.0]
  for row, (name, each) in enumerate(card.families.items()):
    if each.score is None or not each.score_ci95:
      note, at = "too little to win", 0.0
    else:
      is_worst = card.summary and name == card.summary.worst_family
      axes.barh(row, each.score, 0.6, color=_RED if is_worst else _BLUE)
      axes.hlines(row, *each.score_ci95, color="black")
      ends += each.score_ci95
      note = f"{each.score:z.2f}{', the worst' if is_worst else ''}"
      at = max(each.score_ci95[1], 0)
    axes.annotate(
      note, (at, row), (4, 0), textcoords="offset points", va="center"
    )
  axes.axvline(0, color=_GREY, lw=0.8)
  axes.set_xlim(min(ends) - 0.03, max(ends) + 0.2 * np.ptp(ends))
  axes.set_xlabel("Score (random 0, response 1)")


def _returns(axes: axes_lib.Axes, card: scorecards.Card) -> None:
  families, rows = card.families.values(), range(len(card.families))
  random = [each.random_return for each in families]
  response = [each.response_return for each in families]
  axes.hlines(rows, random, response, color=style.GRID, lw=5)
  axes.plot(random, rows, "x", color=_GREY, label="random")
  axes.plot(response, rows, "|", color="black", ms=11, mew=2, label="response")
  means = [each.mean_return for each in families]
  lows, highs = np.transpose([each.return_ci95 for each in families])
  axes.hlines(rows, lows, highs, color=_BLUE)
  axes.plot(means, rows, "o", color=_BLUE, ms=5, label="this player")
  axes.set_xlabel("Return")
  axes.legend(
    loc="upper center",
    bbox_to_anchor=(0.5, -0.45 / (_ROW * len(rows))),
    ncols=3,
    columnspacing=0.8,
    handletextpad=0.1,
  )
