"""Scores a player against opponents, from every seat equally often."""

if __name__ == "__main__" and not __package__:
  import _checkout  # noqa: F401

from collections.abc import Mapping
from typing import Any

from absl import flags

from opre.core import errors
from opre.core import labels
from opre.launchers import command
from opre.launchers import game_flags


def define_flags(values: flags.FlagValues) -> None:
  flags.DEFINE_string(
    "player",
    None,
    "random, a shipped player, a snapshot, a run folder (its members together)"
    " or package.module:name. Arguments follow as ,key=value.",
    flag_values=values,
  )
  flags.DEFINE_string(
    "opponents",
    "holdout",
    "pure, holdout, validation, self or a list of players. For a game that"
    " has no shipped sets the default is random.",
    flag_values=values,
  )
  game_flags.define(values)
  flags.DEFINE_integer(
    "episodes",
    10_000,
    "Rounded up so that every opponent and seat gets as many.",
    lower_bound=1,
    upper_bound=10_000_000,
    flag_values=values,
  )
  flags.DEFINE_integer("seed", 0, "Fixes the episodes.", flag_values=values)
  flags.DEFINE_string("output", None, "A JSON file.", flag_values=values)


def main(values: flags.FlagValues) -> None:
  if not values.player:
    raise errors.UserError("Name a player, for example --player=random.")
  game = game_flags.load(values)
  import threadpoolctl

  from opre.agents import players
  from opre.experiments.evaluation import scoring
  from opre.runs import destinations
  from opre.runs import files

  threadpoolctl.threadpool_limits(1)
  scored = players.load(values.player, game.spec)
  named = game_flags.opponents(values, game.spec)
  named = values.player if named == "self" else named
  opponents = players.load(named, game.spec)
  if values.output:
    destinations.check(values.output, scoring.KIND)
  score = scoring.score(game, scored, opponents, values.episodes, values.seed)
  print(_table(score))
  if values.output:
    destinations.write(values.output, scoring.KIND, files.json_text(score))
    print(f"Wrote {values.output}")


def _table(score: Mapping[str, Any]) -> str:
  rows = {**score["by_opponent"]}
  rows |= {f"all {k}": v for k, v in score["by_resource"].items()}
  rows["overall"] = score
  if len(score["by_player"]) > 1:
    rows |= {f"by {k}": v for k, v in score["by_player"].items()}
  columns = {"return": ("mean_return", "return_ci95", 1, "+.1f")}
  for name in ("win", "draw", "loss"):
    columns[f"{name} %"] = (f"{name}_rate", f"{name}_rate_ci95", 100, ".1f")
  if "victories" in score and score["game"] == "arena":
    columns["victories"] = ("victories", "victories_ci95", 1, ".2f")
  lines = [["opponent", "episodes", *columns]]
  for name, figures in rows.items():
    lines.append([name, str(figures["episodes"])])
    for mean, interval, scale, style in columns.values():
      cell = format(scale * figures[mean], style)
      if (bounds := figures[interval]) and mean.endswith("_rate"):
        low, high = (format(scale * bound, style) for bound in bounds)
        cell += f" [{low}, {high}]"  # Wilson's is not centred on the rate.
      elif bounds:
        reach = bounds[1] - figures[mean]
        cell += f" +-{scale * reach:{style.lstrip('+')}}"
      lines[-1].append(cell)
  widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
  title = labels.Label(**score["label"]).text()
  body = (
    "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
    for name, *cells in lines
  )
  return "\n".join([title, "Intervals are 95%.", *body])


if __name__ == "__main__":
  command.run("evaluate", __doc__, define_flags, main)
