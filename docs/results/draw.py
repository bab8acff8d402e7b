"""Draws the results pages' pictures from the kept data, and prints the tables.

python docs/results/draw.py
"""

from collections.abc import Iterator, Sequence
import itertools
import json
import pathlib
import statistics
from typing import Any

from opre.analysis import intervals
from opre.analysis import results
from opre.experiments.paper import design
from opre.reports import comparisons
from opre.reports import curve_figures
from opre.reports import quantities
from opre.reports import sources

_HERE = pathlib.Path(__file__).parent
_STRETCH = 50_000_000  # Steps in each row of the long run's table.


def _arms(experiment: str, game: str) -> dict[str, pathlib.Path]:
  """Returns the folder of each agent that has a kept run."""
  names = (arm.name for arm in design.arms("laptop", experiment, game))
  paths = (_HERE / "laptop" / game / experiment / name for name in names)
  return {path.name: path for path in paths if path.exists()}


def _estimate(values: Sequence[float], style: str) -> str:
  mean, bounds = statistics.fmean(values), intervals.student(values)
  reach = f" ± {bounds[1] - mean:{style.lstrip('+')}}" if bounds else ""
  return f"{mean:{style}}{reach}"


def _outcomes(scores: Sequence[Any], game: str) -> Iterator[str]:
  if game == "rws":
    for rate in ("win_rate", "loss_rate"):
      yield _estimate([100 * score[rate] for score in scores], ".0f")
  else:  # An episode has many confrontations.
    for count in ("victories", "confrontations"):
      yield _estimate([score["statistics"][count] for score in scores], ".1f")


def _run_rows(experiment: str, game: str) -> Iterator[list[str]]:
  for name, folder in _arms(experiment, game).items():
    paths = sorted(folder.glob("*/score.json"))
    scores = [json.loads(path.read_bytes()) for path in paths]
    if experiment == "exploit":  # Each member is a run of its own.
      scores = [run for each in scores for run in each["by_player"].values()]
    returns = [score["mean_return"] for score in scores]
    yield [
      f"`{name}`",
      str(len(scores)),
      _estimate(returns, "+.1f"),
      ", ".join(f"{value:+.1f}" for value in returns),
      *_outcomes(scores, game),
    ]


def _shipped_rows() -> Iterator[list[str]]:
  for name in design.MAIN:
    for path in _HERE.glob(f"shipped/{name}.json"):
      score = json.loads(path.read_bytes())
      parts = map(score["by_resource"].get, ("rock", "paper", "scissors"))
      won, lost = score["win_rate"], score["loss_rate"]
      yield [
        f"`{score['player']}`",
        *(
          f"{(mean := part['mean_return']):+.1f}"
          f" ± {part['return_ci95'][1] - mean:.1f}"
          for part in (score, *parts)
        ),
        *(f"{100 * share:.0f}" for share in (won, won / (won + lost))),
      ]


def _tournament_rows() -> Iterator[list[str]]:
  between = results.read(_HERE / "laptop/rws/tournament").summary.architectures
  for name, payoffs in zip(between.names, between.payoffs, strict=True):
    if name in design.MAIN:
      yield [f"`{name}`", *(f"{x:+.1f}" if x else "" for x in payoffs)]


def _long_run() -> comparisons.Group:
  (comparison,) = comparisons.compare(sources.find([_HERE / "long"]).runs)
  (group,) = comparison.groups
  return group


def _long_rows() -> Iterator[list[str]]:
  (run,) = _long_run().runs
  for start in range(0, run.steps, _STRETCH):
    end = min(start + _STRETCH, run.steps)
    scores, metrics = (
      [line for lines in each for line in lines if start < line["steps"] <= end]
      for each in (run.scores, run.metrics)
    )
    returns = [score["mean_return"] for score in scores]
    yield [
      f"{start / 1e6:.0f}M to {end / 1e6:.0f}M",
      f"{statistics.fmean(returns):+.1f}",
      f"{min(returns):+.1f}",
      *(
        f"{statistics.fmean(line[key] for line in metrics):{style}}"
        for key, style in (
          ("episode_most_collected", ".1f"),
          ("episode_confrontations", ".0%"),
          ("explained_p", ".2f"),
        )
      ),
    ]


def rows() -> list[str]:
  """Returns the rows of the pages' tables, in Markdown."""
  experiments = ("generalise", "exploit", "ablations")
  pairs = itertools.product(experiments, design.GAMES)
  runs = (row for pair in pairs for row in _run_rows(*pair))
  table = (*runs, *_long_rows(), *_tournament_rows(), *_shipped_rows())
  return [f"| {' | '.join(cells)} |" for cells in table]


def _groups(experiment: str, game: str = "rws") -> dict[str, comparisons.Group]:
  groups = {}
  for name, folder in _arms(experiment, game).items():
    (comparison,) = comparisons.compare(sources.find([folder]).runs)
    (groups[name],) = comparison.groups
  return groups


def draw() -> None:
  most = next(q for q in quantities.DIAGNOSTICS if "most_collected" in q.key)
  generalise, scores = _groups("generalise"), comparisons.Group.scores
  ablations = {"opre": generalise["opre"], **_groups("ablations")}
  for stem, groups, quantity, read in (
    ("generalise", generalise, quantities.RETURN, scores),
    ("exploit", _groups("exploit"), quantities.RETURN, scores),
    ("ablations", ablations, quantities.RETURN, scores),
    ("arena_exploit", _groups("exploit", "arena"), quantities.RETURN, scores),
    ("long", {"opre": _long_run()}, quantities.RETURN, scores),
    ("commitment", generalise, most, comparisons.Group.metric),
  ):
    lines = [
      curve_figures.Line(f"{name} ({curve.runs.max():.0f})", look, curve)
      for look, (name, group) in enumerate(groups.items())
      if (curve := read(group, quantity.key))
    ]
    figure = curve_figures.draw(quantity, lines, large=True)
    (_HERE.parent / f"images/{stem}.svg").write_bytes(figure.content["svg"])


if __name__ == "__main__":
  draw()
  print(*rows(), sep="\n")
