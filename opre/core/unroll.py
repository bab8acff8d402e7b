"""The experience that actors send to a learner."""

from typing import Any, NamedTuple

import numpy as np

from opre.core import architecture as architecture_lib

# What `Unroll.episodes` holds ahead of the game's own statistics.
EPISODE_FIELDS = ("episodes", "return", "length")


class Unroll(NamedTuple):
  """T + 1 rows of B seats. The last row is the first of the next unroll.

  A seat's rows run on from one episode to the next. An episode's last
  observation has a LAST row of its own, and a seat that waits for a game has
  IDLE rows. Nothing is learned from either, but a cut-off bootstraps from LAST.

  In a turn-based game a seat's rows are its own turns. None is IDLE, and an
  ending has no LAST row: the next FIRST row has its reward, and discount 0.

  Attributes:
    observation: Arrays [T + 1, B, ...].
    concealed: Arrays [T + 1, B, others, ...], for the critic alone.
    step_type: int8 [T + 1, B], as in `game.BatchedTimeStep`.
    reward: float32 [T + 1, B], earned on the way to this row.
    discount: float32 [T + 1, B], 0 where the way to this row ended the episode.
    previous_action: int32 [T + 1, B], -1 on an episode's first row.
    action: int32 [T + 1, B], taken on this row.
    log_prob: float32 [T + 1, B], of that action as the actor chose it.
    state: The recurrent state before the first row, as arrays [B, ...].
    episodes: float64 [B, fields], sums over the episodes that ended here of
      `EPISODE_FIELDS` and the game's statistics, without pseudo-rewards.
    updates: int64 [], the updates behind the weights that acted.
  """

  observation: Any
  concealed: Any
  step_type: Any
  reward: Any
  discount: Any
  previous_action: Any
  action: Any
  log_prob: Any
  state: Any
  episodes: Any
  updates: Any


def zeros(
  architecture: architecture_lib.Architecture, state: Any, num_seats: int = 1
) -> Unroll:
  """Returns one row with the structure and types of a network's unrolls."""
  spec, rows = architecture.spec, (1, num_seats)
  row, number = np.zeros(rows, np.int32), np.zeros(rows, np.float32)
  hidden, others = spec.concealed, 1
  if hidden is None:
    hidden, others = spec.observation, spec.num_players - 1
  seen = {
    name: np.zeros((*rows, *x.shape), x.dtype)
    for name, x in spec.observation.items()
  }
  concealed = {
    name: np.zeros((*rows, others, *x.shape), x.dtype)
    for name, x in hidden.items()
    if others
  }
  observation = {item.name: row for item in architecture.recorded} | seen
  steps = (row.astype(np.int8), number, number, row, row, number)
  return Unroll(observation, concealed, *steps, state, episodes=0, updates=0)
