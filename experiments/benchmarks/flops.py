"""The arithmetic that a network needs to act on a step and learn from it.

Only products with weights count, at two operations for each multiply-add, and a
one-hot input counts as a dense one. Acting runs the torso, the LSTM and the
policy. Learning runs every layer forward, and then backward: once for the
weights' gradient, and once for the input's unless that is the observation.
"""

from collections.abc import Iterator, Sequence
import math
from typing import NamedTuple

from opre.core import architecture as architecture_lib
from opre.networks import shapes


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
  heads, acting = architecture.heads, shapes.acting(architecture)
  if heads.critic == "concatenated" or heads.prediction:
    raise ValueError("Only OPRE's heads and the baseline's are counted.")
  readers = {
    "torso/linear_0/w": (architecture.torso_inputs, 1),
    "hindsight/linear_0/w": (
      architecture.concealed,
      architecture.spec.num_players - 1,
    ),
  }
  for name, shape in shapes.weights(architecture).items():
    if name in readers:
      yield from _first(architecture, *readers[name], shape[1], name in acting)
    elif not name.endswith("/b") and not name.startswith("encoder"):
      yield Layer(math.prod(shape), name in acting)


def _first(
  architecture: architecture_lib.Architecture,
  items: Sequence[architecture_lib.Input],
  players: int,
  units: int,
  acts: bool,
) -> Iterator[Layer]:
  """Yields the encoders, which run for each player, and the layer over them."""
  for item in items:
    if item.kind == "image":
      raise ValueError("Convolutions over images are not counted.")
    if conv := list(shapes.convolutions(architecture, item).values()):
      yield Layer(math.prod(conv[0]), acts, True, item.size * players)
    yield Layer(shapes.features(architecture, item) * units, acts, not conv)
