"""Turns rows of G games into transitions of up to n steps."""

import collections
from typing import NamedTuple

import numpy as np

from opre.agents.transfer import loop
from opre.core import game


class Transitions(NamedTuple):
  """Each has a leading axis N. `reward` and `discount` span all the steps."""

  pixels: np.ndarray
  action: np.ndarray
  reward: np.ndarray
  discount: np.ndarray
  next_pixels: np.ndarray


class Window:
  """Keeps the last n + 1 rows. No transition reaches past an episode's end."""

  def __init__(self, n_step: int, discount: float):
    self._discount = discount
    self._rows: collections.deque[tuple[loop.TimeStep, np.ndarray]] = (
      collections.deque(maxlen=n_step + 1)
    )

  def add(self, row: loop.TimeStep, action: np.ndarray) -> Transitions | None:
    """Returns the transitions that start on the oldest row, once it is full."""
    self._rows.append((row, action))
    if len(self._rows) != self._rows.maxlen:
      return None
    (first, action), *rest = self._rows
    acted = first.step_type <= game.MID
    running, end = acted.copy(), np.zeros(len(acted), int)
    reward, discount = np.zeros(len(acted)), np.ones(len(acted))
    for index, (later, _) in enumerate(rest):
      reward += running * discount * later.reward
      discount[running] *= self._discount * later.discount[running]
      end[running] = index
      running &= later.step_type == game.MID
    games = np.flatnonzero(acted)
    if not len(games):
      return None
    return Transitions(
      first.pixels[games],
      action[games],
      reward[games].astype(np.float32),
      discount[games].astype(np.float32),
      np.array([rest[end[g]][0].pixels[g] for g in games]),
    )
