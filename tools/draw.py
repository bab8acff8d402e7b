"""Draws the manual's pictures from `docs/results`, and prints its tables.

python tools/draw.py
"""

from collections.abc import Iterator, Mapping
import pathlib

import numpy as np
import pandas as pd

from opre.analysis import interquartile
from opre.analysis import intervals
from opre.experiments.paper import design
from opre.experiments.paper import tiers
from opre.io import columns
from opre.reports import curve_figures
from opre.reports import curves
from opre.reports import quantities

_DOCS = pathlib.Path(__file__).parents[1] / "docs"
# With departures, the ablations are 0.1.0's, and so are their controls.
ABLATION_TABLES = {"generalise": "generalise", "ablations": "ablations"}
_STRETCH = 50_000_000  # Steps in each row of the long run's table.


def tables(tier: tiers.Tier) -> dict[str, str]:
  """Returns the table of each experiment that we have run in a tier."""
  names = {each: f"{tier}_{each}" for each in design.EXPERIMENTS}
  if tier == tiers.Tier.DEPARTURES:  # These jobs are the same as in 0.1.0.
    names["exploit"] = "exploit"
  return {each: name for each, name in names.items() if _path(name).exists()}


def _path(name: str) -> pathlib.Path:
  return _DOCS / f"results/{name}.csv"


def read(name: str) -> pd.DataFrame:
  table = pd.read_csv(_path(name), comment="#", dtype={"each": str})
  if name == "generalise":  # Only the ablations' controls are read.
    return table[(table.game == "rws") & table.agent.isin(design.MAIN)]
  return table


def finals(name: str) -> Iterator[tuple[str, str, dict[str, np.ndarray]]]:
  """Yields a game, an agent, and each quantity's value for each of its runs."""
  table = read(name).dropna(subset="each")
  for (game, agent), rows in table.groupby(["game", "agent"], sort=False):
    values = (np.array(each.split(), float) for each in rows.each)
    yield game, agent, dict(zip(rows.quantity, values, strict=True))


def _estimate(values: np.ndarray, style: str) -> str:
  reach = np.ptp(intervals.student(values) or np.nan) / 2
  return f"{values.mean():{style}} ± {reach:{style.lstrip('+')}}"


def _returns(names: Mapping[str, str]) -> Iterator[list[str]]:
  for each in sorted(names.keys() - design.ANALYSES):
    for game, agent, of in finals(names[each]):
      returns = of["mean_return"]
      runs = ", ".join(f"{value:+.1f}" for value in returns)
      rest = [_estimate(100 * of[k], ".0f") for k in ("win_rate", "loss_rate")]
      if game == "arena":  # An episode has many confrontations.
        rest = [
          _estimate(of[k], ".1f") for k in ("victories", "confrontations")
        ]
      mean = _estimate(returns, "+.1f")
      cells = [f"`{agent}`", str(len(returns)), mean]
      if found := interquartile.estimate(list(returns)):
        cells.append(columns.estimate(*found, "+z.1f"))
      yield [*cells, runs, *rest]


def _payoffs(name: str) -> Iterator[list[str]]:
  for _, agent, of in finals(name):
    payoffs = (of[f"payoff_against_{k}"][0] for k in (*design.MAIN, "holdout"))
    if agent in design.MAIN:
      yield [f"`{agent}`", *(f"{x:+.1f}" if x else "" for x in payoffs)]


def _shipped() -> Iterator[list[str]]:
  for agent, rows in read("shipped").groupby("agent"):
    of = rows.set_index("quantity")
    against = (f"return_against_{k}" for k in ("rock", "paper", "scissors"))
    parts = of.loc[["mean_return", *against]].itertuples()
    won, lost = of["mean"][["win_rate", "loss_rate"]]
    means = (f"{x.mean:+.1f} ± {x.high - x.mean:.1f}" for x in parts)
    shares = (f"{100 * share:.0f}" for share in (won, won / (won + lost)))
    yield [f"`{agent}`", *means, *shares]


def _long() -> Iterator[list[str]]:
  long = read("long").pivot(index="steps", columns="quantity", values="mean")
  for start in range(0, long.index.max(), _STRETCH):
    part = long.loc[start + 1 : start + _STRETCH]
    mean, end = part.mean(), min(start + _STRETCH, long.index.max())
    yield [
      f"{start / 1e6:.0f}M to {end / 1e6:.0f}M",
      f"{mean.mean_return:+.1f}",
      f"{part.mean_return.min():+.1f}",
      f"{mean.episode_most_collected:.1f}",
      f"{mean.episode_confrontations:.0%}",
      f"{mean.explained_p:.2f}",
    ]


def rows(tier: tiers.Tier) -> list[str]:
  """Returns the rows of the tables on a tier's pages, in Markdown."""
  names = tables(tier)
  found = [*_returns(names), *_payoffs(names["tournament"])]
  if tier == tiers.Tier.DEPARTURES:
    found += [*_returns(ABLATION_TABLES), *_shipped(), *_long()]
  return [f"| {' | '.join(cells)} |" for cells in found]


def _beside_opre(ablations: str, controls: pd.DataFrame) -> pd.DataFrame:
  return pd.concat([controls.query("agent == 'opre'"), read(ablations)])


def draw(folder: pathlib.Path = _DOCS / "images") -> None:
  most = next(q for q in quantities.DIAGNOSTICS if "most_collected" in q.key)
  generalise, score = read("departures_generalise"), quantities.RETURN
  ablations = _beside_opre("ablations", read("generalise"))
  exploit = read("exploit")
  strict = read("no_departures_exploit")
  discovery = read("discovery_generalise")
  ablated = _beside_opre("discovery_ablations", discovery)
  for stem, table, game, quantity in (
    ("generalise", generalise, "rws", score),
    ("exploit", exploit, "rws", score),
    ("ablations", ablations, "rws", score),
    ("arena_exploit", exploit, "arena", score),
    ("long", read("long"), "rws", score),
    ("commitment", generalise, "rws", most),
    ("no_departures_exploit", strict, "rws", score),
    ("no_departures_arena_exploit", strict, "arena", score),
    ("discovery_generalise", discovery, "rws", score),
    ("discovery_arena_generalise", discovery, "arena", score),
    ("discovery_ablations", ablated, "rws", score),
  ):
    chosen = table[(table.game == game) & (table.quantity == quantity.key)]
    lines: list[curve_figures.Line] = []
    for agent, points in chosen.dropna(subset="steps").groupby(
      "agent", sort=False
    ):
      curve = curves.Curve(*points.loc[:, "steps":"runs"].to_numpy(float).T)
      label = f"{agent} ({curve.runs.max():.0f})"
      lines.append(curve_figures.Line(label, len(lines), curve))
    figure = curve_figures.draw(quantity, lines, large=True)
    (folder / f"{stem}.svg").write_bytes(figure.content["svg"])


if __name__ == "__main__":
  draw()
  for tier in filter(tables, tiers.Tier):
    print(f"\n{tier}:", *rows(tier), sep="\n")
