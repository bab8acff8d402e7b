"""Cuts the play loop's rows into unrolls."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import tree

from opre.core import errors
from opre.core import game
from opre.core import unroll as unroll_lib
from opre.play import loop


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
  """Records the first seats of a play loop, with what they could not see."""

  def __init__(
    self, spec: game.GameSpec, unroll_length: int, pseudo_rewards: np.ndarray
  ):
    """Starts with no rows.

    Args:
      spec: The game.
      unroll_length: T.
      pseudo_rewards: [seats, statistics], what each recorded seat is paid for
        one more of each statistic.
    """
    num_seats = len(pseudo_rewards)
    self._seats = slice(num_seats)
    self._num_players = spec.num_players
    self._length = unroll_length + 1
    self._pay = pseudo_rewards if pseudo_rewards.any() else None
    self._paid = np.zeros(num_seats)
    self._action = np.full(num_seats, -1, np.int32)
    self._episodes = np.zeros(
      (num_seats, len(unroll_lib.EPISODE_FIELDS) + len(spec.statistics))
    )
    players = np.arange(spec.num_players)
    self._others = np.array([np.delete(players, p) - p for p in players])
    self._rows: list[dict[str, Any]] = []

  @property
  def rows_needed(self) -> int:
    return self._length - len(self._rows)

  def add(self, row: loop.Row, log_prob: np.ndarray) -> None:
    """Adds a row, with the log probability of each recorded seat's action."""
    slot, step_type = row.slot[self._seats], row.step_type[self._seats]
    first = step_type == game.FIRST
    reward = loop.by_seat(row.frame.reward, slot)
    if self._pay is not None:
      statistics = loop.by_seat(row.frame.statistics, slot)
      paid = np.einsum("ij,ij->i", statistics, self._pay)
      reward += np.where(first, 0, paid - self._paid)
      self._paid = paid
    reward[step_type == game.IDLE] = 0
    previous_action = np.where(first, np.int32(-1), self._action)
    self._action = row.action[self._seats]
    self._rows.append(
      {
        "observation": {k: v[self._seats] for k, v in row.observation.items()},
        "concealed": self._concealed(row.frame, slot),
        "step_type": step_type,
        "reward": reward,
        "discount": loop.by_seat(row.frame.discount, slot),
        "previous_action": previous_action,
        "action": self._action,
        "log_prob": log_prob,
      }
    )
    if row.finished is not None:
      self._count(row.finished)

  def take(self) -> tuple[Mapping[str, Any], np.ndarray]:
    """Returns the columns [T + 1, seats, ...] and the episode sums.

    The last row stays, as the first of the next unroll.
    """
    columns = stack(self._rows)
    episodes, self._episodes = self._episodes, np.zeros_like(self._episodes)
    del self._rows[:-1]
    return columns, episodes

  def _concealed(
    self, frame: game.BatchedTimeStep, slot: np.ndarray
  ) -> game.Observation:
    if frame.concealed is not None:
      arrays, places = frame.concealed, slot[:, None]
    else:
      arrays = frame.observation
      places = slot[:, None] + self._others[slot % self._num_players]
    return {
      k: loop.by_seat(v, places) for k, v in arrays.items() if places.size
    }

  def _count(self, finished: loop.Finished) -> None:
    games, players = np.nonzero(finished.seats < len(self._episodes))
    seats = finished.seats[games, players]
    self._episodes[seats] += np.column_stack(
      [
        np.ones(len(seats)),
        finished.returns[games, players],
        finished.lengths[games],
        finished.statistics[games, players],
      ]
    )


def stack(rows: list[Any], axis: int = 0) -> Any:
  """Stacks nests of arrays that have the same structure."""
  columns = zip(*map(tree.flatten, rows), strict=True)
  return tree.unflatten_as(rows[0], [np.stack(c, axis) for c in columns])
