"""Who meets whom in training (Algorithm 1, line 6)."""

from collections.abc import Sequence
import math

import numpy as np

from opre.core import game
from opre.core import jit
from opre.play import seating as seating_lib

_MEMBERS = 0  # The pool that all members' seats wait in.


class Matchmaker:
  """Seats a population, and frozen players opposite it.

  All members wait in one pool, so each game draws its members at random and a
  member may meet itself. Each frozen player has a pool of its own.

  Attributes:
    weights: How often each frozen player is drawn. It may be changed, within
      the proportions that its seats allow; all zeros means self-play.
    frozen_seats: The number of seats that each frozen player needs.
    seating: What the play loop takes.
  """

  def __init__(
    self,
    spec: game.GameSpec,
    member_seats: int,
    weights: Sequence[float],
    frozen_share: float,
    rng: np.random.Generator,
    one_opponent: bool = False,
  ):
    """Sizes the games and pools so that members' seats seldom wait.

    Args:
      spec: The game.
      member_seats: The seats of all members together.
      weights: One for each frozen player, if there are any.
      frozen_share: The chance that an opposing seat goes to a frozen player.
      rng: Draws lineups and seats.
      one_opponent: Whether a game's frozen seats all go to the same player.
    """
    self.weights = np.array(weights, float)
    self._share = frozen_share
    self._rng = rng
    self._one_opponent = one_opponent
    self._num_players = spec.num_players
    opposing = (spec.num_players - 1) * (frozen_share if len(weights) else 0)
    num_games = math.ceil(1.1 * member_seats / (spec.num_players - opposing))
    means = num_games * opposing * self.weights / (self.weights.sum() or 1)
    self.frozen_seats = [
      math.ceil(1.5 * mean) + 2 * spec.num_players for mean in means
    ]
    spare = member_seats - spec.num_players
    reserve = min(max(2 * spec.num_players, member_seats // 50), spare // 8)
    self.seating = seating_lib.Seating(
      (num_games, spec.num_players),
      [member_seats, *self.frozen_seats],
      self._draw,
      rng,
      reserve=[reserve] + [0] * len(weights),
      spread=spec.max_steps or 0,
    )

  def is_seated(self, frozen: int) -> bool:
    """Whether a game, under way or waiting, includes this frozen player."""
    return bool((self.seating.lineup == 1 + frozen).any())

  def _draw(self, count: int) -> np.ndarray:
    uniforms = self._rng.random((count, 3, self._num_players))
    return _lineups(uniforms, self.weights, self._share, self._one_opponent)


@jit.cached
def _lineups(
  uniforms: np.ndarray, weights: np.ndarray, share: float, one_opponent: bool
) -> np.ndarray:
  """Gives one seat to a member, and each of the others by `share`."""
  count, _, players = uniforms.shape
  lineups, total = np.full((count, players), _MEMBERS), weights.sum()
  for n in range(count):
    own = int(uniforms[n, 0, 0] * players)
    for p in range(players):
      if p != own and uniforms[n, 1, p] < share:
        left = total * uniforms[n, 2, 0 if one_opponent else p]
        for frozen, weight in enumerate(weights):
          if weight > 0 and left >= 0:
            lineups[n, p] = 1 + frozen
          left -= weight
  return lineups
