"""Keeps each player's step type, for games that report who is to act."""

import numpy as np

from opre.core import errors
from opre.core import game


class Turns:
  """Who is in each of G games, and who is to act.

  Attributes:
    step_type: int8 [G, P], as last reported.
    playing: bool [G, P], true from a restart until the player's LAST.
  """

  def __init__(self, shape: tuple[int, int]):
    self.step_type = np.full(shape, game.IDLE, np.int8)
    self.playing = np.zeros(shape, bool)
    self._has_acted = np.zeros(shape, bool)

  def acting(
    self,
    actions: np.ndarray,
    restart: np.ndarray,
    paused: np.ndarray | None,
    mask: np.ndarray | None,
  ) -> np.ndarray:
    """Returns bool [G, P]: whose actions count. `mask` must allow them."""
    ignored = restart if paused is None else restart | paused
    acting = (self.step_type <= game.MID) & ~ignored[:, None]
    if mask is not None:
      games, players = acting.nonzero()
      chosen = actions[acting]
      legal = mask[games, players, chosen]
      if not legal.all():
        raise errors.UserError(
          f"Player {players[~legal][0]} chose action {chosen[~legal][0]}, which"
          f" is illegal. Policies must follow the {game.ACTION_MASK!r} entry."
        )
    return acting

  def update(
    self,
    restart: np.ndarray,
    paused: np.ndarray | None,
    acts: np.ndarray,
    last: np.ndarray,
  ) -> np.ndarray:
    """Returns the step types after a step.

    Args:
      restart: bool [G], the games that began an episode.
      paused: bool [G], those that stood still.
      acts: bool [G, P], the players that are to act next.
      last: bool [G, P], those that have just left.
    """
    self._has_acted[restart], self.playing[restart] = False, True
    acts = acts & self.playing
    kind = np.where(self._has_acted, np.int8(game.MID), np.int8(game.FIRST))
    kind = np.where(last, np.int8(game.LAST), np.where(acts, kind, game.IDLE))
    if paused is not None:
      kind[paused] = self.step_type[paused]
    self._has_acted |= acts
    self.playing &= ~last
    self.step_type = kind
    return kind.copy()
