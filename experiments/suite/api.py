"""`opre.scorecard`: one player against every family of a game's suite."""

from collections.abc import Sequence
import math
import operator
import os
import pathlib
import typing
from typing import Any

import numpy as np
import threadpoolctl

from opre.agents import players as players_lib
from opre.analysis import intervals
from opre.analysis import scorecards
from opre.core import errors
from opre.core import game as game_lib
from opre.core import labels
from opre.core import narration
from opre.core import policy
from opre.core import seeding
from opre.core import settings
from opre.core import values
from opre.experiments.evaluation import arguments
from opre.experiments.suite import anchors as anchors_lib
from opre.experiments.suite import families as families_lib
from opre.io import progress_bar
from opre.play import episodes as episodes_lib
from opre.reports import scorecard_tables
from opre.runs import destinations
from opre.runs import files

if typing.TYPE_CHECKING:
  from opre.reports import exports

_KIND = destinations.json_kind("scorecard", "format_version", "suite_version")
# An episode of `arena` takes far longer, and most of its scales are wider.
_FIRST_EPISODES = {"rws": 1200, "arena": 300}
_REACH = 0.05  # Of a score's interval, on each side.
_MARGIN = 1.1  # On the episodes that should give that, so that one try does.


@settings.frozen
class Scorecard(scorecards.Card):
  """A `Card` that prints as a table, and shows its picture in a notebook."""

  def __str__(self) -> str:
    return scorecard_tables.text(self)

  def to_pandas(self) -> Any:
    """Returns a DataFrame with a row for each family."""
    return self.table().to_pandas()

  def to_latex(self) -> str:
    """Returns the table, for a document that uses `booktabs`."""
    return scorecard_tables.latex(self)

  def figure(self) -> "exports.Figure":
    """Returns the picture."""
    from opre.reports import scorecard_figure  # Matplotlib is slow to load.

    return scorecard_figure.draw(self)

  def _repr_html_(self) -> str:
    return self.figure()._repr_html_()


def scorecard(
  player: players_lib.Players,
  *,
  game: arguments.Game = "rws",
  twins: bool = False,
  episodes: int | None = None,
  seed: int = 0,
  output: str | os.PathLike[str] | None = None,
  verbose: bool = False,
) -> Scorecard:
  """Scores a player against each family of the shipped suite.

  Args:
    player: A name, a path, a run, or a policy or its class. Several, such as
      the members of a run, share the episodes evenly.
    game: `rws` or `arena`, under its stock rules.
    twins: Whether to play the suite's validation twins, which are for choosing
      settings and snapshots.
    episodes: For each family. By default, enough to fix its score within 0.05.
    seed: Fixes the episodes.
    output: A folder for `scorecard.json`, `.tex`, `.svg`, `.pdf` and `.csv`.
    verbose: Whether to show progress.
  """
  if episodes is not None:
    episodes = values.whole("episodes", episodes, 2)
  seed, game = operator.index(seed), arguments.game(game)
  side = families_lib.Side.TWINS if twins else families_lib.Side.SUITE
  anchors = anchors_lib.shipped_with(game.spec, side)
  scored = players_lib.load(player, game.spec)
  met = {
    name: _opponents(side.family(name), anchor, game.spec)
    for name, anchor in anchors.families.items()
  }
  if output:
    _check(output)
  families = {}
  with (
    narration.on(verbose),
    progress_bar.show("Families", len(met)) as advance,
    threadpoolctl.threadpool_limits(1),
  ):
    for name, anchor in anchors.families.items():
      own_seed = seeding.derive(seed, "scorecard", name)
      families[name] = _play(
        game, scored, met[name], anchor, episodes, own_seed
      )
      advance(1)
  card = Scorecard(
    player=", ".join(each.name for each in scored),
    side=side,
    suite_version=anchors.suite_version,
    seed=seed,
    label=labels.make(game.spec, scored, sum(met.values(), [])),
    families=families,
    summary=scorecards.summarise(families),
  )
  if output:
    _write(card, output)
  return card


def _opponents(
  name: str, anchor: anchors_lib.Anchor, spec: game_lib.GameSpec
) -> list[policy.Player]:
  found = players_lib.load(players_lib.SHIPPED + name, spec)
  if anchors_lib.fingerprints(found) != anchor.fingerprints:
    raise errors.UserError(
      f"The players of {name} are not those that its scale was measured on. "
      "Install opre again."
    )
  return found


def _play(
  game: game_lib.Game,
  players: Sequence[policy.Player],
  opponents: Sequence[policy.Player],
  anchor: anchors_lib.Anchor,
  episodes: int | None,
  seed: int,
) -> scorecards.Family:
  """Plays `episodes`, or else adds more until the score is precise."""
  gap, zero = anchor.gap, anchor.random_return
  parts: list[episodes_lib.Results] = []
  count = episodes or _FIRST_EPISODES[game.spec.name]
  while True:
    for player in players:
      share = math.ceil(count / len(players))
      own_seed = seeding.derive(seed, len(parts))
      parts += [episodes_lib.against(game, player, opponents, share, own_seed)]
    returns = np.concatenate([part.returns for part in parts])
    mean = float(returns.mean())
    low, high = intervals.student(returns) or (mean, mean)
    if episodes or not gap or (excess := (high - mean) / gap / _REACH) <= 1:
      break
    count = math.ceil(len(returns) * (_MARGIN * excess**2 - 1))
  met = np.concatenate([part.opponent for part in parts])
  return scorecards.Family(
    episodes=len(returns),
    mean_return=mean,
    return_ci95=(low, high),
    random_return=zero,
    response_return=anchor.response_return,
    score=(mean - zero) / gap if gap else None,
    score_ci95=((low - zero) / gap, (high - zero) / gap) if gap else None,
    by_opponent={
      each.name: float(returns[met == index].mean())
      for index, each in enumerate(opponents)
    },
  )


def _check(folder: str | os.PathLike[str]) -> pathlib.Path:
  """Returns the path of the JSON file, once all five files may be written."""
  beside = [f"scorecard.{suffix}" for suffix in ("tex", "svg", "pdf", "csv")]
  path = pathlib.Path(folder, "scorecard.json")
  return destinations.check(path, _KIND, beside)


def _write(card: Scorecard, folder: str | os.PathLike[str]) -> None:
  path = _check(folder)
  files.write(path, scorecards.to_text(card))  # It vouches for the others.
  files.write(path.with_suffix(".tex"), card.to_latex())
  for name, content in card.figure().files().items():
    files.write(path.with_name(name), content)
