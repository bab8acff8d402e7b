"""The network's acting half in NumPy. A test holds it equal to Sonnet's."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from opre.core import architecture as architecture_lib
from opre.core import errors
from opre.core import game
from opre.networks import shapes
from opre.networks.cpu import acting
from opre.networks.cpu import aligned
from opre.networks.cpu import convolutions
from opre.networks.cpu import kernels
from opre.networks.cpu import matmul

Weights = Mapping[str, np.ndarray]


def image_kernel(images: architecture_lib.Images) -> convolutions.Stack:
  strides = [stride for *_, stride in images.layers]
  return convolutions.Stack(strides, *images.scaling)


class Logits(NamedTuple):
  """p [N, K] and eta [N, K, A], before any mask. A flat policy has K = 1."""

  p: np.ndarray
  eta: np.ndarray


class Forward(Protocol):
  """One step of a network for N seats."""

  num_options: int
  num_codes: int  # As `config.Network.episode_codes`.

  def load(self, weights: Weights) -> None:
    """Takes new weights. Raises `UserError` if they do not fit."""

  def initial_state(self, num_seats: int) -> Any: ...

  def __call__(
    self,
    observation: game.Observation,
    previous_action: np.ndarray,
    first: np.ndarray,
    state: Any,
  ) -> tuple[Logits, Any]: ...


def _take(weights: Weights, wanted: shapes.Shapes) -> Weights:
  shapes.check(weights, wanted)
  return {k: np.require(weights[k], np.float32, ["C", "W"]) for k in wanted}


def _linear(
  weights: Weights, name: str, floor: float = matmul.LINEAR
) -> matmul.Affine:
  return matmul.Affine(weights[f"{name}/w"], weights[f"{name}/b"], floor)


def _packed(matrices: Sequence[np.ndarray]) -> np.ndarray:
  blocks = [matmul.pack(np.ascontiguousarray(w)) for w in matrices]
  return np.stack(blocks, out=aligned.empty(len(blocks), *blocks[0].shape))


class _Encoder:
  """The features of one input. Mirrors `encoders.Encoder`."""

  def __init__(
    self,
    architecture: architecture_lib.Architecture,
    item: architecture_lib.Input,
    weights: Weights,
  ):
    self.item, self.size = item, shapes.features(architecture, item)
    self._has_shares = architecture.has_shares(item)
    self._images = image_kernel(architecture.images)
    self._layers = [weights[k] for k in shapes.convolutions(architecture, item)]
    self.is_one_hot = item.kind == "codes" and not self._layers

  def codes(self, array: np.ndarray) -> np.ndarray:
    codes = array.reshape(len(array), -1).astype(np.int32)
    return codes - self.item.low if self.item.low else codes

  def __call__(self, array: np.ndarray) -> np.ndarray:
    rows = len(array)
    if self.item.kind == "codes":
      w, b = self._layers
      reach = len(w) // 2
      padded = np.full((rows, self.item.size + 2 * reach), -1, np.int32)
      padded[:, reach:-reach] = self.codes(array)
      windows = [padded[:, i : i + self.item.size] for i in range(len(w))]
      x = np.zeros((rows * self.item.size, len(b)), np.float32)
      kernels.add_rows(x, w, np.stack(windows, -1).reshape(-1, len(w)))
      kernels.bias_relu(x, b)
      return x.reshape(rows, -1)
    if self.item.kind == "image":
      images = np.require(array, np.uint8, ["C", "W"])
      return self._images.forward(*self._layers, images)[0]
    x = array.astype(np.float32).reshape(rows, -1)
    if self.item.kind == "counts":
      return kernels.count_features(x, self._has_shares)
    return x


class _Torso:
  """An MLP over encoded inputs, whose one-hot parts are table look-ups."""

  def __init__(
    self,
    architecture: architecture_lib.Architecture,
    items: Sequence[architecture_lib.Input],
    weights: Weights,
    name: str,
  ):
    encoders = [_Encoder(architecture, item, weights) for item in items]
    ends = np.cumsum([encoder.size for encoder in encoders])
    w, self._b = weights[f"{name}/linear_0/w"], weights[f"{name}/linear_0/b"]
    self._parts = [
      (e, part.reshape(e.item.size, e.item.depth, -1))
      if e.is_one_hot
      else (e, matmul.pack(part))
      for e, part in zip(encoders, np.split(w, ends[:-1]), strict=True)
    ]
    depth = len(getattr(architecture.sizes, name))
    self._rest = [
      _linear(weights, f"{name}/linear_{i}", matmul.RELU)
      for i in range(1, depth)
    ]

  def __call__(
    self, *observations: game.Observation
  ) -> tuple[np.ndarray, game.Observation]:
    """Sums the features of `observations`. Also returns the last's, by name."""
    rows = len(next(iter(observations[0].values())))
    x = np.zeros((rows, len(self._b)), np.float32)
    features = {}
    for observation in observations:
      for encoder, w in self._parts:
        item = encoder.item
        array = observation[item.name]
        if array.shape != (rows, *item.shape):
          raise errors.UserError(
            f"{item.name} has shape {array.shape}, not {(rows, *item.shape)}."
          )
        if encoder.is_one_hot:
          kernels.add_rows(x, w, encoder.codes(array))
        else:
          features[item.name] = encoder(array)
          matmul.add(features[item.name], w, x)
    kernels.bias_relu(x, self._b)
    for layer in self._rest:
      x = layer(x)
    return x, features


class NumpyForward:
  """A `Forward` over the weights of a `network.Network`."""

  def __init__(self, architecture: architecture_lib.Architecture):
    self._architecture = architecture
    self._shapes = shapes.acting(architecture)
    self._shared = list(filter(architecture.has_shares, architecture.observed))
    self.num_options = architecture.num_policies
    self.num_codes = architecture.sizes.episode_codes

  def load(self, weights: Weights) -> None:
    architecture, w = self._architecture, _take(weights, self._shapes)
    self._weights = weights
    self._torso = _Torso(architecture, architecture.torso_inputs, w, "torso")
    joined = np.concatenate([w["core/w_i"], w["core/w_h"]])
    self._gates = matmul.pack(joined), w["core/b"]
    if architecture.heads.options:
      self._p = _linear(w, "p")
      self._eta = (
        _packed(np.split(w["eta/hidden/w"], self.num_options, axis=1)),
        w["eta/hidden/b"].reshape(self.num_options, -1),
        _packed(list(w["eta/w"])),
        w["eta/b"],
      )
    else:
      self._flat = _linear(w, "eta")

  def initial_state(self, num_seats: int) -> tuple[np.ndarray, np.ndarray]:
    shape = (num_seats, self._architecture.sizes.lstm)
    return np.zeros(shape, np.float32), np.zeros(shape, np.float32)

  def __call__(
    self,
    observation: game.Observation,
    previous_action: np.ndarray,
    first: np.ndarray,
    state: tuple[np.ndarray, np.ndarray],
  ) -> tuple[Logits, tuple[np.ndarray, np.ndarray]]:
    shape = len(first), self._architecture.sizes.lstm
    hidden, cell = (np.array(x, np.float32).reshape(shape) for x in state)
    rows, state = np.arange(len(first)), (hidden, cell)
    return self.advance(observation, previous_action, first, rows, state), state

  def advance(
    self,
    observation: game.Observation,
    previous_action: np.ndarray,
    first: np.ndarray,
    rows: np.ndarray,
    state: tuple[np.ndarray, np.ndarray],
  ) -> Logits:
    """The same for the seats in `rows`, whose state it changes in place.

    Every argument but `state` has a row for each of those seats alone.
    """
    inputs = {**observation, architecture_lib.PREVIOUS_ACTION: previous_action}
    x, features = self._torso(inputs)
    parts = [features[item.name][:, item.size :] for item in self._shared]
    shares = np.concatenate(parts or [x[:, :0]], axis=1)
    core = acting.remember(x, shares, *self._gates, rows, first, *state)
    if self._architecture.heads.options:
      return Logits(self._p(core), acting.options(core, *self._eta))
    p = np.zeros((len(core), 1), np.float32)
    return Logits(p, self._flat(core)[:, None])

  def q(self, concealed: game.Observation) -> np.ndarray:
    """Returns q [N, K] from arrays [N, others, ...]. It never acts."""
    architecture = self._architecture
    w = _take(self._weights, shapes.hindsight(architecture))
    mlp = _Torso(architecture, architecture.concealed, w, "hindsight")
    others = range(next(iter(concealed.values())).shape[1])
    x, _ = mlp(*({k: v[:, i] for k, v in concealed.items()} for i in others))
    return kernels.softmax(_linear(w, "q")(x))
