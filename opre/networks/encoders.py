"""Turns one array of an observation into features, by its kind."""

from collections.abc import Sequence

import sonnet as snt
import tensorflow as tf

from opre.core import architecture as architecture_lib
from opre.networks import shapes

# Keeps the scale of activations through ReLU layers.
RELU_INIT = snt.initializers.VarianceScaling(2.0)


def shares(counts: tf.Tensor) -> tf.Tensor:
  """Returns counts [..., C] as shares of their sum."""
  counts = tf.cast(counts, tf.float32)
  total = tf.reduce_sum(tf.abs(counts), -1, keepdims=True)
  return counts / tf.maximum(total, 1.0)


class Encoder(snt.Module):
  """Maps [N, *item.shape] to its features, [N, size].

  Attributes:
    item: The input.
    size: The number of features.
    is_one_hot: Whether they are only the one-hot vectors of its codes.
  """

  def __init__(
    self,
    architecture: architecture_lib.Architecture,
    item: architecture_lib.Input,
  ):
    super().__init__(name=architecture.encoder(item))
    self.item, self.size = item, shapes.features(architecture, item)
    self._has_shares = architecture.has_shares(item)
    self._images = architecture.images
    self._layers: Sequence[snt.Module] = []
    channels = architecture.sizes.conv_channels
    if item.is_grid and channels:
      width = architecture_lib.CONV_WIDTH
      self._layers = [
        snt.Conv1D(channels, width, w_init=RELU_INIT, name="conv")
      ]
    elif item.kind == "image":
      self._layers = [
        snt.Conv2D(*layer, w_init=RELU_INIT, name=f"conv_{i}")
        for i, layer in enumerate(self._images.layers)
      ]
    self.is_one_hot = item.kind == "codes" and not self._layers

  def __call__(self, array: tf.Tensor) -> tf.Tensor:
    if self.item.kind == "codes":
      x = tf.one_hot(self.codes(array), self.item.depth)
    elif self.item.kind == "image":
      scale, shift = self._images.scaling
      x = tf.cast(array, tf.float32) * scale + shift
    else:
      x = tf.cast(tf.reshape(array, [-1, self.item.size]), tf.float32)
    if self.item.kind == "counts":
      logs = tf.sign(x) * tf.math.log1p(tf.abs(x))
      x = tf.concat([logs, shares(x)], 1) if self._has_shares else logs
    for layer in self._layers:
      x = tf.nn.relu(layer(x))
    return tf.reshape(x, [-1, self.size])

  def codes(self, array: tf.Tensor) -> tf.Tensor:
    """Returns int32 [N, item.size], counted from 0."""
    flat = tf.reshape(array, [-1, self.item.size])
    return tf.cast(flat, tf.int32) - self.item.low


# For each input, its encoder and one array [N, ...] for each player.
Inputs = Sequence[tuple[Encoder, Sequence[tf.Tensor]]]


def features(inputs: Inputs) -> tf.Tensor:
  """Sums each input's features over the players, and joins the inputs."""
  sums = [tf.add_n([*map(encoder, arrays)]) for encoder, arrays in inputs]
  return tf.concat(sums, 1)
