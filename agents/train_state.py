"""A network's variables with their optimiser, for every agent."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import sonnet as snt
import tensorflow as tf

Variables = Mapping[str, tf.Variable]
Make = Callable[[tf.Variable], snt.Optimizer]  # From the learning rate.


def read(variables: Variables) -> dict[str, np.ndarray]:
  return {name: variable.numpy() for name, variable in variables.items()}


class TrainState:
  """Descends along gradients that it clips by their global norm.

  Attributes:
    parameters: The variables that are trained.
    learning_rate: A variable, which starts at 0.
    optimiser: Its own variables exist from the start, so they can be restored.
  """

  def __init__(self, variables: Variables, optimiser: Make, max_norm: float):
    self.parameters = [x for x in variables.values() if x.trainable]
    self.learning_rate = tf.Variable(0.0)
    self.optimiser = optimiser(self.learning_rate)
    self.optimiser._initialize(self.parameters)
    self._max_norm = max_norm

  def descend(self, gradients: Sequence[tf.Tensor]) -> tf.Tensor:
    """Takes one step, and returns the gradients' norm before clipping."""
    clipped, norm = tf.clip_by_global_norm(gradients, self._max_norm)
    self.optimiser.apply(clipped, self.parameters)
    return norm

  def minimise(self, tape: tf.GradientTape, loss: tf.Tensor) -> tf.Tensor:
    """The same, along the gradient of a loss that `tape` recorded."""
    return self.descend(tape.gradient(loss, self.parameters))
