"""A person as a policy."""

import numpy as np

from opre.core import game
from opre.core import policy
from opre.environments.grid import rules


class Keyboard:
  """Plays `action` once, and then waits until the terminal sets another."""

  def __init__(self) -> None:
    self.action = rules.Action.WAIT

  def initial_state(self, num_seats: int) -> policy.State:
    return ()

  def step(
    self,
    observation: game.Observation,
    first: np.ndarray,
    state: policy.State,
    rng: np.random.Generator,
  ) -> tuple[np.ndarray, policy.State]:
    action, self.action = self.action, rules.Action.WAIT
    return np.full(len(first), action.value), state
