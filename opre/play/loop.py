"""The play loop behind training, evaluation, tournaments and analysis."""

from collections.abc import Sequence
import itertools
from typing import Any, NamedTuple

import numpy as np

from opre.core import game
from opre.core import jit
from opre.core import policy
from opre.core import seeding
from opre.core import world
from opre.play import seating as seating_lib


class Finished(NamedTuple):
  """The N episodes that ended on one step.

  Attributes:
    episode_id: int [N], the order in which their lineups were drawn.
    seats: int [N, P].
    returns: float64 [N, P].
    lengths: int [N].
    statistics: float32 [N, P, statistics].
  """

  episode_id: np.ndarray
  seats: np.ndarray
  returns: np.ndarray
  lengths: np.ndarray
  statistics: np.ndarray


class Step(NamedTuple):
  """One step, with a leading seat axis where not stated otherwise.

  Attributes:
    frame: The games, [G, P, ...].
    slot: Each seat's `g * P + p`, or -1 if it waits.
    step_type: As in `game.BatchedTimeStep`.
    observation: What each seat saw. A waiting seat has some other's.
    action: What each seat chose.
    finished: The episodes that ended here, if any.
  """

  frame: game.BatchedTimeStep
  slot: np.ndarray
  step_type: np.ndarray
  observation: game.Observation
  action: np.ndarray
  finished: Finished | None


@jit.cached
def _step_types(step_type: np.ndarray, slot: np.ndarray) -> np.ndarray:
  found, players = np.full(len(slot), game.IDLE, np.int8), step_type.shape[1]
  for n, at in enumerate(slot):
    if at >= 0:
      found[n] = step_type[at // players, at % players]
  return found


@jit.cached
def _ending(step_type: np.ndarray, seats: np.ndarray) -> np.ndarray:
  """Returns the seated games whose last players leave on this step."""
  games, count = np.empty(len(seats), np.int64), 0
  for g in range(len(seats)):
    lowest = game.IDLE
    for p in range(seats.shape[1]):
      lowest = min(lowest, step_type[g, p])
    if lowest == game.LAST and seats[g, 0] >= 0:
      games[count] = g
      count += 1
  return games[:count]


class PolicySeats:
  """A player's fixed run of seats, and its recurrent state for them.

  A policy's `step` is called with the same rows every time. One whose
  `advances` is true has its `advance` called instead, as `Behaviour` defines
  it, for only the seats that act.
  """

  def __init__(self, player: policy.Player, num_seats: int):
    self.num_seats = num_seats
    self.seat(player)

  def seat(self, player: policy.Player) -> None:
    """Hands the block to `player`. Call it only while all its seats wait."""
    self.player = player
    self._source = f"Player {player.name!r}"
    self.state = player.policy.initial_state(self.num_seats)
    # A subclass or a wrapper may have its own `step`, which must be called.
    own = "advance" in vars(type(player.policy))
    self._advances = own and getattr(player.policy, "advances", False)

  def act(
    self,
    observation: game.Observation,
    step_type: np.ndarray,
    num_actions: int,
    rng: np.random.Generator,
    turn_based: bool = False,
  ) -> np.ndarray:
    """Returns an action for each seat."""
    acting = (step_type <= game.MID).nonzero()[0]
    actions = np.zeros(self.num_seats, np.int32)
    if not len(acting):
      return actions
    acts: Any = self.player.policy
    if self._advances:
      seen = {name: x.take(acting, 0) for name, x in observation.items()}
      first = step_type.take(acting) == game.FIRST
      actions[acting] = acts.advance(seen, first, acting, self.state, rng)
      if (mask := observation.get(game.ACTION_MASK)) is not None:
        policy.check_legal(actions, mask, step_type, self._source)
    else:
      given = acts, observation, step_type, self.state, rng, num_actions
      actions[:], self.state = policy.act(*given, self._source, turn_based)
    return actions


class Loop:
  """Advances a batch of games, calling each block's policy once a step."""

  def __init__(
    self,
    games: game.GameBatch,
    blocks: Sequence[PolicySeats],
    seating: seating_lib.Seating,
    seed: int,
  ):
    """Seats are numbered block by block, as `seating` numbers them."""
    self.games = games
    self._seating = seating
    ends = itertools.accumulate(block.num_seats for block in blocks)
    self._blocks = [
      (
        block,
        slice(end - block.num_seats, end),
        np.random.default_rng(seeding.derive(seed, "block", index)),
      )
      for index, (block, end) in enumerate(zip(blocks, ends, strict=True))
    ]
    self._actions = np.zeros(seating.seats.shape, np.int32)
    self._returns = np.zeros(seating.seats.shape)
    self._began = np.zeros(games.num_games, np.int64)
    self._steps = 0

  def step(self) -> Step:
    """Starts what games it can, advances the rest, and has every seat act."""
    restart = self._seating.fill()
    frame = self.games.advance(self._actions, restart)
    self._steps += 1
    self._began[restart] = self._steps
    self._returns += frame.reward

    slot = self._seating.slot.copy()
    step_type = _step_types(frame.step_type, slot)
    observation = frame.seen_by(slot)
    action = np.empty(len(slot), np.int32)
    spec = self.games.spec
    for block, seats, rng in self._blocks:
      if (shown := world.as_seen_by(block.player, frame)) is frame:
        seen = {name: array[seats] for name, array in observation.items()}
      else:
        seen = shown.seen_by(slot[seats])
      action[seats] = block.act(
        seen, step_type[seats], spec.num_actions, rng, spec.turn_based
      )
    self._actions = action.take(self._seating.seats)
    finished = self._finish(frame)
    return Step(frame, slot, step_type, observation, action, finished)

  def _finish(self, frame: game.BatchedTimeStep) -> Finished | None:
    games = _ending(frame.step_type, self._seating.seats)
    if not len(games):
      return None
    finished = Finished(
      episode_id=self._seating.episode_id.take(games, 0),
      seats=self._seating.seats.take(games, 0),
      returns=self._returns.take(games, 0),
      lengths=self._steps - self._began[games],
      statistics=frame.statistics.take(games, 0),
    )
    self._returns[games] = 0
    self._seating.release(games)
    return finished
