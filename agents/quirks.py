"""Varies a frozen partner's play, so that it is more than its one strategy."""

from typing import NamedTuple

import numpy as np

from opre.agents import behaviour
from opre.core import game

_HABITS = 2  # With two, a player that walks into a wall goes on to a corner.
# The chance of a habit at each step is uniform in this range, and so over 1 in
# about half of the episodes.
_STRENGTH = (0.2, 1.8)


class State(NamedTuple):
  """Each seat's episode.

  Attributes:
    own: The partner's state.
    age: [N], the moves that it has made.
    onsets: [N, 2], the ages at which it changes its option and takes up habits.
      Each is infinite in an episode without that quirk.
    strength: [N], the chance of a habit at each step from then on.
    habits: [N, 2], their actions.
  """

  own: behaviour.State
  age: np.ndarray
  onsets: np.ndarray
  strength: np.ndarray
  habits: np.ndarray


class Quirky:
  """A `policy.Policy` with two quirks, each in a share of its episodes.

  At a random moment it draws its option again. From another on, some or all of
  its moves are habits: two random actions. Neither knows anything of a game,
  but in ours they make players that mix two resources, stop in a corner, or tag
  as they walk.

  Attributes:
    advances: As in `behaviour.Behaviour`.
  """

  def __init__(
    self, partner: behaviour.Behaviour, share: float, num_actions: int
  ):
    self._partner, self._share, self._num_actions = partner, share, num_actions
    self.advances = partner.advances

  def initial_state(self, num_seats: int) -> State:
    return State(
      own=self._partner.initial_state(num_seats),
      age=np.zeros(num_seats, int),
      onsets=np.zeros((num_seats, 2)),
      strength=np.zeros(num_seats),
      habits=np.zeros((num_seats, _HABITS), np.int32),
    )

  def step(
    self,
    observation: game.Observation,
    first: np.ndarray,
    state: State,
    rng: np.random.Generator,
  ) -> tuple[np.ndarray, State]:
    _, own = self._partner.step(observation, first, state.own, rng)
    state = State(own, *map(np.copy, state[1:]))
    rows = np.arange(len(first))
    return self._vary(observation, first, rows, state, rng), state

  def advance(
    self,
    observation: game.Observation,
    first: np.ndarray,
    rows: np.ndarray,
    state: State,
    rng: np.random.Generator,
  ) -> np.ndarray:
    self._partner.advance(observation, first, rows, state.own, rng)
    return self._vary(observation, first, rows, state, rng)

  def _vary(
    self,
    observation: game.Observation,
    first: np.ndarray,
    rows: np.ndarray,
    state: State,
    rng: np.random.Generator,
  ) -> np.ndarray:
    if count := len(new := rows[first]):
      # The seat's last episode says how long one is, in any game.
      onsets = rng.integers(1, state.age[new, None] + 2, (count, 2))
      has_quirk = rng.random((count, 2)) < self._share
      state.onsets[new] = np.where(has_quirk, onsets, np.inf)
      state.strength[new] = rng.uniform(*_STRENGTH, count)
      state.habits[new] = rng.integers(self._num_actions, size=(count, _HABITS))
      state.age[new] = 0
    state.age[rows] += 1
    age, (change, onset) = state.age[rows], state.onsets[rows].T
    if len(changing := rows[age == change]):
      noise = state.own.noise
      noise[changing] = rng.gumbel(size=(len(changing), noise.shape[1]))
    habit = state.habits[rows, rng.integers(_HABITS, size=len(rows))]
    lapses = (age >= onset) & (rng.random(len(rows)) < state.strength[rows])
    if (mask := observation.get(game.ACTION_MASK)) is not None:
      lapses &= mask[np.arange(len(rows)), habit] != 0
    state.own.action[rows[lapses]] = habit[lapses]
    return state.own.action.take(rows)
