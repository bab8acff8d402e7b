"""Acts through Sonnet, for agents whose network has no NumPy twin."""

from typing import Any

import numpy as np
import tensorflow as tf
import tree

from opre.core import game
from opre.core import unroll as unroll_lib
from opre.networks import network as network_lib
from opre.networks import shapes
from opre.networks.cpu import forward


class SonnetForward:
  """A `forward.Forward` over any `network.Network`.

  It runs the pass that learning runs, on one row, with zeros for all that a
  player cannot know as it acts. The graph drops what only the critic needs.
  """

  def __init__(self, network: network_lib.Network):
    self._network = network
    self._variables = network_lib.build(network)
    self._act = tf.function(self._row, autograph=False)
    self.num_options = network.architecture.num_policies
    self.num_codes = network.architecture.sizes.episode_codes

  def load(self, weights: forward.Weights) -> None:
    shapes.check(weights, {k: x.shape for k, x in self._variables.items()})
    for name, variable in self._variables.items():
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

  def _row(
    self, observation: Any, action: tf.Tensor, first: tf.Tensor, state: Any
  ) -> tuple[tf.Tensor, tf.Tensor, Any]:
    (seats,) = first.shape
    row = unroll_lib.zeros(self._network.architecture, state, seats)
    row = row._replace(
      observation={name: x[None] for name, x in observation.items()},
      previous_action=action[None],
      step_type=tf.cast(tf.where(first, game.FIRST, game.MID), tf.int8)[None],
    )
    outputs = self._network(tree.map_structure(tf.convert_to_tensor, row))
    p = outputs.p if self.num_options > 1 else tf.zeros([1, 1, seats])
    eta = tf.transpose(outputs.eta[:, :, 0], [2, 0, 1])
    return tf.transpose(p[:, 0]), eta, outputs.state
