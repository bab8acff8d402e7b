"""`anchors.json`: the returns that are 0 and 1 on each family's scale."""

from collections.abc import Callable, Sequence
import pathlib

from opre import environments
from opre.agents import players as players_lib
from opre.agents import shipped
from opre.analysis import intervals
from opre.core import errors
from opre.core import game as game_lib
from opre.core import policy
from opre.core import seeding
from opre.core import settings
from opre.experiments.evaluation import scoring
from opre.experiments.suite import families
from opre.runs import versioned

NAME = "anchors.json"
# With less to win than this, a score would be mostly noise.
LEAST_GAP = 10.0

_VERSION = 1


@settings.frozen
class Anchor:
  """One family's scale.

  Attributes:
    fingerprints: Of the family's players, in the order of their names.
    episodes: Behind each of the two returns.
    random_return: What `random` earns against the family.
    random_ci95: Its interval.
    response_fingerprint: Of the player that was trained against the family.
    response_return: What it earns there.
    response_ci95: Its interval.
  """

  fingerprints: list[str]
  episodes: int
  random_return: float
  random_ci95: intervals.Interval
  response_fingerprint: str
  response_return: float
  response_ci95: intervals.Interval

  @property
  def gap(self) -> float | None:
    """What there is to win, or None if that is too little for a score."""
    gap = self.response_return - self.random_return
    return gap if gap >= LEAST_GAP else None


@settings.frozen
class Anchors:
  """The scales of one side of a game's suite, by family."""

  suite_version: int
  families: dict[str, Anchor]


def fingerprints(players: Sequence[policy.Player]) -> list[str]:
  return [each.info["fingerprint"] for each in players]


def measure(
  game: game_lib.Game,
  side: families.Side,
  version: int,
  episodes: int,
  located: Callable[[str], str] = str,
) -> Anchors:
  """Plays episodes that have chosen nothing. `located` finds players' files."""
  found = {}
  for name in families.FAMILIES:
    family = sorted(
      players_lib.load(located(side.family(name)), game.spec),
      key=lambda player: player.name,
    )
    pair = players_lib.load(["random", located(side.response(name))], game.spec)
    seed = seeding.derive(version, "anchor", side.family(name))
    low, high = (scoring.score(game, [p], family, episodes, seed) for p in pair)
    found[name] = Anchor(
      fingerprints=fingerprints(family),
      episodes=low["episodes"],
      random_return=low["mean_return"],
      random_ci95=low["return_ci95"],
      response_fingerprint=pair[1].info["fingerprint"],
      response_return=high["mean_return"],
      response_ci95=high["return_ci95"],
    )
  return Anchors(suite_version=version, families=found)


def save(folder: pathlib.Path, side: families.Side, anchors: Anchors) -> None:
  versioned.write(folder / side / NAME, _VERSION, anchors)


def read(path: pathlib.Path) -> Anchors:
  return versioned.read(
    path, _VERSION, Anchors, "is damaged. Install it again."
  )


def shipped_with(spec: game_lib.GameSpec, side: families.Side) -> Anchors:
  """Returns the package's anchors for a game, or says why it has none."""
  paths = {
    name: folder / side / NAME
    for name in environments.NAMES
    if (folder := shipped.folder(name)) and (folder / side / NAME).exists()
  }
  instead = "`opre evaluate` scores a player against any opponents."
  if spec.name not in paths:
    raise errors.UserError(
      f"No suite is shipped for {spec.name}, only for {' and '.join(paths)}. "
      f"{instead}"
    )
  if spec.rules != spec.stock_rules:
    raise errors.UserError(
      f"The suite's scales hold only under the stock rules. {instead}"
    )
  return read(paths[spec.name])
