"""Subclasses of the plain modules that run numba kernels, for CPUs.

Each has its parent's variables, and a test holds its outputs and gradients
equal to its parent's. `accelerate` is the one place that chooses them.
"""

import math

import sonnet as snt
import tensorflow as tf

from opre.networks import core
from opre.networks import encoders
from opre.networks import options
from opre.networks import pixels
from opre.networks import torsos
from opre.networks.cpu import convolutions
from opre.networks.cpu import custom_op
from opre.networks.cpu import embedding
from opre.networks.cpu import forward
from opre.networks.cpu import lstm
from opre.networks.cpu import mlp
from opre.networks.cpu import option_heads


def is_host(device: str) -> bool:
  """Whether it is the CPU that Python runs on. A second stands for a GPU."""
  spec = tf.DeviceSpec.from_string(device)
  return spec.device_type == "CPU" and not spec.device_index


def accelerate(network: snt.Module) -> None:
  """Turns a network's modules into their subclasses here, if it is on a CPU.

  It may be anyone's network. A module of any other class stays as it is, and
  so does a subclass of ours, whose arithmetic may differ.

  Args:
    network: It has been called, so that its variables exist.
  """
  if all(is_host(variable.device) for variable in network.variables):
    for module in (network, *network.submodules):
      module.__class__ = _SUBCLASSES.get(type(module), type(module))


class _Core(core.Core):
  """Loops over time in numba. No gradient flows back from the final cell."""

  def unroll(
    self, inputs: tf.Tensor, first: tf.Tensor, state: core.State
  ) -> tuple[tf.Tensor, core.State]:
    w = tf.concat([self.input_to_hidden, self.hidden_to_hidden], 0)
    shape = [*first.shape, self._hidden_size]
    outputs, cell = custom_op.call(
      lstm, [inputs, w, self.b, *state, first], shape, shape[1:]
    )
    return outputs, (outputs[-1], cell)


class _Encoder(encoders.Encoder):
  """Convolves images in numba, and codes without making one-hot vectors."""

  def __call__(self, array: tf.Tensor) -> tf.Tensor:
    if not self._layers:
      return super().__call__(array)
    weights = [x for layer in self._layers for x in (layer.w, layer.b)]
    rows, cells = array.shape[0], self.item.size
    if self.item.kind == "image":
      kernel = forward.image_kernel(self._images)
      return custom_op.call(kernel, [*weights, array], [rows, self.size])[0]
    w, b = weights
    width, _, channels = w.shape
    padded = tf.pad(
      self.codes(array), [[0, 0], [width // 2] * 2], "CONSTANT", -1
    )
    windows = tf.stack([padded[:, i : i + cells] for i in range(width)], -1)
    arguments = [w, tf.reshape(windows, [-1, width])]
    (x,) = custom_op.call(embedding, arguments, [rows * cells, channels])
    return tf.nn.relu(tf.reshape(x, [rows, -1]) + tf.tile(b, [cells]))


class _Torso(torsos.Torso):
  """Looks up rows of its first matrix, in place of products with one-hots."""

  def read(self, inputs: encoders.Inputs) -> tf.Tensor:
    features: list[tf.Tensor] = []
    codes: list[tf.Tensor] = []
    parts, start = [], 0
    for encoder, arrays in inputs:
      rows = slice(start, start := start + encoder.size)
      if encoder.is_one_hot:
        codes += map(encoder.codes, arrays)
        parts += [rows] * len(arrays)
      else:
        parts.insert(len(features), rows)
        features.append(tf.add_n([*map(encoder, arrays)]))
    weights = [x for layer in self._layers for x in (layer.w, layer.b)]
    shape = [[*features, *codes][0].shape[0], self._layers[-1].output_size]
    arguments = [*weights, *features, *codes]
    return custom_op.call(mlp.Mlp(parts), arguments, shape)[0]


class _Options(options.Options):
  """Takes a few rows at a time through both layers of an option."""

  def __call__(self, x: tf.Tensor) -> tf.Tensor:
    k, units, num_actions = self._shape
    w = tf.transpose(tf.reshape(self.hidden_w, [-1, k, units]), [1, 0, 2])
    arguments = [x, w, tf.reshape(self.hidden_b, [k, units]), self.w, self.b]
    shape = [k, num_actions, x.shape[0]]
    return custom_op.call(option_heads, arguments, shape)[0]


class _PixelTorso(pixels.Torso):
  """Runs every layer in one kernel, except under XLA, which cannot call it."""

  def __call__(self, images: tf.Tensor) -> tf.Tensor:
    if tf.__internal__.get_enclosing_xla_context():
      return super().__call__(images)
    strides, last = [layer.stride for layer in self._layers], self._last
    grid = [-(-side // math.prod(strides)) for side in images.shape[1:3]]
    weights = [x for layer in self._layers for x in (layer.w, layer.b)]
    weights += [tf.reshape(last.w, [*grid, -1, last.output_size]), last.b]
    kernel = convolutions.Stack((*strides, 0), pixels.SCALE, pixels.SHIFT)
    shape = [images.shape[0], last.output_size]
    return custom_op.call(kernel, [*weights, images], shape)[0]


_SUBCLASSES = {
  cls.__base__: cls for cls in (_Core, _Encoder, _Torso, _Options, _PixelTorso)
}
