"""A player's scorecard as data, and its stored form."""

import math
import pathlib

from opre.analysis import intervals
from opre.core import labels
from opre.core import settings
from opre.io import columns
from opre.runs import versioned

_VERSION = 1


@settings.frozen
class Family:
  """How a player did against one family. Intervals are 95%, over episodes.

  Attributes:
    episodes: How many it played.
    mean_return: Its return.
    return_ci95: The interval of that.
    random_return: What random play earns against this family.
    response_return: What the response that was trained on it earns.
    score: The return on the scale from the first of those, 0, to the second, 1.
      It is None if they lie too close together.
    score_ci95: The interval of that.
    by_opponent: The return against each of the family's players.
  """

  episodes: int
  mean_return: float
  return_ci95: intervals.Interval
  random_return: float
  response_return: float
  score: float | None
  score_ci95: intervals.Interval | None
  by_opponent: dict[str, float]


@settings.frozen
class Summary:
  """What the families that have a score add up to.

  Attributes:
    worst_family: The one with the lowest score.
    worst_score: That score.
    worst_ci95: Its interval.
    mean_score: Over those families.
    mean_ci95: The interval of that.
  """

  worst_family: str
  worst_score: float
  worst_ci95: intervals.Interval
  mean_score: float
  mean_ci95: intervals.Interval


@settings.frozen
class Card:
  """The content of `scorecard.json`.

  Attributes:
    player: The name of the player, or of several that shared the episodes.
    side: `suite`, or `twins` for its validation twins.
    suite_version: Scores compare only within a game, a side and a version.
    seed: Of the episodes.
    label: The game, and the weights that played.
    families: By name.
    summary: None if no family has a score.
  """

  player: str
  side: str
  suite_version: int
  seed: int
  label: labels.Label
  families: dict[str, Family]
  summary: Summary | None

  def heading(self) -> str:
    return f"{self.label.game} {self.side} v{self.suite_version}"

  def table(self) -> columns.Table:
    """Returns a row of plain values for each family."""
    header = ["family", "episodes", "return", "return_low", "return_high"]
    header += ["random", "response", "score", "score_low", "score_high"]
    rows = [
      [name, x.episodes, x.mean_return, *x.return_ci95, x.random_return]
      + [x.response_return, x.score, *(x.score_ci95 or (None, None))]
      for name, x in self.families.items()
    ]
    return columns.Table(header, rows)


def summarise(families: dict[str, Family]) -> Summary | None:
  scored = {
    name: (each.score, *each.score_ci95)
    for name, each in families.items()
    if each.score is not None and each.score_ci95
  }
  if not scored:
    return None
  scores, lows, highs = zip(*scored.values(), strict=True)
  mean = sum(scores) / len(scores)
  # Each family has its own episodes, so their errors are independent.
  reach = math.dist(lows, highs) / 2 / len(scores)
  worst = min(scored, key=scored.__getitem__)
  return Summary(
    worst_family=worst,
    worst_score=scored[worst][0],
    worst_ci95=scored[worst][1:],
    mean_score=mean,
    mean_ci95=(mean - reach, mean + reach),
  )


def to_text(card: Card) -> str:
  """Returns the file. A subclass's own fields stay out of it."""
  own = {name: getattr(card, name) for name in Card.__dataclass_fields__}
  return versioned.text(_VERSION, Card(**own))


def read(path: pathlib.Path) -> Card:
  return versioned.read(path, _VERSION, Card, "is damaged, or is no scorecard.")
