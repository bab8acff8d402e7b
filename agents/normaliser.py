"""Scales that make learning the same whatever the units of the rewards."""

import math

import numpy as np

from opre.losses import terms

_DECAY = 0.995
# The root mean square that advantages are brought to. It is about what payoffs
# of 100 give at a reward scale of 0.05, so one set of weights suits both ways.
ADVANTAGE = 0.1
# Smaller advantages, in units of a typical return, are not scaled up further:
# without rewards they are only the critic's noise.
_QUIET = 0.02
_REWARDS, _RETURNS, _ADVANTAGES = range(3)


class Normaliser:
  """Follows the sizes of a learner's rewards, returns and advantages.

  Rewards are divided by the root mean square of the returns or, if that is
  larger, of the rewards that are not 0. The critic's targets are then about 1,
  whether rewards are dense or rare.

  Attributes:
    sums: [3, 2], a decaying sum of squares and its weight for each size.
    horizon: The most rewards that a return can add up. Returns are estimated by
      the critic, in the units that they set. Where rewards are dense and all of
      one sign, the two would otherwise drive each other up without end.
  """

  def __init__(self, discount: float = 1.0) -> None:
    self.sums = np.zeros((3, 2))
    self.horizon = 1 / (1 - discount) if discount < 1 else math.inf

  def scales(self) -> terms.Scales:
    """Returns the scales. No advantage counts before a reward has been seen."""
    unit = max(self._size(_REWARDS), self._size(_RETURNS))
    if not self._size(_RETURNS):
      return terms.Scales(1 / unit if unit else 1.0, 0.0)
    size = max(self._size(_ADVANTAGES), _QUIET)
    return terms.Scales(1 / unit, ADVANTAGE / size)

  def observe_rewards(self, rewards: np.ndarray) -> None:
    """Takes a batch's rewards, before it is learned from."""
    if count := np.count_nonzero(rewards):
      self._add(_REWARDS, np.square(rewards, dtype=float).sum(), count)

  def observe_targets(
    self, square_return: float, square_advantage: float, scales: terms.Scales
  ) -> None:
    """Takes the mean squares of V-trace's targets, as `scales` made them."""
    if size := self._size(_REWARDS):
      most = (self.horizon * size) ** 2
      self._add(_RETURNS, min(square_return / scales.reward**2, most))
    if scales.advantage:
      self._add(_ADVANTAGES, square_advantage / scales.advantage**2)

  def _add(self, row: int, squares: float, weight: float = 1) -> None:
    self.sums[row] = _DECAY * self.sums[row] + (squares, weight)

  def _size(self, row: int) -> float:
    squares, weight = self.sums[row]
    return math.sqrt(squares / weight) if weight else 0.0
