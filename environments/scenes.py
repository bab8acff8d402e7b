"""One game's whole state at one moment, for drawing and for analysis."""

import dataclasses

import numpy as np

from opre.environments.grid import rules as rules_lib


@dataclasses.dataclass(frozen=True)
class Scene:
  """A copy of one game's state. Rows and columns count from 0 on the map.

  Attributes:
    rules: The game's rules.
    steps: The steps played in this episode.
    cells: uint8 [rows, columns] of `Cell` codes, without the players.
    sites: [sites, 2], the row and column of each resource site.
    position: [P, 2], each player's row and column.
    facing: [P]: 0 north, 1 east, 2 south, 3 west.
    inventory: [P, 3].
    frozen: [P], the steps for which each player stays frozen.
    cooldown: [P], the steps for which each player cannot tag.
    fired: bool [P], who tagged in the last step.
    engaged: bool [P], who took part in a hit in the last step.
    moved: bool [P], who lost that hit and was moved elsewhere.
    view: uint8 [P, view rows, view columns], as the players observe it.
  """

  rules: rules_lib.Rules
  steps: int
  cells: np.ndarray
  sites: np.ndarray
  position: np.ndarray
  facing: np.ndarray
  inventory: np.ndarray
  frozen: np.ndarray
  cooldown: np.ndarray
  fired: np.ndarray
  engaged: np.ndarray
  moved: np.ndarray
  view: np.ndarray

  @property
  def tagged(self) -> np.ndarray:
    """bool [rows, columns]: the last step's tags, except moved players'."""
    mask = np.zeros(self.cells.shape, bool)
    for player in np.flatnonzero(self.fired & ~self.moved).tolist():
      mask |= self.in_reach(player)
    return mask

  def in_view(self, player: int) -> np.ndarray:
    """Returns bool [rows, columns]: the cells that `player` sees."""
    return self._mask(player, self.rules.view_area(self.facing[player]))

  def in_reach(self, player: int) -> np.ndarray:
    """Returns bool [rows, columns]: the cells that its tag would cover."""
    return self._mask(player, self.rules.tag_area(self.facing[player]))

  def _mask(self, player: int, offsets: list[tuple[int, int]]) -> np.ndarray:
    cells = self.position[player] + offsets
    on_map = ((cells >= 0) & (cells < self.cells.shape)).all(axis=1)
    mask = np.zeros(self.cells.shape, bool)
    mask[tuple(cells[on_map].T)] = True
    return mask
