"""Acts through Sonnet, for agents whose network has no NumPy twin."""

from typing import Any

import numpy as np
import tensorflow as tf
import tree

from opre.core import errors
from opre.core import game
from opre.networks import network as network_lib
from opre.networks.cpu import forward


class SonnetForward:
  """A `forward.Forward` over any `network.Network`."""

  takes_any_rows = False  # Each new number of rows is traced afresh.

  def __init__(self, network: network_lib.Network):
    self._network = network
    self._variables = network_lib.build(network)
    self._act = tf.function(network.act, autograph=False)
    self.num_options = network.architecture.num_policies
    self.num_codes = network.architecture.sizes.episode_codes

  def load(self, weights: forward.Weights) -> None:
    for name, variable in self._variables.items():
      if name not in weights or variable.shape != weights[name].shape:
        raise errors.UserError(
          f"its weights have no {name} of shape {variable.shape}"
        )
      variable.assign(weights[name])

  def initial_state(self, num_seats: int) -> Any:
    return tree.map_structure(np.array, self._network.initial_state(num_seats))

  def __call__(
    self,
    observation: game.Observation,
    previous_action: np.ndarray,
    first: np.ndarray,
    state: Any,
  ) -> tuple[forward.Logits, Any]:
    results = self._act(observation, previous_action, first, state)
    p, eta, state = tree.map_structure(np.array, results)
    return forward.Logits(p, eta), state
