"""Puts numba code with a gradient of its own into TensorFlow's graph."""

from collections.abc import Callable, Sequence
import itertools
from typing import Any, Protocol
import weakref

import numpy as np
import tensorflow as tf

from opre.networks.cpu import aligned

# What each pass has kept for its gradient. TensorFlow would copy these arrays
# on the way back in, so its graph carries only a number that names them.
_KEPT: dict[int, tuple[np.ndarray, ...]] = {}
_NUMBERS = itertools.count()


class Kernel(Protocol):
  """Two functions, of C-contiguous arrays.

  Attributes:
    forward: Maps the arguments to float32 arrays: the results, and then
      whatever `backward` needs.
    backward: Maps the first result's gradient, the arguments and the rest of
      those arrays to a gradient for each float argument. Those come first.
  """

  @property
  def forward(self) -> Callable[..., tuple[np.ndarray, ...]]: ...

  @property
  def backward(self) -> Callable[..., tuple[np.ndarray, ...]]: ...


def call(
  kernel: Kernel, arguments: Sequence[Any], *shapes: Sequence[int]
) -> list[tf.Tensor]:
  """Returns results of these shapes. A gradient flows back from the first."""
  tensors = [tf.convert_to_tensor(argument) for argument in arguments]
  floats = [x for x in tensors if x.dtype.is_floating]
  others = tensors[len(floats) :]
  is_eager, held = tf.executing_eagerly(), []

  def forward(*arrays: np.ndarray) -> list[np.ndarray]:
    arrays = tuple(map(_plain, arrays))
    found = kernel.forward(*arrays)
    ticket = _keep(*arrays, *found[1:])
    if is_eager:  # Outside a graph, TensorFlow holds only a copy of the ticket.
      held.append(ticket)
    return [*found[: len(shapes)], ticket]

  def backward(d_result: np.ndarray, ticket: np.ndarray) -> Any:
    return kernel.backward(_plain(d_result), *_KEPT[int(ticket[0])])

  @tf.custom_gradient
  def apply(*floats: tf.Tensor) -> tuple[list[tf.Tensor], Callable[..., Any]]:
    kinds = [tf.float32] * len(shapes) + [tf.int64]
    *results, ticket = tf.numpy_function(
      forward, [*floats, *others], kinds, stateful=False
    )

    def gradient(d_result: tf.Tensor, *_: tf.Tensor) -> list[tf.Tensor]:
      found = tf.numpy_function(
        backward,
        [d_result, held[0] if held else ticket],
        [tf.float32] * len(floats),
        stateful=False,
      )
      sizes = [x.shape for x in floats]
      return list(map(tf.ensure_shape, tf.nest.flatten(found), sizes))

    return list(map(tf.ensure_shape, results, shapes)), gradient

  return apply(*floats)


def _keep(*arrays: np.ndarray) -> np.ndarray:
  """Keeps arrays for as long as TensorFlow holds the ticket that it returns."""
  ticket = aligned.empty(2).view(np.int64)
  ticket[0] = number = next(_NUMBERS)
  _KEPT[number] = arrays
  weakref.finalize(ticket.base, _KEPT.pop, number)
  return ticket


def _plain(array: np.ndarray) -> np.ndarray:
  """Gives each argument one numba type, so that a loop is compiled once."""
  flags = array.flags
  return array if flags.c_contiguous and flags.writeable else array.copy()
