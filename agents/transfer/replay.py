"""Prioritised replay (Schaul et al., 2016), in the agent's own memory.

A Reverb table would cost as much time as the updates, and takes no seed.
"""

from typing import NamedTuple

import numpy as np

from opre.agents.transfer import transitions as transitions_lib
from opre.core import transfer_config


class Sample(NamedTuple):
  """Transitions, their places, and importance weights whose largest is 1."""

  transitions: transitions_lib.Transitions
  places: np.ndarray
  weights: np.ndarray


class Replay:
  """Keeps the latest transitions."""

  def __init__(self, settings: transfer_config.Rainbow, shape: tuple[int, ...]):
    """Makes room for observations of this shape."""
    self._settings, size = settings, settings.buffer
    before, after = np.empty((2, size, *shape), np.uint8)
    reward, discount = np.empty((2, size), np.float32)
    self._kept = transitions_lib.Transitions(
      before, np.empty(size, np.int32), reward, discount, after
    )
    self._odds = np.empty(size)  # Priorities, to the power of alpha.
    self.clear()

  def clear(self) -> None:
    self._added, self._highest = 0, 1.0

  def add(self, transitions: transitions_lib.Transitions) -> None:
    """New ones get the highest priority so far."""
    count = len(transitions.action)
    places = (self._added + np.arange(count)) % len(self._odds)
    for kept, new in zip(self._kept, transitions, strict=True):
      kept[places] = new
    self._odds[places] = self._highest
    self._added += count

  def sample(self, count: int, rng: np.random.Generator) -> Sample:
    ends = self._odds[: self._added].cumsum()
    places = ends.searchsorted(rng.random(count) * ends[-1])
    weights = self._odds[places] ** -self._settings.beta
    return Sample(
      transitions_lib.Transitions._make(kept[places] for kept in self._kept),
      places,
      (weights / weights.max()).astype(np.float32),
    )

  def prioritise(self, places: np.ndarray, priorities: np.ndarray) -> None:
    self._odds[places] = odds = priorities**self._settings.alpha
    self._highest = max(self._highest, float(odds.max()))
