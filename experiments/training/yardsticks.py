"""What shows progress in self-play on a game that has no shipped opponents.

Random play is soon beaten. So each snapshot also plays the run's own past, and
in one of OpenSpiel's small games it gets its exact NashConv.
"""

import contextlib
from typing import Any

from opre.agents import players
from opre.agents import shipped
from opre.core import config
from opre.core import errors
from opre.core import game as game_lib
from opre.core import policy
from opre.core import seeding
from opre.experiments.evaluation import exact
from opre.experiments.evaluation import scoring
from opre.runs import folder as folder_lib

_MAX_HISTORIES = 50_000  # Scoring a snapshot then takes about a second.


class Yardsticks:
  """Gives the further entries of a line of `evaluation.jsonl`."""

  def __init__(self, run: config.Run, game: game_lib.Game):
    self._run, self._game, spec = run, game, game.spec
    self._applies = (
      run.opponents == "self"
      and spec.num_players > 1
      and not shipped.sets(spec.name)
    )
    self._judge = None
    if self._applies and not run.evaluation.hold_option:
      with contextlib.suppress(errors.UserError):  # Most games have no such.
        self._judge = exact.Judge(spec, _MAX_HISTORIES)

  def measure(
    self, player: policy.Player, member: folder_lib.Member, seed: int
  ) -> dict[str, Any]:
    """Returns `nash_conv` and `past` for a snapshot, where they exist."""
    found: dict[str, Any] = {}
    if self._judge:
      found["nash_conv"] = self._judge.nash_conv(player)
    steps = player.info["steps"]
    earlier = [n for n in member.snapshot_steps() if n < steps]
    if self._applies and earlier:
      then = min(earlier, key=lambda n: abs(2 * n - steps))
      past = players.from_snapshot(
        "past", member.snapshot(then), self._game.spec, agent=self._run.agent
      )
      episodes, seed = (
        self._run.evaluation.episodes,
        seeding.derive(seed, "past"),
      )
      score = scoring.score(self._game, [player], [past], episodes, seed)
      found["past"] = {"steps": then} | {
        key: score[key] for key in ("episodes", "mean_return", "return_ci95")
      }
    return found
