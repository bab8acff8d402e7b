"""Cuts the turns of a turn-based game into unrolls with no empty rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import tree

from opre.core import game
from opre.core import unroll as unroll_lib


class Builder:
  """Gathers each seat's own turns, and makes batches of those that are full.

  Seats fill their unrolls at their own pace, each in a column of shared arrays.
  A row's reward is all that the seat earned since its previous row. An ending
  takes no row: its reward and its discount of 0 go on the seat's next FIRST.
  What a player earns before its first turn is no action's doing, and is left
  out. A cut-off keeps its LAST row, to bootstrap from.
  """

  def __init__(
    self,
    unroll_length: int,
    batch_size: int,
    num_seats: int,
    state: Any,
    keeps_endings: bool = False,
  ):
    """Starts with no rows.

    Args:
      unroll_length: T.
      batch_size: B.
      num_seats: S.
      state: The seats' initial recurrent state, as arrays [S, ...].
      keeps_endings: Whether endings have LAST rows too, for a learner that
        reads an episode's last observation.
    """
    self._length, self._batch_size = unroll_length, batch_size
    self._keeps_endings = keeps_endings
    self._width = width = 2 * num_seats + batch_size
    self._column = np.arange(num_seats)
    self._free, self._full = list(range(num_seats, width)), list[int]()
    self._row = np.zeros(num_seats, int)
    self._playing = np.zeros(num_seats, bool)
    self._owed = np.zeros(num_seats)
    self._action = np.zeros(num_seats, np.int32)
    self._timed: dict[str, Any] = {}  # Arrays [(T + 1) x width, ...].
    self._episodes = np.zeros((width, 0))
    self._updates = np.zeros(width, np.int64)
    self._structure = state
    # The state before each column's first row, and before each seat's last.
    self._next_state = [np.array(x) for x in tree.flatten(state)]
    self._state = [
      np.resize(x, (width, *x.shape[1:])) for x in self._next_state
    ]

  def add(
    self, step: Mapping[str, Any], own: slice, state: Any, updates: int
  ) -> list[unroll_lib.Unroll]:
    """Takes a step of the play loop, and returns the batches that it completes.

    Args:
      step: What `unrolls.Recorder` read, and `log_prob`.
      own: The S seats of `step` that are this builder's.
      state: Their recurrent state after the step.
      updates: The updates behind the weights that acted.
    """
    fields = _sliced(step, own)
    episodes = fields.pop("episodes")
    seats, row = self._own_rows(fields)
    if not self._timed:
      size = (self._length + 1) * self._width
      self._timed = tree.map_structure(
        lambda x: np.zeros((size, *x.shape[1:]), x.dtype), row
      )
      self._episodes = np.zeros((self._width, episodes.shape[1]))
      self._updates[:] = updates
    self._episodes[self._column] += episodes
    at = self._row[seats] * self._width + self._column[seats]
    ending = seats[self._row[seats] == self._length]
    if len(ending):  # The last row of one unroll is the first of the next.
      at = np.concatenate([at, self._renew(ending, updates)])
    _write(self._timed, at, row, np.concatenate([seats, ending]))
    self._row[seats] += 1
    due = seats[self._row[seats] == self._length]
    for kept, now in zip(self._next_state, tree.flatten(state), strict=True):
      kept[due] = np.asarray(now)[due]
    count = len(self._full) // self._batch_size
    return [self._take() for _ in range(count)]

  def _own_rows(
    self, fields: dict[str, Any]
  ) -> tuple[np.ndarray, dict[str, Any]]:
    """Returns the seats that get a row, and the fields as rows hold them."""
    kind, discount = fields["step_type"], fields["discount"]
    first, acts = kind == game.FIRST, kind <= game.MID
    leaves = (kind == game.LAST) & self._playing
    self._owed += fields["reward"] * self._playing
    self._playing = (self._playing | first) & ~leaves
    if not self._keeps_endings:
      leaves &= discount > 0
    seats = (acts | leaves).nonzero()[0]
    row = fields | {
      "reward": self._owed.astype(np.float32),
      "discount": discount * ~first,
      "previous_action": np.where(first, np.int32(-1), self._action),
    }
    self._owed[seats] = 0
    self._action[acts] = fields["action"][acts]
    return seats, row

  def _renew(self, seats: np.ndarray, updates: int) -> np.ndarray:
    """Gives these seats empty columns, which it returns."""
    self._full += self._column[seats].tolist()
    columns = np.array([self._free.pop() for _ in seats])
    self._column[seats], self._row[seats] = columns, 0
    self._episodes[columns], self._updates[columns] = 0, updates
    for start, kept in zip(self._state, self._next_state, strict=True):
      start[columns] = kept[seats]
    return columns

  def _take(self) -> unroll_lib.Unroll:
    columns = self._full[: self._batch_size]
    del self._full[: self._batch_size]
    self._free += columns
    at = np.arange(self._length + 1)[:, None] * self._width + columns
    state = [x[columns] for x in self._state]
    return unroll_lib.Unroll(
      **tree.map_structure(lambda x: x.take(at, 0), self._timed),
      state=tree.unflatten_as(self._structure, state),
      episodes=self._episodes[columns],
      updates=np.array(self._updates[columns].min()),
    )


def _sliced(arrays: Any, seats: slice) -> Any:
  """This and `_write` run on every step, for which `tree` is too slow."""
  if isinstance(arrays, dict):
    return {name: _sliced(array, seats) for name, array in arrays.items()}
  return arrays[seats]


def _write(arrays: Any, at: np.ndarray, row: Any, seats: np.ndarray) -> None:
  if isinstance(arrays, dict):
    for name, array in arrays.items():
      _write(array, at, row[name], seats)
  else:
    arrays[at] = row.take(seats, 0)
