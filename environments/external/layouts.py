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
from opre.environments.external import roles as roles_lib
from opre.environments.external import selection as selection_lib
from opre.environments.external import sources

_CONCEALED, _STATISTICS = sources.CONCEALED, sources.STATISTICS
_RESERVED = (game.ACTION_MASK, _CONCEALED, _STATISTICS)
_FLOAT32_MAX = float(np.finfo(np.float32).max)

# By name: the slots, `g * P + p`, that have a new value, and those values.
Updates = dict[str, tuple[list[int], np.ndarray]]


class Rows(NamedTuple):
  """Checked copies of N reports.

  Attributes:
    slot: int [N], `g * P + p`.
    reward: [N].
    discount: [N].
    last: bool [N].
    acts: bool [N].
    statistics: [N, statistics], what this step adds.
    observation: Nothing for a player that left with no last observation, or
      whose role has no such array.
    concealed: Likewise.
  """

  slot: np.ndarray
  reward: np.ndarray
  discount: np.ndarray
  last: np.ndarray
  acts: np.ndarray
  statistics: np.ndarray
  observation: Updates
  concealed: Updates


class _Seat(NamedTuple):
  """What one player reports. The first two are reserved names."""

  in_observation: tuple[str, ...]
  unused: tuple[str, ...]
  observation: list[leaves.Leaf]
  concealed: list[leaves.Leaf]
  mask: leaves.Leaf | None
  num_actions: int


class Layout:
  """Where a game keeps each array.

  Attributes:
    num_actions: The most that any player has. A mask hides the rest.
    observation_spec: For `game.GameSpec.observation`, with `to_conceal`.
    concealed_spec: For `game.GameSpec.concealed`.
    statistics: For `game.GameSpec.statistics`.
    roles: For `game.GameSpec.roles`.
    dropped: For `game.GameSpec.dropped`.
    to_conceal: The observations that are for the critic alone.
  """

  def __init__(
    self,
    source: sources.Source,
    info: Mapping[str, Any],
    selection: selection_lib.Selection,
  ):
    """Takes specs from the source, and from an `info` given by a reset."""
    players = source.players
    self.roles = roles_lib.names(source)
    self.num_actions = max(player.num_actions for player in players)
    nests, declared = zip(
      *(_sorted(x.observation) for x in players), strict=True
    )
    in_info = {
      name: _spec_like(info[name]) for name in _RESERVED if name in info
    }
    reserved = [in_info | each for each in declared]

    seen = roles_lib.arrays(nests, self.roles)
    if not seen and not any(game.ACTION_MASK in each for each in reserved):
      raise errors.UserError("Players must observe at least one array.")
    fates = selection_lib.fates(selection, seen)
    self.dropped, self.to_conceal = (
      tuple(name for name in fates if fates[name] == fate)
      for fate in (selection_lib.DROPPED, selection_lib.CONCEALED)
    )
    seen = {name: x for name, x in seen.items() if name not in self.dropped}
    told = [each.get(_CONCEALED, {}) for each in reserved]
    hidden = roles_lib.arrays(told, self.roles, _CONCEALED)
    self._observation, self._concealed = (
      {name: leaves.Leaf(path, spec) for name, (path, spec, _) in found.items()}
      for found in (seen, hidden)
    )
    self._seats = [
      _Seat(
        in_observation=tuple(declared[p]),
        unused=tuple(name for name in _RESERVED if name not in reserved[p]),
        observation=[self._observation[k] for k in seen if p in seen[k][2]],
        concealed=[self._concealed[k] for k in hidden if p in hidden[k][2]],
        mask=_mask(x.num_actions) if game.ACTION_MASK in reserved[p] else None,
        num_actions=x.num_actions,
      )
      for p, x in enumerate(players)
    ]

    self.observation_spec = _specs(self._observation)
    self.concealed_spec = _specs(self._concealed) or None
    self._mask = None
    if any(x.mask or x.num_actions < self.num_actions for x in self._seats):
      self._mask = _mask(self.num_actions)
      self.observation_spec[game.ACTION_MASK] = specs.Array(
        (self.num_actions,), bool
      )
    if self.roles and (source.turn_based or roles_lib.are_unequal(players)):
      self.observation_spec[game.ROLE] = game.role_spec(self.roles)
    self.statistics = _statistic_names(reserved)

  def read(self, reports: Iterable[tuple[int, sources.Report]]) -> Rows:
    """Copies each game's report before it asks for the next, and checks all."""
    figures = []
    copies: dict[leaves.Leaf | None, dict[int, np.ndarray]] = {
      leaf: {}
      for leaf in (*self._observation.values(), *self._concealed.values())
    }
    masks = copies[self._mask] = {}
    for g, report in reports:
      seat = self._seats[report.player]
      slot = g * len(self._seats) + report.player
      acts = not (report.last or report.waits)
      reserved = {} if report.waits else _reserved(seat, report)
      reward = _finite(f"The reward of player {report.player}", report.reward)
      statistics = self._statistics(reserved.get(_STATISTICS, {}))
      figures.append(
        (slot, reward, report.discount, report.last, acts, *statistics)
      )
      if report.observation is None and not acts:
        continue
      for leaf in seat.observation:
        copies[leaf][slot] = leaf.copy_from(report.observation)
      for leaf in () if report.waits else seat.concealed:
        copies[leaf][slot] = leaf.copy_from(reserved)
      if self._mask:
        masks[slot] = self._legal(seat, report, reserved if acts else None)

    mask = {game.ACTION_MASK: self._mask} if self._mask else {}
    observation, concealed = (
      {
        name: (list(copies[leaf]), leaf.convert(list(copies[leaf].values())))
        for name, leaf in named.items()
      }
      for named in (self._observation | mask, self._concealed)
    )
    table = np.array(figures, float).reshape(-1, 5 + len(self.statistics))
    return Rows(
      slot=table[:, 0].astype(int),
      reward=table[:, 1],
      discount=table[:, 2],
      last=table[:, 3] > 0,
      acts=table[:, 4] > 0,
      statistics=table[:, 5:],
      observation=observation,
      concealed=concealed,
    )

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
    self,
    seat: _Seat,
    report: sources.Report,
    reserved: Mapping[str, Any] | None,
  ) -> np.ndarray:
    """`reserved` is None for a player that is not to act."""
    mask = np.zeros(self.num_actions)
    mask[: seat.num_actions] = (
      seat.mask.copy_from(reserved) if seat.mask and reserved is not None else 1
    )
    if not mask.any():
      raise errors.UserError(
        f"Player {report.player} is in the game but has no legal action. Give"
        " it one that does nothing."
      )
    return mask


def _sorted(nest: Any) -> tuple[Any, dict[str, Any]]:
  """Returns a nest without its reserved names, and what those hold."""
  if not isinstance(nest, Mapping):
    return nest, {}
  reserved = {name: nest[name] for name in _RESERVED if name in nest}
  return {name: nest[name] for name in nest if name not in reserved}, reserved


def _mask(num_actions: int) -> leaves.Leaf:
  return leaves.Leaf((game.ACTION_MASK,), specs.Array((num_actions,), bool))


def _statistic_names(reserved: Iterable[Mapping[str, Any]]) -> tuple[str, ...]:
  names: dict[str, Any] = {}
  for statistics in (each.get(_STATISTICS, {}) for each in reserved):
    if not isinstance(statistics, Mapping) or not all(
      isinstance(name, str) for name in statistics
    ):
      raise errors.UserError(f"{_STATISTICS!r} must map names to numbers.")
    names |= statistics
  return tuple(names)


def _reserved(seat: _Seat, report: sources.Report) -> dict[str, Any]:
  for name in seat.unused:
    if name in report.info:
      raise errors.UserError(
        f"The info of player {report.player} has {name!r} only at times. Give"
        " it to every player, starting with the infos of `reset`."
      )
  found = dict(report.info)
  if isinstance(report.observation, Mapping):
    for name in seat.in_observation:
      if name in report.observation:
        found[name] = report.observation[name]
  return found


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
