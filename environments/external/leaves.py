"""Single arrays of a user's observation: their specs, checks and types."""

from collections.abc import Mapping, Sequence
from typing import Any

from dm_env import specs
import numpy as np

from opre.core import architecture
from opre.core import errors

_MAX_ONE_HOT = 4096

Path = tuple[Any, ...]


class Categories(specs.BoundedArray):
  """Integers that name things and do not count them."""


class Leaf:
  """One array in a nest.

  Attributes:
    path: The keys that lead to it.
    spec: What `convert` returns, by the conventions of `game.GameSpec`.
  """

  def __init__(self, path: Path, declared: Any):
    self.path = path
    self._label = repr(join(path))
    if (
      not isinstance(declared, specs.Array) or declared.dtype.kind not in "biuf"
    ):
      raise errors.UserError(
        f"Observation {self._label} must be an array of numbers, and"
        f" {declared!r:.100} is not supported. Use Box, Discrete, MultiDiscrete"
        " or MultiBinary, in any Dict or Tuple, or name it in"
        " game.observations.dropped."
      )
    self._shape = declared.shape
    self._low, self._high = _bounds(declared)
    self._values: np.ndarray | None = None
    self.spec = _converted(declared, self._low, self._high)
    (read,) = architecture.inputs({"": self.spec})
    is_categorical = isinstance(declared, Categories | specs.DiscreteArray)
    if is_categorical and read.kind != "codes":
      self._make_one_hot()

  def _make_one_hot(self) -> None:
    """For categories so many that a network would take them for counts."""
    low, high = int(self._low.min()), int(self._high.max())
    shape = (*self._shape, high - low + 1)
    if np.prod(shape, dtype=float) > _MAX_ONE_HOT:
      raise errors.UserError(
        f"Observation {self._label} needs a one-hot array of shape {shape}; the"
        f" limit is {_MAX_ONE_HOT} entries. Split it into smaller choices, or"
        " declare it as a Box or BoundedArray if it is a quantity."
      )
    self._values = np.arange(low, high + 1)
    self.spec = specs.BoundedArray(shape, np.float32, 0, 1)

  def copy_from(self, nest: Any) -> np.ndarray:
    """Returns a copy of this array of `nest`, with its shape checked."""
    try:
      for key in self.path:
        nest = nest[key]
      array = np.array(nest)
    except (LookupError, TypeError, ValueError):
      array = np.array(None)
    if array.dtype.kind not in "biuf":
      raise errors.UserError(
        f"{self._label} is missing, or is not an array of numbers. Give it to"
        " every player on every step."
      )
    if array.shape != self._shape:
      raise errors.UserError(
        f"{self._label} has shape {array.shape}, but should have {self._shape}."
      )
    return array

  def convert(self, arrays: Sequence[np.ndarray]) -> np.ndarray:
    """Checks the values from `copy_from`, and stacks them to fit `spec`."""
    batch = np.array(arrays).reshape(len(arrays), *self._shape)
    floats = self._low.dtype.kind == "f"
    if floats:
      with np.errstate(over="ignore"):
        batch = batch.astype(np.float32)
    valid = (self._low <= batch) & (batch <= self._high)
    if batch.dtype.kind == "f":
      valid &= np.isfinite(batch) if floats else batch == np.floor(batch)
    if not valid.all():
      raise errors.UserError(
        f"{self._label} holds {batch[~valid][0]}, but is declared as"
        f" {'finite numbers' if floats else 'integers'} from"
        f" {np.broadcast_to(self._low, batch.shape)[~valid][0]} to"
        f" {np.broadcast_to(self._high, batch.shape)[~valid][0]}. Mend the"
        " value or its space."
      )
    if self._values is not None:
      batch = batch[..., None] == self._values
    return batch.astype(self.spec.dtype, copy=False)


def join(path: Path) -> str:
  return ".".join(map(str, path)) or "observation"


def flatten(nest: Any, path: Path = ()) -> list[tuple[Path, Any]]:
  """Returns the items in nested mappings and sequences, with their paths."""
  if not isinstance(nest, Mapping | tuple | list):
    return [(path, nest)]
  items = nest.items() if isinstance(nest, Mapping) else enumerate(nest)
  return [pair for key, part in items for pair in flatten(part, (*path, key))]


def _bounds(spec: specs.Array) -> tuple[np.ndarray, np.ndarray]:
  """Returns the least and greatest values, as scalars where they are even."""
  bounds: tuple[Any, Any]
  if isinstance(spec, specs.BoundedArray):
    bounds = spec.minimum, spec.maximum
  elif spec.dtype.kind in "iu":
    bounds = np.iinfo(spec.dtype).min, np.iinfo(spec.dtype).max
  else:
    bounds = (0, 1) if spec.dtype.kind == "b" else (-np.inf, np.inf)
  result = []
  for bound in map(np.asarray, bounds):
    if spec.dtype.kind == "f":
      with np.errstate(over="ignore"):
        bound = bound.astype(np.float32)
    elif spec.dtype == np.uint64:
      bound = np.minimum(bound, np.uint64(2**63 - 1)).astype(np.int64)
    else:
      bound = bound.astype(np.int64)
    even = np.unique(bound).size == 1
    result.append(np.asarray(bound.flat[0] if even else bound))
  return result[0], result[1]


def _converted(
  spec: specs.Array, low: np.ndarray, high: np.ndarray
) -> specs.Array:
  dtype: type[np.number]
  if spec.dtype.kind == "f":
    dtype = np.float32
  elif spec.dtype in (bool, np.uint8):
    return specs.BoundedArray(spec.shape, np.uint8, low, high)
  else:
    fits = np.all(low >= -(2**31)) and np.all(high < 2**31)
    dtype = np.int32 if fits else np.int64
  if isinstance(spec, specs.BoundedArray):
    return specs.BoundedArray(spec.shape, dtype, low, high)
  return specs.Array(spec.shape, dtype)
