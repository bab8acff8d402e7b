"""Gives each option a direction of its own in a player's concealed features."""

import numpy as np
import scipy.linalg

from opre.core import architecture as architecture_lib
from opre.core import unroll as unroll_lib

_DECAY = 0.997
_TURN = 0.1  # Radians in an update, for each unit of skewness to be gained.
_IMAGE_CELLS = 8  # An image is read at about this many places along a side.


def features(
  architecture: architecture_lib.Architecture, unroll: unroll_lib.Unroll
) -> np.ndarray:
  """Returns [T + 1, B, F]: what the other players' critics see of each seat.

  That is its counts as shares, if it has any, and else all that it observes.
  In a game that names its concealed input, it is that input.
  """
  spec, arrays = architecture.spec, unroll.observation
  items = architecture.observed
  if (spec.exposed or spec).concealed is not None:  # As the game itself has it.
    arrays = {name: x[:, :, 0] for name, x in unroll.concealed.items()}
    items = architecture.hidden
  counts = [item for item in items if item.is_inventory]
  parts = [_read(item, arrays[item.name]) for item in counts or items]
  return np.concatenate(parts, axis=2, dtype=np.float32)


def _read(item: architecture_lib.Input, array: np.ndarray) -> np.ndarray:
  rows = array.shape[:2]
  if item.kind == "image":
    down, across = (-(-side // _IMAGE_CELLS) for side in item.shape[:2])
    array = array[:, :, ::down, ::across] / 255
  elif item.kind == "codes":
    array = array[..., None] == item.low + np.arange(item.depth)
  x = array.reshape(*rows, -1).astype(np.float32)
  if item.kind != "counts":
    return x
  if item.size == 1:
    return np.sign(x) * np.log1p(np.abs(x))
  return x / np.maximum(np.abs(x).sum(axis=2, keepdims=True), 1)


def _towards_tails(along: np.ndarray) -> np.ndarray:
  """Returns a small rotation [K, K] that skews features [N, K] to the right."""
  sizes = along.std(axis=0)
  if not sizes.all():
    return np.eye(len(sizes))
  pull = np.square(along / sizes).T @ along / (len(along) * sizes.mean())
  pull -= pull.mean(axis=0)  # The directions must go on summing to 0.
  turn = (pull - pull.T) / 2
  # One rare row can give a batch any skewness, so the angle is bounded.
  return scipy.linalg.expm(_TURN * turn / max(np.linalg.norm(turn), 1))


class Directions:
  """W [K, F]: how each option's features differ from those of the others.

  W is the running covariance of the option with the features, with its singular
  values set to 1. So no two options can come to want the same thing, and each
  is drawn on towards what it already does a little more than the rest.

  Until the options differ, any rotation of those directions would hold itself
  in place, even one in which each option merely avoids something. So they also
  turn to where the features have their longest tails, and can go furthest.

  Attributes:
    covariance: [K, F], or empty before the first batch.
  """

  def __init__(self, num_options: int, seed: int):
    self._num_options, self._seed = num_options, seed
    self.covariance = np.zeros((num_options, 0))

  def matrix(self) -> np.ndarray:
    u, sizes, v = np.linalg.svd(self.covariance, full_matrices=False)
    real = sizes > 1e-4 * sizes[0]
    return (u[:, real] @ v[real]).astype(np.float32)

  def observe(self, x: np.ndarray, option: np.ndarray) -> dict[str, float]:
    """Takes rows of features [N, F] and of options [N], and measures them.

    Returns:
      `separation`, how far each option's features lie along its direction, and
      `distinctness`, the share of the variance along the directions that the
      options account for. Both use the directions of earlier batches, so they
      are 0 on average where options make no difference.
    """
    z = np.eye(self._num_options)[option]
    x, z = x - x.mean(axis=0, dtype=float), z - z.mean(axis=0)
    covariance = z.T @ x / len(x)
    if not self.covariance.size:
      self.covariance = np.zeros_like(covariance)
    if not self.covariance.any():
      self.covariance = self._random_start(x)
    w = self.matrix()
    along = x @ w.T
    separation = np.vdot(w, covariance)
    spread = np.sqrt(np.vdot(along, along) * np.vdot(z, z)) / len(x)
    correlation = separation / spread if spread > 1e-9 else 0.0
    self.covariance += (1 - _DECAY) * (covariance - self.covariance)
    self.covariance = _towards_tails(along) @ self.covariance
    return {
      "separation": float(separation),
      "distinctness": float(correlation * abs(correlation)),
    }

  def _random_start(self, x: np.ndarray) -> np.ndarray:
    """Returns a covariance as of options that differ a little, at random."""
    rng = np.random.default_rng(self._seed)
    start = rng.normal(size=self.covariance.shape)
    start = (start - start.mean(axis=0)) @ x.T @ x / len(x)
    return 0.1 * start / max(x.std(), 1e-9)
