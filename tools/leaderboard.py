"""Adds a scorecard to `docs/results/leaderboard.csv`, and prints the table.

    python tools/leaderboard.py NAME scorecard.json "COMMIT: opre scorecard ..."

A name that is there already is replaced. With no arguments, it only prints.
"""

import argparse
from collections.abc import Iterator
import pathlib
import sys

import pandas as pd

from opre import environments
from opre.analysis import scorecards
from opre.core import errors
from opre.experiments.suite import anchors
from opre.experiments.suite import families

_TABLE = pathlib.Path(__file__).parents[1] / "docs/results/leaderboard.csv"


def read(path: pathlib.Path = _TABLE) -> pd.DataFrame:
  return pd.read_csv(path, comment="#", keep_default_na=False, na_values=[""])


def add(
  name: str, card: scorecards.Card, made_by: str, path: pathlib.Path = _TABLE
) -> None:
  game, side = card.label.game, families.Side.SUITE
  scales = anchors.shipped_with(environments.make(game).spec, side)
  if (card.side, card.suite_version) != (side, scales.suite_version):
    raise errors.UserError(
      f"That card is from the {card.heading()}, and the leaderboard is for the "
      f"suite v{scales.suite_version}."
    )
  table, comments = card.table().to_pandas(), []
  table.insert(0, "player", name)
  table.insert(0, "game", game)
  if path.exists():
    earlier = read(path).query("game != @game or player != @name")
    table = pd.concat([earlier, table])
    comments = [x for x in path.read_text().splitlines() if x.startswith("#")]
  header = "".join(f"{x}\n" for x in dict.fromkeys([*comments, f"# {made_by}"]))
  path.write_text(header + table.to_csv(index=False, float_format="%.4f"))


def rows(path: pathlib.Path = _TABLE) -> Iterator[str]:
  """Yields the manual's rows in Markdown, by game and then by worst family."""
  cards = [card for _, card in read(path).groupby(["game", "player"])]
  for card in sorted(
    cards, key=lambda x: (x.game.iloc[0] != "rws", -x.score.min())
  ):
    cells = [card.player.iloc[0], f"**{card.score.min():z.2f}**"]
    cells.append(f"{card.score.mean():z.2f}")
    for score, earned in zip(card.score, card["return"], strict=True):
      scored = "" if pd.isna(score) else f"{score:z.2f} "
      cells.append(f"{scored}({earned:+z.1f})")
    yield f"| {' | '.join(cells)} |"


def main() -> None:
  parser = argparse.ArgumentParser(description=__doc__)
  for name in ("name", "card", "made_by"):
    parser.add_argument(name, nargs="?")
  flags = parser.parse_args()
  if flags.name and not flags.made_by:
    parser.error("Give the name, the card's file, and its commit and command.")
  try:
    if flags.name:
      add(flags.name, scorecards.read(pathlib.Path(flags.card)), flags.made_by)
  except errors.UserError as error:
    sys.exit(f"Error: {error}")
  print(*rows(), sep="\n")


if __name__ == "__main__":
  main()
