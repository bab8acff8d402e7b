"""A built-in game as a `game.Game`. It loads numba only to make a batch."""

import dataclasses
import typing

from dm_env import specs
import numpy as np

from opre.core import game
from opre.core import settings
from opre.environments.grid import rules as rules_lib

if typing.TYPE_CHECKING:
  from opre.environments.grid import grid_games


@dataclasses.dataclass(frozen=True)
class GridGame:
  """A built-in game, with any changes to its rules."""

  name: str
  rules: rules_lib.Rules
  renders = True  # Its batches have `render`.

  @property
  def spec(self) -> game.GameSpec:
    view = specs.BoundedArray(
      self.rules.view_shape, np.uint8, 0, max(rules_lib.Cell), "view"
    )
    inventory = specs.BoundedArray(
      (3,), np.int32, 0, np.iinfo(np.int32).max, "inventory"
    )
    return game.GameSpec(
      name=self.name,
      num_players=self.rules.num_players,
      num_actions=len(rules_lib.Action),
      observation={"view": view, "inventory": inventory},
      statistics=rules_lib.STATISTICS,
      max_steps=self.rules.max_steps,
      rules=settings.to_json(self.rules),
      rules_version=rules_lib.VERSION,
      stock_rules=settings.to_json(
        rules_lib.GAMES.get(self.name, rules_lib.Rules())
      ),
      input_rules=("view_ahead", "view_behind", "view_left", "view_right"),
    )

  def batch(self, num_games: int, seed: int) -> "grid_games.GridGames":
    from opre.environments.grid import grid_games

    return grid_games.GridGames(self.spec, self.rules, num_games, seed)
