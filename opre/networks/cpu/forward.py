"""The network's acting half in NumPy. A test holds it equal to Sonnet's."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from opre.core import architecture as architecture_lib
from opre.core import errors
from opre.core import game
from opre.networks.cpu import convolutions
from opre.networks.cpu import kernels
from opre.networks.cpu import matmul

Weights = Mapping[str, np.ndarray]

IMAGES = convolutions.Stack(
  [stride for *_, stride in architecture_lib.IMAGE_LAYERS], scale=1 / 255
)


class Logits(NamedTuple):
  """p [N, K] and eta [N, K, A], before any mask. A flat policy has K = 1."""

  p: np.ndarray
  eta: np.ndarray


class Forward(Protocol):
  """One step of a network for N seats."""

  num_options: int
  num_codes: int  # As `config.Network.episode_codes`.
  takes_any_rows: bool  # As in `loop.PolicySeats`.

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


def _take(weights: Weights, name: str, *shape: int) -> np.ndarray:
  if name not in weights or weights[name].shape != shape:
    raise errors.UserError(f"its weights have no {name} of shape {shape}")
  return np.require(weights[name], np.float32, ["C", "W"])


def _linear(
  weights: Weights, name: str, inputs: int, outputs: int
) -> matmul.Affine:
  w = _take(weights, f"{name}/w", inputs, outputs)
  return matmul.Affine(w, _take(weights, f"{name}/b", outputs))


class _Encoder:
  """The features of one input. Mirrors `encoders.Encoder`."""

  def __init__(
    self,
    architecture: architecture_lib.Architecture,
    item: architecture_lib.Input,
    weights: Weights,
    name: str,
  ):
    self.item = item
    self._has_shares = architecture.has_shares(item)
    self._layers = []
    self.size = item.size * (item.depth or (2 if self._has_shares else 1))
    channels = architecture.sizes.conv_channels
    if item.is_grid and channels:
      shape = (architecture_lib.CONV_WIDTH, item.depth, channels)
      w = _take(weights, f"{name}/conv/w", *shape)
      self._layers = [w, _take(weights, f"{name}/conv/b", channels)]
      self.size = item.size * channels
    elif item.kind == "image":
      height, width, depth = item.shape
      for i, layer in enumerate(architecture_lib.IMAGE_LAYERS):
        channels, side, stride = layer
        w = _take(weights, f"{name}/conv_{i}/w", side, side, depth, channels)
        b = _take(weights, f"{name}/conv_{i}/b", channels)
        self._layers += [w, b]
        height, width = -(-height // stride), -(-width // stride)
        depth = channels
      self.size = height * width * depth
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
      return IMAGES.forward(*self._layers, images)[0]
    x = array.astype(np.float32).reshape(rows, -1)
    if self.item.kind == "counts":
      return kernels.count_features(x, self._has_shares)
    return x


class _Torso:
  """An MLP over encoded inputs, whose one-hot parts are table look-ups."""

  def __init__(
    self,
    encoders: Sequence[_Encoder],
    sizes: Sequence[int],
    weights: Weights,
    name: str,
  ):
    ends = np.cumsum([encoder.size for encoder in encoders])
    w = _take(weights, f"{name}/linear_0/w", int(ends[-1]), sizes[0])
    self._b = _take(weights, f"{name}/linear_0/b", sizes[0])
    self._parts = [
      (e, part.reshape(e.item.size, e.item.depth, -1))
      if e.is_one_hot
      else (e, matmul.pack(part))
      for e, part in zip(encoders, np.split(w, ends[:-1]), strict=True)
    ]
    self._rest = [
      _linear(weights, f"{name}/linear_{i}", sizes[i - 1], sizes[i])
      for i in range(1, len(sizes))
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
      kernels.relu(x := layer(x))
    return x, features


class NumpyForward:
  """A `Forward` over the weights of a `network.Network`."""

  takes_any_rows = True

  def __init__(self, architecture: architecture_lib.Architecture):
    self._architecture = architecture
    self.num_options = architecture.num_policies
    self.num_codes = architecture.sizes.episode_codes

  def load(self, weights: Weights) -> None:
    architecture, self._weights = self._architecture, weights
    sizes, num_actions = architecture.sizes, architecture.spec.num_actions
    self._torso = _Torso(
      self._encoders(architecture.torso_inputs), sizes.torso, weights, "torso"
    )
    self._shared = list(filter(architecture.has_shares, architecture.observed))
    width = sizes.torso[-1] + sum(item.size for item in self._shared)
    w_i = _take(weights, "core/w_i", width, 4 * sizes.lstm)
    w_h = _take(weights, "core/w_h", sizes.lstm, 4 * sizes.lstm)
    b = _take(weights, "core/b", 4 * sizes.lstm)
    self._gates = matmul.Affine(np.concatenate([w_i, w_h]), b)
    if architecture.heads.options:
      k, units = sizes.options, sizes.option_units
      self._p = _linear(weights, "p", sizes.lstm, k)
      self._hidden = _linear(weights, "eta/hidden", sizes.lstm, k * units)
      w = _take(weights, "eta/w", k, units, num_actions)
      self._eta_w = np.stack([matmul.pack(part) for part in w])
      self._eta_b = _take(weights, "eta/b", k, num_actions)
    else:
      self._flat = _linear(weights, "eta", sizes.lstm, num_actions)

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
    inputs = {**observation, architecture_lib.PREVIOUS_ACTION: previous_action}
    x, features = self._torso(inputs)
    shares = [features[item.name][:, item.size :] for item in self._shared]
    x = np.concatenate([x, *shares, state[0]], axis=1)
    cell = state[1].reshape(state[0].shape)
    if len(starting := first.nonzero()[0]):
      cell = cell.copy()
      x[starting, -cell.shape[1] :] = cell[starting] = 0
    hidden, next_cell = np.empty_like(cell), np.empty_like(cell)
    kernels.lstm_step(self._gates(x), cell, hidden, next_cell)
    return self._logits(hidden), (hidden, next_cell)

  def q(self, concealed: game.Observation) -> np.ndarray:
    """Returns q [N, K] from arrays [N, others, ...]. It never acts."""
    architecture = self._architecture
    sizes = architecture.sizes
    encoders = self._encoders(architecture.concealed)
    mlp = _Torso(encoders, sizes.hindsight, self._weights, "hindsight")
    others = range(next(iter(concealed.values())).shape[1])
    x, _ = mlp(*({k: v[:, i] for k, v in concealed.items()} for i in others))
    head = _linear(self._weights, "q", sizes.hindsight[-1], sizes.options)
    return kernels.softmax(head(x))

  def _encoders(
    self, items: Sequence[architecture_lib.Input]
  ) -> list[_Encoder]:
    architecture = self._architecture
    return [
      _Encoder(architecture, item, self._weights, architecture.encoder(item))
      for item in items
    ]

  def _logits(self, core: np.ndarray) -> Logits:
    if not self._architecture.heads.options:
      p = np.zeros((len(core), 1), np.float32)
      return Logits(p, self._flat(core)[:, None])
    kernels.relu(hidden := self._hidden(core))
    eta = matmul.grouped(hidden, self._eta_w, self._eta_b)
    return Logits(self._p(core), eta)
