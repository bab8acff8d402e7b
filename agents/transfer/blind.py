"""Play that neither looks nor learns: the floor of every comparison."""

from collections.abc import Sequence

import numpy as np

from opre.agents.transfer import loop
from opre.core import seeding
from opre.core import transfer_config


class Blind:
  """Implements `loop.Agent`, by drawing actions with fixed chances."""

  def __init__(self, chances: Sequence[float]):
    self._chances = chances

  def begin(
    self, phase: transfer_config.Phase, seed: int, weights: loop.Arrays | None
  ) -> None:
    self._rng = np.random.default_rng(seeding.derive(seed, "blind"))

  def step(self, row: loop.TimeStep, learn: bool) -> np.ndarray:
    count = len(self._chances)
    return self._rng.choice(count, len(row.reward), p=self._chances)

  def weights(self) -> loop.Arrays:
    return {}

  save = weights

  def restore(self, state: loop.Arrays) -> None:
    """It has none."""

  def figures(self) -> dict[str, float]:
    return {}
