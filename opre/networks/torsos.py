"""The MLP over encoded inputs: the torso, and its twin for concealed ones."""

from collections.abc import Sequence

import sonnet as snt
import tensorflow as tf

from opre.networks import encoders
from opre.networks.cpu import custom_op
from opre.networks.cpu import embedding


class Torso(snt.Module):
  """Maps [N, features] through linear layers, each followed by a ReLU."""

  def __init__(self, sizes: Sequence[int], name: str):
    super().__init__(name=name)
    self._layers = [
      snt.Linear(size, w_init=encoders.RELU_INIT, name=f"linear_{i}")
      for i, size in enumerate(sizes)
    ]

  def __call__(self, features: tf.Tensor) -> tf.Tensor:
    return self._finish(self._layers[0](features))

  def fused(self, inputs: Sequence[Sequence[encoders.Features]]) -> tf.Tensor:
    """The same, with table look-ups in place of one-hot vectors.

    Args:
      inputs: For each input, the features that are summed. It must have been
        called plainly before.
    """
    first = self._layers[0]
    sizes = [parts[0].size for parts in inputs]
    terms = []
    for parts, w in zip(inputs, tf.split(first.w, sizes), strict=True):
      if not parts[0].depth:
        terms.append(tf.matmul(tf.add_n([x.values for x in parts]), w))
        continue
      table = tf.reshape(w, [-1, parts[0].depth, w.shape[1]])
      for codes, _ in parts:
        shape = [codes.shape[0], w.shape[1]]
        terms += custom_op.call(embedding, [table, codes], shape)
    return self._finish(tf.nn.bias_add(tf.add_n(terms), first.b))

  def _finish(self, x: tf.Tensor) -> tf.Tensor:
    for layer in self._layers[1:]:
      x = layer(tf.nn.relu(x))
    return tf.nn.relu(x)
