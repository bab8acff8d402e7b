"""`opre.evaluate`: one player's score against opponents."""

import dataclasses
import operator
import os
import statistics
from typing import Any

import threadpoolctl

from opre.agents import players
from opre.analysis import intervals
from opre.core import labels
from opre.core import settings
from opre.core import values
from opre.experiments.evaluation import arguments
from opre.experiments.evaluation import exact as exact_lib
from opre.experiments.evaluation import scoring
from opre.io import columns
from opre.runs import destinations
from opre.runs import files

_KIND = destinations.json_kind("score", "format_version", "player", "by_player")


@settings.frozen
class Figures:
  """Means over some episodes, with their 95% intervals.

  An episode is a win if the player's return is positive, a loss if it is
  negative, and otherwise a draw. `statistics` are the game's own. With
  `exact`, each player has a `nash_conv`, and the whole score has their mean.
  """

  episodes: int
  mean_return: float
  return_ci95: intervals.Interval | None
  win_rate: float
  win_rate_ci95: intervals.Interval
  draw_rate: float
  draw_rate_ci95: intervals.Interval
  loss_rate: float
  loss_rate_ci95: intervals.Interval
  victories: float | None = None
  victories_ci95: intervals.Interval | None = None
  mean_length: float
  statistics: dict[str, float]
  nash_conv: float | None = None


@settings.frozen
class Score(Figures):
  """The figures over all episodes, and over each part of them.

  Attributes:
    label: The game, its rules and the players.
    by_opponent: By name.
    by_resource: For the opponents that were paid to collect each resource.
    by_player: By name, for example for each member of a run.
    by_role: For each part that the player took, in a game that has several.
  """

  label: labels.Label
  by_opponent: dict[str, Figures]
  by_resource: dict[str, Figures]
  by_player: dict[str, Figures]
  by_role: dict[str, Figures] = dataclasses.field(default_factory=dict)

  def to_pandas(self) -> Any:
    """Returns a DataFrame with the rows that are printed."""
    names = list(Figures.__annotations__)
    if self.nash_conv is None:
      names.remove("nash_conv")
    rows = [[k, *(getattr(v, n) for n in names)] for k, v in self._rows()]
    return columns.Table(["opponent", *names], rows).to_pandas()

  def __str__(self) -> str:
    header = ["opponent", "episodes", "return", "win %", "draw %", "loss %"]
    rows, style = [], scoring.return_style(self.label.game)
    for name, each in self._rows():
      earned = columns.estimate(
        each.mean_return, each.return_ci95, style, " +-"
      )
      rates = (_percent(each, outcome) for outcome in ("win", "draw", "loss"))
      rows.append([name, str(each.episodes), earned, *rates])
      if each.victories is not None and self.label.game == "arena":
        won = columns.estimate(
          each.victories, each.victories_ci95, ".2f", " +-"
        )
        rows[-1].append(won)
    table = columns.text([*header, "victories"][: len(rows[0])], rows, left=1)
    lines = [self.label.text(), "Intervals are 95%.", table]
    if self.nash_conv is not None:
      exact = [[k, f"{v.nash_conv:z.4f}"] for k, v in self.by_player.items()]
      exact += [["mean", f"{self.nash_conv:z.4f}"]] * (len(exact) > 1)
      lines += ["", columns.text(["player", "exact NashConv"], exact, left=1)]
    return "\n".join(lines)

  def _rows(self) -> list[tuple[str, Figures]]:
    members = self.by_player if len(self.by_player) > 1 else {}
    return [
      *self.by_opponent.items(),
      *((f"all {name}", each) for name, each in self.by_resource.items()),
      ("overall", self),
      *((f"as {name}", each) for name, each in self.by_role.items()),
      *((f"by {name}", each) for name, each in members.items()),
    ]


def _percent(figures: Figures, outcome: str) -> str:
  """Shows both ends, since Wilson's interval is not centred on the rate."""
  rate = getattr(figures, f"{outcome}_rate")
  ends = [100 * end for end in getattr(figures, f"{outcome}_rate_ci95")]
  return columns.estimate(100 * rate, ends, ".1f")


def evaluate(
  player: players.Players,
  opponents: players.Players | None = None,
  *,
  game: arguments.Game = "rws",
  episodes: int = 10_000,
  seed: int = 0,
  exact: bool = False,
  output: str | os.PathLike[str] | None = None,
) -> Score:
  """Scores a player against opponents, from every seat equally often.

  Args:
    player: A name, a path, a run, or a policy or its class. Several, such as
      the members of a run, share the episodes evenly.
    opponents: Likewise, or `self`. By default `holdout`, and `random` in a game
      that has no shipped sets.
    game: A name, a result of `opre.environments.make`, or a function that
      builds a dm_env or PettingZoo environment.
    episodes: Rounded up so that every opponent and seat gets as many.
    seed: Fixes the episodes.
    exact: Whether to add each player's `nash_conv`, in one of OpenSpiel's small
      games. It depends on neither the opponents nor the episodes.
    output: A JSON file to write.
  """
  episodes, seed = values.whole("episodes", episodes, 1), operator.index(seed)
  game = arguments.game(game)
  scored = players.load(player, game.spec)
  met = arguments.opponents(opponents, "holdout", player, game.spec)
  if output:
    destinations.check(output, _KIND)
  with threadpoolctl.threadpool_limits(1):
    judge = exact_lib.Judge(game.spec) if exact else None
    gaps = {each.name: judge.nash_conv(each) for each in scored if judge}
    score = scoring.score(game, scored, met, episodes, seed)
  for name, gap in gaps.items():
    score["by_player"][name]["nash_conv"] = gap
  if gaps:
    score["nash_conv"] = statistics.fmean(gaps.values())
  if output:
    destinations.write(output, _KIND, files.json_text(score))
  return Score(
    **{k: score[k] for k in score if k in Score.__dataclass_fields__}
  )
