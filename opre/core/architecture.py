"""What a network is made of, as plain data that needs no TensorFlow."""

from collections.abc import Mapping
import dataclasses
import functools
import math
from typing import Literal

from dm_env import specs
import numpy as np

from opre.core import config
from opre.core import errors
from opre.core import game
from opre.core import settings

_MAX_CODES = 64
PREVIOUS_ACTION = "opre/previous_action"
EPISODE_CODE = "opre/episode_code"
CONV_WIDTH = 3


@dataclasses.dataclass(frozen=True)
class Images:
  """How a network reads an image. Snapshots hold networks with the defaults.

  Attributes:
    layers: The channels, width and stride of each convolution.
    centred: Whether bytes run from -1 to 1, and not from 0 to 1.
  """

  layers: tuple[tuple[int, int, int], ...] = (
    (16, 4, 2),
    (32, 4, 2),
    (32, 3, 2),
  )
  centred: bool = False

  @property
  def scaling(self) -> tuple[float, float]:
    """What multiplies a byte, and what is then added."""
    return (1 / 128, -1.0) if self.centred else (1 / 255, 0.0)


@settings.frozen
class Heads:
  """What sits on top of the LSTM.

  Attributes:
    options: K options and p, or else one linear policy.
    critic: `own` is V(x). `concatenated` is V(x, x'). `factorised` is equation
      1, which brings q and p with it.
    prediction: A head that predicts the concealed counts.
  """

  options: bool = False
  critic: Literal["own", "concatenated", "factorised"] = "own"
  prediction: bool = False


@dataclasses.dataclass(frozen=True)
class Input:
  """How a network reads one named array of an observation.

  Attributes:
    name: Its key in the observation.
    kind: `codes` are one-hot, `counts` pass through a signed logarithm, an
      `image` through convolutions, and a `vector` is read as it is.
    shape: Its shape for one player.
    low: The lowest code.
    depth: The number of codes.
  """

  name: str
  kind: Literal["codes", "counts", "image", "vector"]
  shape: tuple[int, ...]
  low: int = 0
  depth: int = 0

  @functools.cached_property
  def size(self) -> int:
    return math.prod(self.shape)

  @property
  def is_grid(self) -> bool:
    return self.kind == "codes" and len(self.shape) > 1

  @property
  def is_inventory(self) -> bool:
    """Whether it is several counts, and so has shares of their sum."""
    return self.kind == "counts" and self.size > 1


def inputs(observation: Mapping[str, specs.Array]) -> tuple[Input, ...]:
  """Classifies an observation's arrays, in the order of their names."""
  return tuple(_input(name, observation[name]) for name in sorted(observation))


def _input(name: str, spec: specs.Array) -> Input:
  shape = tuple(spec.shape)
  if spec.dtype.kind not in "iu":
    return Input(name, "vector", shape)
  if isinstance(spec, specs.BoundedArray):
    low, high = int(spec.minimum.min()), int(spec.maximum.max())
    if high - low < _MAX_CODES:
      return Input(name, "codes", shape, low, high - low + 1)
  is_image = spec.dtype == np.uint8 and len(shape) == 3
  return Input(name, "image" if is_image else "counts", shape)


@dataclasses.dataclass(frozen=True)
class Architecture:
  """Everything that fixes the shapes of a network's weights.

  Attributes:
    spec: The game.
    sizes: The layers.
    heads: The outputs.
    images: The convolutions over an image.
  """

  spec: game.GameSpec
  sizes: config.Network
  heads: Heads
  images: Images = Images()

  def __post_init__(self) -> None:
    if not self.spec.observation:
      raise errors.UserError(
        f"The players of {self.spec.name} observe nothing but `WORLD.` arrays, "
        "which go to the critic alone. Rename those that a policy may see."
      )
    hindsight = self.heads.critic != "own" or self.heads.prediction
    if hindsight and not self.concealed:
      raise errors.UserError(
        f"This agent learns from concealed information, and {self.spec.name} "
        "has one player and names none. Name some, or use --agent=baseline."
      )

  @property
  def num_policies(self) -> int:
    """K, or 1 for a flat policy."""
    return self.sizes.options if self.heads.options else 1

  @property
  def observed(self) -> tuple[Input, ...]:
    return inputs(self.spec.observation)

  @property
  def hidden(self) -> tuple[Input, ...]:
    """All that the game conceals, and so all that an unroll carries."""
    if self.spec.concealed is not None:
      return inputs(self.spec.concealed)
    return self.observed if self.spec.num_players > 1 else ()

  @property
  def concealed(self) -> tuple[Input, ...]:
    """The part of it that the network reads."""
    counts = tuple(item for item in self.hidden if item.kind == "counts")
    return counts if counts and self.sizes.hindsight_counts else self.hidden

  @property
  def recorded(self) -> tuple[Input, ...]:
    """An unroll's observation: the game's, and any code of the player's."""
    if not self.sizes.episode_codes:
      return self.observed
    code = Input(EPISODE_CODE, "codes", (), 0, self.sizes.episode_codes)
    return (*self.observed, code)

  @property
  def torso_inputs(self) -> tuple[Input, ...]:
    """What is recorded and, if it is an input, the previous action."""
    if not self.sizes.previous_action:
      return self.recorded
    action = Input(PREVIOUS_ACTION, "codes", (), 0, self.spec.num_actions)
    return (*self.recorded, action)

  def encoder(self, item: Input) -> str:
    """Names an input's encoder, which like inputs share, observed or not."""
    return f"encoder_{(*self.torso_inputs, *self.concealed).index(item)}"

  def has_shares(self, item: Input) -> bool:
    """Whether an input also comes as shares of its sum."""
    return self.sizes.shares and item.is_inventory
