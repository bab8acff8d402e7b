"""The names and shapes of a `network.Network`'s weights, without TensorFlow."""

from collections.abc import Mapping, Sequence
import itertools
import math

import numpy as np

from opre.core import architecture as architecture_lib
from opre.core import errors

Shapes = dict[str, tuple[int, ...]]


def weights(of: architecture_lib.Architecture) -> Shapes:
  """Returns every weight, by its name in a snapshot."""
  sizes, heads = of.sizes, of.heads
  shapes, inputs, values = acting(of), sizes.lstm + _shares(of), [1]
  if heads.critic != "own":
    shapes |= hindsight(of)
  if heads.critic == "factorised":
    shapes |= _layer("p", sizes.lstm, sizes.options)
    values = [sizes.options]
  elif heads.critic == "concatenated":
    inputs += sizes.hindsight[-1]
    values = [*filter(None, [sizes.critic_units]), 1]
  if heads.prediction:
    counts = sum(item.size for item in of.concealed if item.is_inventory)
    truth = counts or sum(features(of, item) for item in of.concealed)
    shapes |= _layer("prediction", sizes.lstm, truth)
    for item in () if counts else of.concealed:
      shapes |= convolutions(of, item)
  return shapes | _mlp("critic", inputs, *values)


def acting(of: architecture_lib.Architecture) -> Shapes:
  """Returns the weights behind mu."""
  sizes, num_actions = of.sizes, of.spec.num_actions
  shapes = _torso(of, "torso", of.torso_inputs, sizes.torso) | {
    "core/w_i": (sizes.torso[-1] + _shares(of), 4 * sizes.lstm),
    "core/w_h": (sizes.lstm, 4 * sizes.lstm),
    "core/b": (4 * sizes.lstm,),
  }
  if not of.heads.options:
    return shapes | _layer("eta", sizes.lstm, num_actions)
  k, units = sizes.options, sizes.option_units
  shapes |= _layer("p", sizes.lstm, k)
  shapes |= _layer("eta/hidden", sizes.lstm, k * units)
  return shapes | {"eta/w": (k, units, num_actions), "eta/b": (k, num_actions)}


def hindsight(of: architecture_lib.Architecture) -> Shapes:
  """Returns the weights that read the concealed input, and q's if it exists."""
  shapes = _torso(of, "hindsight", of.concealed, of.sizes.hindsight)
  if of.heads.critic == "factorised":
    shapes |= _layer("q", of.sizes.hindsight[-1], of.sizes.options)
  return shapes


def convolutions(
  of: architecture_lib.Architecture, item: architecture_lib.Input
) -> Shapes:
  """Returns each w and b of an input's encoder, in the order of the layers."""
  name = of.encoder(item)
  if item.is_grid and (channels := of.sizes.conv_channels):
    width = architecture_lib.CONV_WIDTH
    return _layer(f"{name}/conv", width, item.depth, channels)
  shapes: Shapes = {}
  if item.kind == "image":
    depth = item.shape[2]
    for i, (channels, side, _) in enumerate(of.images.layers):
      shapes |= _layer(f"{name}/conv_{i}", side, side, depth, depth := channels)
  return shapes


def features(
  of: architecture_lib.Architecture, item: architecture_lib.Input
) -> int:
  """Returns the number of features that an input's encoder makes."""
  if item.kind == "image":
    channels, _, strides = zip(*of.images.layers, strict=True)
    cells = [-(-side // math.prod(strides)) for side in item.shape[:2]]
    return math.prod(cells) * channels[-1]
  convolved = item.is_grid and of.sizes.conv_channels
  return item.size * (convolved or item.depth or 1 + of.has_shares(item))


def check(arrays: Mapping[str, np.ndarray], shapes: Shapes) -> None:
  """Raises `UserError` unless `arrays` has each of these."""
  for name, shape in shapes.items():
    if name not in arrays or arrays[name].shape != shape:
      raise errors.UserError(f"it has no {name} of shape {shape}")


def _shares(of: architecture_lib.Architecture) -> int:
  return sum(item.size for item in of.observed if of.has_shares(item))


def _layer(name: str, *shape: int) -> Shapes:
  return {f"{name}/w": shape, f"{name}/b": shape[-1:]}


def _mlp(name: str, *sizes: int) -> Shapes:
  shapes: Shapes = {}
  for i, shape in enumerate(itertools.pairwise(sizes)):
    shapes |= _layer(f"{name}/linear_{i}", *shape)
  return shapes


def _torso(
  of: architecture_lib.Architecture,
  name: str,
  items: Sequence[architecture_lib.Input],
  sizes: Sequence[int],
) -> Shapes:
  shapes = {k: x for i in items for k, x in convolutions(of, i).items()}
  return shapes | _mlp(name, sum(features(of, i) for i in items), *sizes)
