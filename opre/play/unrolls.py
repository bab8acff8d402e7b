"""Cuts rows of experience into unrolls, for every actor."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import tree

from opre.core import errors
from opre.core import game
from opre.core import jit
from opre.core import unroll as unroll_lib
from opre.play import loop

_unroll = unroll_lib.Unroll._make
_NONE = np.int32(-1)  # The action before an episode's first.
_TIMED = unroll_lib.Unroll._fields.index("state")  # Those before it have a T.


def pay(
  spec: game.GameSpec,
  pseudo_rewards: Sequence[Mapping[str, float]],
  num_members: int,
) -> np.ndarray:
  """Returns [members, statistics]: the pseudo-reward for one more of each."""
  if len(pseudo_rewards) not in (0, 1, num_members):
    raise errors.UserError(
      f"acting.pseudo_rewards has {len(pseudo_rewards)} entries. Give one for "
      f"all members, or one for each of the {num_members}."
    )
  rows = []
  for entry in pseudo_rewards or [{}]:
    for name in entry.keys() - set(spec.statistics):
      raise errors.unknown(f"statistic of {spec.name}", name, spec.statistics)
    weights = {game.PSEUDO_REWARD: 1.0, **entry}
    rows.append([weights.get(name, 0.0) for name in spec.statistics])
  return np.broadcast_to(rows, (num_members, len(spec.statistics)))


class Builder:
  """Cuts the rows of B seats into unrolls, which overlap by one row."""

  def __init__(self, unroll_length: int):
    self._length = unroll_length
    self._rows: list[unroll_lib.Unroll] = []

  @property
  def needs_state(self) -> bool:
    """Whether the next row starts an unroll. No other's `state` is read."""
    return len(self._rows) in (0, self._length)

  def add(self, **fields: Any) -> unroll_lib.Unroll | None:
    """Adds a row, and returns an unroll if that completes one.

    Args:
      **fields: Those of `Unroll` but `previous_action`, with no time axis.
        `episodes` counts those that ended on this row.
    """
    rows, first = self._rows, fields["step_type"] == game.FIRST
    previous = np.where(first, _NONE, rows[-1].action if rows else _NONE)
    rows.append(unroll_lib.Unroll(previous_action=previous, **fields))
    if len(rows) <= self._length:
      return None
    self._rows = rows[-1:]
    timed = map(_over_time, zip(*(row[:_TIMED] for row in rows), strict=True))
    episodes = sum(row.episodes for row in rows[1:])
    return _unroll([*timed, rows[0].state, episodes, rows[0].updates])


def _over_time(rows: Sequence[Any]) -> Any:
  """Stacks arrays, or dictionaries of them. It is much faster than `stack`."""
  if isinstance(rows[0], Mapping):
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}
  return np.array(rows)


def split(
  unroll: unroll_lib.Unroll,
  seats: slice | np.ndarray,
  state: Any,
  updates: int,
) -> unroll_lib.Unroll:
  """Returns some of an unroll's seats, with their state and updates."""
  timed = tree.map_structure(lambda x: x[:, seats].copy(), unroll[:_TIMED])
  return _unroll([*timed, state, unroll.episodes[seats], np.array(updates)])


def join(unrolls: Sequence[unroll_lib.Unroll]) -> unroll_lib.Unroll:
  """Sets the seats of several unrolls side by side. The first is the oldest."""
  timed = stack([x[:_TIMED] for x in unrolls], 1, np.concatenate)
  rest = stack([(x.state, x.episodes) for x in unrolls], 0, np.concatenate)
  return _unroll([*timed, *rest, unrolls[0].updates])


class Recorder:
  """Reads the first seats of a play loop, with what they could not see."""

  def __init__(self, pseudo_rewards: np.ndarray):
    """Takes [seats, statistics]: what each is paid for one more of each."""
    num_seats, statistics = pseudo_rewards.shape
    self._seats = slice(num_seats)
    self._pay = pseudo_rewards if pseudo_rewards.any() else None
    self._paid = np.zeros(num_seats)
    self._shape = num_seats, len(unroll_lib.EPISODE_FIELDS) + statistics

  def read(self, step: loop.Step, drawn: game.Observation) -> dict[str, Any]:
    """Returns the game's part of a row. `drawn` joins its observation."""
    slot, step_type = step.slot[self._seats], step.step_type[self._seats]
    reward = game.by_seat(step.frame.reward, slot)
    if self._pay is not None:
      statistics = game.by_seat(step.frame.statistics, slot)
      paid = np.einsum("ij,ij->i", statistics, self._pay)
      reward += np.where(step_type == game.FIRST, 0, paid - self._paid)
      self._paid = paid
    reward[slot < 0] = 0
    seen = {name: x[self._seats] for name, x in step.observation.items()}
    return {
      "observation": seen | drawn,
      "concealed": step.frame.concealed_from(slot),
      "step_type": step_type,
      "reward": reward,
      "discount": game.by_seat(step.frame.discount, slot),
      "action": step.action[self._seats],
      "episodes": self._episodes(step.finished),
    }

  def _episodes(self, finished: loop.Finished | None) -> np.ndarray:
    episodes = np.zeros(self._shape)
    if finished is not None:
      _add_episodes(*finished[1:], episodes)
    return episodes


@jit.cached
def _add_episodes(
  seats: np.ndarray,
  returns: np.ndarray,
  lengths: np.ndarray,
  statistics: np.ndarray,
  out: np.ndarray,
) -> None:
  for g, p in np.ndindex(seats.shape):
    seat = seats[g, p]
    if seat < len(out):
      out[seat, 0], out[seat, 1], out[seat, 2] = 1, returns[g, p], lengths[g]
      for i in range(statistics.shape[2]):
        out[seat, 3 + i] = statistics[g, p, i]


def stack(rows: list[Any], axis: int = 0, by: Any = np.stack) -> Any:
  """Stacks, or joins `by` another function, nests of the same structure."""
  columns = zip(*map(tree.flatten, rows), strict=True)
  return tree.unflatten_as(rows[0], [by(c, axis) for c in columns])
