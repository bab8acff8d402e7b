"""The arithmetic that a network needs to act on a step and learn from it.

Only products with weights count, at two operations for each multiply-add, and a
one-hot input counts as a dense one. Acting runs the torso, the LSTM and the
policy. Learning runs every layer forward, and then backward: once for the
weights' gradient, and once for the input's unless that is the observation.
"""

from collections.abc import Iterator, Sequence
import itertools
from typing import NamedTuple

from opre.core import architecture as architecture_lib


class Layer(NamedTuple):
  """A weight matrix.

  Attributes:
    weights: Its size.
    acts: Whether acting needs it.
    reads_observation: Whether its input needs no gradient.
    uses: How often one step multiplies by it.
  """

  weights: int
  acts: bool
  reads_observation: bool = False
  uses: int = 1


def per_step(architecture: architecture_lib.Architecture) -> dict[str, int]:
  """Returns the `acting` and `learning` FLOPs for one step."""
  acting = learning = 0
  for layer in layers(architecture):
    forward = 2 * layer.weights * layer.uses
    acting += forward * layer.acts
    learning += forward * (2 if layer.reads_observation else 3)
  return {"acting": acting, "learning": learning}


def layers(architecture: architecture_lib.Architecture) -> Iterator[Layer]:
  """Yields the layers of OPRE or `baseline`, for a game without images."""
  sizes, heads = architecture.sizes, architecture.heads
  if heads.critic == "concatenated" or heads.prediction:
    raise ValueError("Only OPRE's heads and the baseline's are counted.")
  shares = sum(
    item.size for item in architecture.observed if architecture.has_shares(item)
  )
  yield from _mlp(architecture, architecture.torso_inputs, sizes.torso, True, 1)
  yield Layer((sizes.torso[-1] + shares + sizes.lstm) * 4 * sizes.lstm, True)
  num_actions = architecture.spec.num_actions
  factorised = heads.critic == "factorised"
  if heads.options:
    yield Layer(sizes.lstm * sizes.options * sizes.option_units, True)
    yield Layer(sizes.options * sizes.option_units * num_actions, True)
  else:
    yield Layer(sizes.lstm * num_actions, True)
  if heads.options or factorised:
    yield Layer(sizes.lstm * sizes.options, heads.options)  # p.
  values = sizes.options if factorised else 1
  yield Layer((sizes.lstm + shares) * values, False)
  if factorised:
    others = architecture.spec.num_players - 1
    concealed = architecture.concealed
    yield from _mlp(architecture, concealed, sizes.hindsight, False, others)
    yield Layer(sizes.hindsight[-1] * sizes.options, False)  # q.


def _mlp(
  architecture: architecture_lib.Architecture,
  items: Sequence[architecture_lib.Input],
  sizes: Sequence[int],
  acts: bool,
  players: int,
) -> Iterator[Layer]:
  """Yields the encoders, which run for each player, and the MLP over them."""
  channels = architecture.sizes.conv_channels
  raw = convolved = 0
  for item in items:
    if item.kind == "image":
      raise ValueError("Convolutions over images are not counted.")
    if item.is_grid and channels:
      weights = architecture_lib.CONV_WIDTH * item.depth * channels
      yield Layer(weights, acts, True, item.size * players)
      convolved += item.size * channels
    else:
      raw += item.size * (item.depth or 1 + architecture.has_shares(item))
  yield Layer(raw * sizes[0], acts, True)
  yield Layer(convolved * sizes[0], acts)
  for inputs, outputs in itertools.pairwise(sizes):
    yield Layer(inputs * outputs, acts)
