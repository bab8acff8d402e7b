"""Turns one array of an observation into features, by its kind."""

from collections.abc import Sequence
import math
from typing import NamedTuple

import sonnet as snt
import tensorflow as tf

from opre.core import architecture as architecture_lib
from opre.networks.cpu import custom_op
from opre.networks.cpu import embedding
from opre.networks.cpu import forward

# Keeps the scale of activations through ReLU layers.
RELU_INIT = snt.initializers.VarianceScaling(2.0)


def shares(counts: tf.Tensor) -> tf.Tensor:
  """Returns counts [..., C] as shares of their sum."""
  counts = tf.cast(counts, tf.float32)
  total = tf.reduce_sum(tf.abs(counts), -1, keepdims=True)
  return counts / tf.maximum(total, 1.0)


class Features(NamedTuple):
  """Floats [N, size], or int32 codes that stand for one-hots of this depth."""

  values: tf.Tensor
  depth: int = 0

  @property
  def size(self) -> int:
    return self.values.shape[1] * (self.depth or 1)

  def dense(self) -> tf.Tensor:
    """Returns [N, size]."""
    if not self.depth:
      return self.values
    return tf.reshape(tf.one_hot(self.values, self.depth), [-1, self.size])


class Encoder(snt.Module):
  """Maps [N, *item.shape] to its features."""

  def __init__(
    self,
    architecture: architecture_lib.Architecture,
    item: architecture_lib.Input,
  ):
    super().__init__(name=architecture.encoder(item))
    self._item = item
    self._has_shares = architecture.has_shares(item)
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
        for i, layer in enumerate(architecture_lib.IMAGE_LAYERS)
      ]

  def __call__(self, array: tf.Tensor, fused: bool = False) -> Features:
    item = self._item
    flat = tf.reshape(array, [-1, item.size])
    if item.kind == "codes":
      codes = tf.cast(flat, tf.int32) - item.low
      if not self._layers:
        return Features(codes, item.depth)
      if fused:
        return Features(self._look_up_convolution(codes))
      x = tf.one_hot(codes, item.depth)
    elif item.kind == "image":
      if fused:
        return Features(self._fused_images(array))
      x = tf.cast(array, tf.float32) / 255
    else:
      x = tf.cast(flat, tf.float32)
    if item.kind == "counts":
      logs = tf.sign(x) * tf.math.log1p(tf.abs(x))
      x = tf.concat([logs, shares(x)], 1) if self._has_shares else logs
    for layer in self._layers:
      x = tf.nn.relu(layer(x))
    return Features(tf.reshape(x, [-1, x.shape[1:].num_elements()]))

  def _fused_images(self, images: tf.Tensor) -> tf.Tensor:
    weights = [x for layer in self._layers for x in (layer.w, layer.b)]
    reduction = math.prod(forward.IMAGES.strides)
    cells = math.prod(-(-size // reduction) for size in images.shape[1:3])
    shape = [images.shape[0], cells * weights[-1].shape[0]]
    saved = len(self._layers)
    return custom_op.call(forward.IMAGES, [*weights, images], shape, saved)[0]

  def _look_up_convolution(self, codes: tf.Tensor) -> tf.Tensor:
    """The 1D convolution and its ReLU, without making one-hot vectors."""
    (layer,), (rows, size) = self._layers, codes.shape
    width, _, channels = layer.w.shape
    padded = tf.pad(codes, [[0, 0], [width // 2] * 2], constant_values=-1)
    windows = tf.stack([padded[:, i : i + size] for i in range(width)], -1)
    arguments = [layer.w, tf.reshape(windows, [-1, width])]
    (x,) = custom_op.call(embedding, arguments, [rows * size, channels])
    return tf.nn.relu(tf.reshape(x, [rows, -1]) + tf.tile(layer.b, [size]))
