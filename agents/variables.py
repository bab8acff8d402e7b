"""Keeps an acting network in step with its learner."""

import acme
from acme.tf import variable_utils
import numpy as np

from opre.agents import players
from opre.agents import table
from opre.core import architecture as architecture_lib


class _Slot:
  """Stands in for a `tf.Variable`, so that an actor runs no TensorFlow op."""

  def __init__(self, value: np.ndarray):
    self.assign(value)

  def assign(self, value: np.ndarray) -> None:
    self.value = np.array(value)


class PolicyClient:
  """A copy of a learner's network, fetched by Acme's variable client.

  Attributes:
    forward: The network.
  """

  def __init__(
    self,
    source: acme.VariableSource,
    agent: table.Agent,
    architecture: architecture_lib.Architecture,
    network: str = "network",
  ):
    """Follows the source's variables of the name `network`."""
    self._network = network
    names = [network, "counts"]
    self._slots = {
      group: {name: _Slot(value) for name, value in values.items()}
      for group, values in zip(names, source.get_variables(names), strict=True)
    }
    self._client = variable_utils.VariableClient(source, self._slots)
    self.forward = players.make_forward(agent, architecture, self._weights())

  def count(self, name: str) -> int:
    """Returns the `steps`, `updates` or `stage` behind the present weights."""
    return int(self._slots["counts"][name].value)

  def update(self) -> None:
    before = self._weights()
    self._client.update_and_wait()
    # A restore changes the weights, whatever it does to the counts.
    after = self._weights()
    if not all(np.array_equal(before[name], after[name]) for name in after):
      self.forward.load(after)

  def _weights(self) -> dict[str, np.ndarray]:
    slots = self._slots[self._network]
    return {name: slot.value for name, slot in slots.items()}
