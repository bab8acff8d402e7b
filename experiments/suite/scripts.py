"""Pseudo-rewards that teach a player a part, in any of the grid games."""

import dataclasses
from typing import Annotated

import numpy as np
import pydantic

from opre.core import errors
from opre.core import game as game_lib
from opre.core import settings
from opre.environments.grid import rules

_Count = Annotated[int, pydantic.Field(ge=1, le=1000)]


@settings.frozen
class Script:
  """What a player should collect, in order, and all that it is paid.

  The game's own rewards are taken back. A confrontation resets the inventory,
  and so starts the plan again.

  Attributes:
    plan: Each stage's resource, of `rules.RESOURCES`, and how many of it.
    planned: For a pick-up that the present stage asks for.
    unplanned: For one that no later stage asks for either.
    ready_hit: For a confrontation that comes after the whole plan.
    early_hit: For one that comes before that.
    tag: For each tag, whether it hits or not.
    cover: For each step after the whole plan, times the square of the number of
      walls that the player sees next to it. A corner pays four times a side.
  """

  plan: Annotated[tuple[tuple[str, _Count], ...], pydantic.Field(min_length=1)]
  planned: float = 10.0
  unplanned: float = -5.0
  ready_hit: float = 0.0
  early_hit: float = 0.0
  tag: float = 0.0
  cover: float = 0.0

  def wrap(self, game: game_lib.Game) -> game_lib.Game:
    """Returns `game` with this pay as its `game.PSEUDO_REWARD` statistic."""
    spec = game.spec
    if spec.statistics != rules.STATISTICS:
      raise errors.UserError(f"{spec.name} has no resources for a script.")
    statistics = (*spec.statistics, game_lib.PSEUDO_REWARD)
    return _Game(dataclasses.replace(spec, statistics=statistics), game, self)


@dataclasses.dataclass(frozen=True)
class _Game:
  spec: game_lib.GameSpec
  plain: game_lib.Game
  script: Script

  def batch(self, num_games: int, seed: int) -> game_lib.GameBatch:
    return _Games(self.spec, self.plain.batch(num_games, seed), self.script)


class _Games:
  """Follows every seat through the plan. Only learners read their pay."""

  def __init__(
    self, spec: game_lib.GameSpec, games: game_lib.GameBatch, script: Script
  ):
    self.spec, self.num_games = spec, games.num_games
    self._games, self._script = games, script
    kinds = [rules.RESOURCES.index(name) for name, _ in script.plan]
    order = np.repeat(kinds, [count for _, count in script.plan])
    # By the pick-ups done and the resource: whether it is next, and its pay.
    shape = len(order) + 1, len(rules.RESOURCES)
    self._is_next = np.zeros(shape, bool)
    self._pay = np.full(shape, script.unplanned)
    for done, kind in enumerate(order):
      self._is_next[done, kind] = True
      self._pay[done, order[done:]] = 0
    self._pay[self._is_next] = script.planned
    rows, columns = np.indices(spec.observation["view"].shape)
    ahead, left = spec.rules["view_ahead"], spec.rules["view_left"]
    self._is_near = abs(rows - ahead) + abs(columns - left) == 1
    seats = self.num_games, spec.num_players
    self._done, self._paid = np.zeros(seats, int), np.zeros(seats)
    self._before = np.zeros((*seats, len(rules.STATISTICS)), np.float32)

  def advance(
    self, actions: np.ndarray, restart: np.ndarray
  ) -> game_lib.BatchedTimeStep:
    frame, script = self._games.advance(actions, restart), self._script
    self._before[restart] = self._done[restart] = self._paid[restart] = 0
    grown, self._before = frame.statistics - self._before, frame.statistics
    taken = grown[..., : len(rules.RESOURCES)]
    hit = grown[..., rules.STATISTICS.index("confrontations")]
    tags = grown[..., rules.STATISTICS.index("tags")]
    walls = frame.observation["view"][..., self._is_near] == rules.Cell.WALL
    self._paid += np.einsum("gpk,gpk->gp", taken, self._pay[self._done])
    self._done += ((taken > 0) & self._is_next[self._done]).any(axis=2)
    is_ready = self._done == len(self._pay) - 1
    further = script.ready_hit * hit + script.cover * walls.sum(axis=2) ** 2
    self._paid += np.where(is_ready, further, script.early_hit * hit)
    self._paid += script.tag * tags - frame.reward
    self._done[hit > 0] = 0
    paid = self._paid[..., None].astype(np.float32)
    return frame._replace(statistics=np.dstack([frame.statistics, paid]))
