"""Calls a TensorFlow graph without `tf.function`'s checks on every call."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf
import tree


class FastFunction:
  """A `tf.function` of nests of arrays, traced once for each set of shapes.

  Matching the arguments to a trace takes `tf.function` over a millisecond,
  which is a tenth of a small network's update.
  """

  def __init__(self, function: Callable[..., Any], xla: bool = False):
    self._function, self._xla = function, xla
    self._graphs: dict[tuple[Any, ...], Any] = {}

  def __call__(self, *arguments: Any) -> Any:
    """The nests' structure must be the same in every call."""
    leaves = tree.flatten(arguments)
    tensors = [tf.convert_to_tensor(x) for x in leaves if x is not None]
    key = tuple((x.dtype, x.shape) for x in leaves if x is not None)
    if key not in self._graphs:

      def flat(*given: tf.Tensor) -> Any:
        rest = iter(given)
        filled = [x if x is None else next(rest) for x in leaves]
        return self._function(*tree.unflatten_as(arguments, filled))

      traced = tf.function(flat, autograph=False, jit_compile=self._xla)
      self._graphs[key] = traced.get_concrete_function(*tensors)
    graph = self._graphs[key]
    return graph._call_flat(tensors, graph.captured_inputs)
