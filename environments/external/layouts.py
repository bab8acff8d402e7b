"""Sorts what a user's game reports into the fields of a `game.BatchedTimeStep`.

Three names are reserved, in a player's observation or its PettingZoo info:
`action_mask`, `concealed` and `statistics`. A policy gets only the first.
"""

from collections.abc import Iterable, Mapping
import math
from typing import Any, NamedTuple

from dm_env import specs
import numpy as np

from opre.core import errors
from opre.core import game
from opre.environments.external import leaves
from opre.environments.external import sources

_CONCEALED, _STATISTICS = "concealed", "statistics"
_RESERVED = (game.ACTION_MASK, _CONCEALED, _STATISTICS)
_FLOAT32_MAX = float(np.finfo(np.float32).max)


class Rows(NamedTuple):
  """Checked copies of N reports.

  Attributes:
    reward: [N].
    discount: [N].
    last: bool [N].
    statistics: [N, statistics], what this step adds.
    seen: bool [N], false for a player that left with no last observation.
    observation: Arrays with a row for each report that is `seen`.
    concealed: Likewise.
  """

  reward: np.ndarray
  discount: np.ndarray
  last: np.ndarray
  statistics: np.ndarray
  seen: np.ndarray
  observation: game.Observation
  concealed: game.Observation


class Layout:
  """Where a game keeps each array.

  Attributes:
    observation_spec: For `game.GameSpec.observation`.
    concealed_spec: For `game.GameSpec.concealed`.
    statistics: For `game.GameSpec.statistics`.
  """

  def __init__(self, source: sources.Source, info: Mapping[str, Any]):
    """Takes specs from the source, and from an `info` given by a reset."""
    nest, reserved = source.observation_spec, {}
    if isinstance(nest, Mapping):
      reserved = {name: nest[name] for name in _RESERVED if name in nest}
      nest = {name: nest[name] for name in nest if name not in reserved}
    self._in_observation = tuple(reserved)
    for name in _RESERVED:
      if name in info and name not in reserved:
        reserved[name] = _spec_like(info[name])
    self._unused = tuple(name for name in _RESERVED if name not in reserved)

    self._observation = _named(nest)
    self.observation_spec = _specs(self._observation)
    self._mask = None
    if game.ACTION_MASK in reserved:
      mask = specs.Array((source.num_actions,), bool)
      self._mask = leaves.Leaf((game.ACTION_MASK,), mask)
      self.observation_spec[game.ACTION_MASK] = mask
    if not self.observation_spec:
      raise errors.UserError("Players must observe at least one array.")

    self._concealed = _named(reserved.get(_CONCEALED, {}), _CONCEALED)
    self.concealed_spec = _specs(self._concealed) or None

    statistics = reserved.get(_STATISTICS, {})
    if not isinstance(statistics, Mapping) or not all(
      isinstance(name, str) for name in statistics
    ):
      raise errors.UserError(f"{_STATISTICS!r} must map names to numbers.")
    self.statistics = tuple(statistics)

  def read(self, reports: Iterable[sources.Report]) -> Rows:
    """Copies each report before it asks for the next, then checks them all."""
    figures, seen = [], []
    copies: dict[leaves.Leaf, list[np.ndarray]] = {
      leaf: []
      for leaf in (*self._observation.values(), *self._concealed.values())
    }
    masks = []
    for report in reports:
      reserved = self._reserved(report)
      reward = _finite(f"The reward of player {report.player}", report.reward)
      statistics = self._statistics(reserved.get(_STATISTICS, {}))
      figures.append((reward, report.discount, report.last, *statistics))
      seen.append(not report.last or report.observation is not None)
      if not seen[-1]:
        continue
      for leaf in self._observation.values():
        copies[leaf].append(leaf.copy_from(report.observation))
      for leaf in self._concealed.values():
        copies[leaf].append(leaf.copy_from(reserved))
      if self._mask:
        masks.append(self._legal(self._mask, report, reserved))

    observation, concealed = (
      {name: leaf.convert(copies[leaf]) for name, leaf in named.items()}
      for named in (self._observation, self._concealed)
    )
    if self._mask:
      observation[game.ACTION_MASK] = self._mask.convert(masks).astype(bool)
    table = np.array(figures, float).reshape(-1, 3 + len(self.statistics))
    return Rows(
      reward=table[:, 0],
      discount=table[:, 1],
      last=table[:, 2] > 0,
      statistics=table[:, 3:],
      seen=np.array(seen, bool),
      observation=observation,
      concealed=concealed,
    )

  def _reserved(self, report: sources.Report) -> dict[str, Any]:
    for name in self._unused:
      if name in report.info:
        raise errors.UserError(
          f"The info of player {report.player} has {name!r} only at times. Give"
          " it to every player, starting with the infos of `reset`."
        )
    found = dict(report.info)
    if isinstance(report.observation, Mapping):
      for name in self._in_observation:
        if name in report.observation:
          found[name] = report.observation[name]
    return found

  def _statistics(self, given: Any) -> list[float]:
    if not isinstance(given, Mapping) or given.keys() - self.statistics:
      raise errors.UserError(
        f"{_STATISTICS!r} must map the names that it had at the first reset,"
        f" {list(self.statistics)}, to numbers. It is {given!r:.100}."
      )
    return [
      _finite(f"Statistic {name!r}", given.get(name, 0.0))
      for name in self.statistics
    ]

  def _legal(
    self, leaf: leaves.Leaf, report: sources.Report, reserved: Mapping[str, Any]
  ) -> np.ndarray:
    if report.last:
      return np.ones(leaf.spec.shape, bool)
    mask = leaf.copy_from(reserved)
    if not mask.any():
      raise errors.UserError(
        f"Player {report.player} is in the game but has no legal action. Give"
        " it one that does nothing."
      )
    return mask


def _spec_like(value: Any) -> Any:
  """Returns unbounded specs for an info, which has no declared space."""
  if isinstance(value, Mapping):
    return {name: _spec_like(part) for name, part in value.items()}
  try:
    array = np.asarray(value)
  except ValueError:  # Ragged.
    return tuple(_spec_like(part) for part in value)
  # A quantity that starts as the integer 0 may well go on as a float.
  typed = isinstance(value, np.ndarray) or array.dtype.kind not in "iu"
  return specs.Array(array.shape, array.dtype if typed else np.float32)


def _named(nest: Any, *root: str) -> dict[str, leaves.Leaf]:
  """Returns the leaves of a nest that is found under the keys `root`."""
  named = {}
  for path, spec in leaves.flatten(nest):
    name = leaves.join(path or root)
    if name in named:
      raise errors.UserError(
        f"Two observations flatten to the name {name!r}. Rename one."
      )
    named[name] = leaves.Leaf((*root, *path), spec)
  return named


def _specs(named: Mapping[str, leaves.Leaf]) -> dict[str, specs.Array]:
  return {name: leaf.spec for name, leaf in named.items()}


def _finite(what: str, value: Any) -> float:
  try:
    number = float(np.asarray(value).item())
  except (TypeError, ValueError):
    number = math.nan
  if not abs(number) <= _FLOAT32_MAX:
    raise errors.UserError(
      f"{what} must be a finite number, not {value!r:.60}."
    )
  return number
