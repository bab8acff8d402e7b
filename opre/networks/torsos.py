"""The MLP over encoded inputs: the torso, and its twin for concealed ones."""

from collections.abc import Sequence

import sonnet as snt
import tensorflow as tf

from opre.networks import encoders


class Torso(snt.Module):
  """Maps [N, features] through linear layers, each followed by a ReLU."""

  def __init__(self, sizes: Sequence[int], name: str):
    super().__init__(name=name)
    self._layers = [
      snt.Linear(size, w_init=encoders.RELU_INIT, name=f"linear_{i}")
      for i, size in enumerate(sizes)
    ]

  def __call__(self, features: tf.Tensor) -> tf.Tensor:
    for layer in self._layers:
      features = tf.nn.relu(layer(features))
    return features

  def read(self, inputs: encoders.Inputs) -> tf.Tensor:
    """The same, from inputs that are yet to be encoded."""
    return self(encoders.features(inputs))
