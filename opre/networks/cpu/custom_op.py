"""Puts numba code with a gradient of its own into TensorFlow's graph."""

from collections.abc import Callable, Sequence
import functools
from typing import Any, Protocol

import numpy as np
import tensorflow as tf


class Kernel(Protocol):
  """Two functions, of C-contiguous arrays.

  Attributes:
    forward: Maps the arguments to float32 arrays: the result, and then whatever
      `backward` needs.
    backward: Maps the result's gradient, the arguments and those saved arrays
      to a gradient for each float argument. Those come before the others.
  """

  @property
  def forward(self) -> Callable[..., tuple[np.ndarray, ...]]: ...

  @property
  def backward(self) -> Callable[..., tuple[np.ndarray, ...]]: ...


def call(
  kernel: Kernel, arguments: Sequence[Any], shape: Sequence[int], saved: int = 0
) -> list[tf.Tensor]:
  """Returns the result, of this shape, and the saved arrays.

  No gradient flows back from the saved arrays.
  """
  tensors = [tf.convert_to_tensor(argument) for argument in arguments]
  floats = [x for x in tensors if x.dtype.is_floating]
  others = tensors[len(floats) :]

  @tf.custom_gradient
  def apply(*floats: tf.Tensor) -> tuple[list[tf.Tensor], Callable[..., Any]]:
    result, *kept = _run(kernel.forward, [*floats, *others], 1 + saved)

    def gradient(d_result: tf.Tensor, *_: tf.Tensor) -> list[tf.Tensor]:
      given = [d_result, *floats, *others, *kept]
      found = _run(kernel.backward, given, len(floats))
      return list(map(tf.ensure_shape, found, [x.shape for x in floats]))

    return [tf.ensure_shape(result, shape), *kept], gradient

  return apply(*floats)


def _run(
  function: Callable[..., Any], arguments: Sequence[tf.Tensor], count: int
) -> list[tf.Tensor]:
  plain = functools.partial(_plain, function)
  found = tf.numpy_function(plain, arguments, [tf.float32] * count, False)
  return tf.nest.flatten(found)


def _plain(function: Callable[..., Any], *arrays: np.ndarray) -> Any:
  """Gives each argument one numba type, so that a loop is compiled once."""
  return function(*(np.require(a, requirements=["C", "W"]) for a in arrays))
