"""A torso's layers and their gradient, as a `custom_op.Kernel`."""

from collections.abc import Sequence
import dataclasses

import numpy as np

from opre.networks.cpu import aligned
from opre.networks.cpu import embedding
from opre.networks.cpu import kernels
from opre.networks.cpu import matmul


@dataclasses.dataclass(frozen=True)
class Mlp:
  """Its arguments are each layer's w and b, and then the inputs.

  An input is float32 features [N, F], or int32 codes [N, cells] that stand for
  their one-hot vectors. Features come first. Every layer ends in a ReLU.

  Attributes:
    parts: For each input, the rows of the first w that multiply it.
  """

  parts: Sequence[slice]

  def forward(self, *arguments: np.ndarray) -> tuple[np.ndarray, ...]:
    """Returns the last layer's output, and then every layer's."""
    w, b, *rest = arguments[: -len(self.parts)]
    inputs = arguments[-len(self.parts) :]
    outputs = [aligned.zeros(len(inputs[0]), len(b))]
    for part, x in zip(self.parts, inputs, strict=True):
      if x.dtype == np.int32:
        kernels.add_rows(outputs[0], _table(w[part], x), x)
      else:
        matmul.add(x, matmul.pack(w[part]), outputs[0])
    kernels.bias_relu(outputs[0], b)
    for w, b in zip(rest[::2], rest[1::2], strict=True):
      outputs.append(aligned.empty(len(outputs[0]), len(b)))
      matmul.affine(outputs[-2], matmul.pack(w), b, outputs[-1], matmul.RELU)
    return outputs[-1], *outputs

  def backward(
    self, d: np.ndarray, *arguments: np.ndarray
  ) -> tuple[np.ndarray, ...]:
    """Returns the gradients for each w and b, and for the features."""
    depth = (len(arguments) - len(self.parts)) // 3
    weights, outputs = arguments[: 2 * depth], arguments[-depth:]
    found, d = [aligned.like(x) for x in weights], d.copy()
    for i in reversed(range(1, depth)):
      kernels.relu_gradient(outputs[i], d)
      matmul.add_gradients(outputs[i - 1], d, found[2 * i], found[2 * i + 1])
      d = _through(d, weights[2 * i])
    kernels.relu_gradient(outputs[0], d)
    for part, x in zip(self.parts, arguments[2 * depth : -depth], strict=True):
      if x.dtype == np.int32:
        embedding.scatter(d, x, _table(found[0][part], x))
      else:
        matmul.add_gradients(x, d, found[0][part], np.zeros_like(found[1]))
        found.append(_through(d, weights[0][part]))
    found[1] = np.ones(len(d), np.float32) @ d
    return tuple(found)


def _table(w: np.ndarray, codes: np.ndarray) -> np.ndarray:
  return w.reshape(codes.shape[1], -1, w.shape[1])


def _through(d_out: np.ndarray, w: np.ndarray) -> np.ndarray:
  """Returns the gradient for x, given that of `x @ w`."""
  d_x = aligned.empty(len(d_out), len(w))
  matmul.times(d_out, matmul.pack(w.T.copy()), d_x)
  return d_x
