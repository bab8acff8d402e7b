"""What the play loop needs from a player."""

from collections.abc import Mapping
import dataclasses
from typing import Any, Protocol

import numpy as np
import tree

from opre.core import errors
from opre.core import game

State = Any  # A nest of arrays with a leading seat axis, or ().


class Policy(Protocol):
  """Acts for many seats at once, in any framework.

  No argument can carry concealed information. A class named on the command line
  is built as `Class(spec, **arguments)`, with a `game.GameSpec`.
  """

  def initial_state(self, num_seats: int) -> State:
    """Returns arrays with a leading seat axis, or ()."""

  def step(
    self,
    observation: game.Observation,
    first: np.ndarray,
    state: State,
    rng: np.random.Generator,
  ) -> tuple[np.ndarray, State]:
    """Chooses an action for each seat.

    Args:
      observation: Arrays with one row for each seat. The actions of seats that
        are between episodes or turns are ignored. In a turn-based game, so are
        their rows of the next state.
      first: bool [seats], true where a seat first acts in an episode. The
        policy resets those rows of its state itself.
      state: From `initial_state` or the last call.
      rng: The only source of randomness that keeps results repeatable.

    Returns:
      Integer actions [seats], and the next state.
    """


class Explicit(Policy, Protocol):
  """A policy that also says how it chooses, which an exact score needs."""

  def action_probabilities(
    self, observations: game.Observation, actions: np.ndarray
  ) -> np.ndarray:
    """Returns the probabilities [N, A] with which `step` acts on turn T.

    Args:
      observations: Arrays [T, N, ...], a seat's own turns from the start of an
        episode.
      actions: int [T - 1, N], what it chose on the earlier ones.
    """


@dataclasses.dataclass(frozen=True)
class Player:
  """A policy with the name that results and errors give it.

  Attributes:
    name: For example `random` or `holdout/rock_0`.
    policy: How it acts.
    info: What is known of its origin, as JSON values: `agent` (architecture),
      `population` (its run or shipped set), `version` (of that set), `steps`,
      and `resource` (what a pure opponent was paid to collect).
  """

  name: str
  policy: Policy
  info: Mapping[str, Any] = dataclasses.field(default_factory=dict)


class RandomPolicy:
  """Chooses uniformly among the legal actions."""

  def __init__(self, spec: game.GameSpec):
    self._num_actions = spec.num_actions

  def initial_state(self, num_seats: int) -> State:
    return ()

  def step(
    self,
    observation: game.Observation,
    first: np.ndarray,
    state: State,
    rng: np.random.Generator,
  ) -> tuple[np.ndarray, State]:
    if game.ACTION_MASK not in observation:
      return rng.integers(self._num_actions, size=len(first)), state
    scores = 1 + rng.random((len(first), self._num_actions))
    return np.argmax(scores * observation[game.ACTION_MASK], axis=1), state

  def action_probabilities(
    self, observations: game.Observation, actions: np.ndarray
  ) -> np.ndarray:
    legal = np.ones((actions.shape[1], self._num_actions))
    if game.ACTION_MASK in observations:
      legal *= observations[game.ACTION_MASK][-1]
    return legal / legal.sum(axis=1, keepdims=True)


def act(
  policy: Policy,
  observation: game.Observation,
  step_type: np.ndarray,
  state: State,
  rng: np.random.Generator,
  num_actions: int,
  source: str,
  turn_based: bool = False,
) -> tuple[np.ndarray, State]:
  """Calls `policy.step`, and says what `source` got wrong. Every loop does.

  If `turn_based`, only the seats whose turn it is move on to the next state.
  """
  # The policy may change its state in place.
  before = tree.map_structure(np.array, state) if turn_based else None
  result = policy.step(observation, step_type == game.FIRST, state, rng)
  if not isinstance(result, tuple) or len(result) != 2:
    raise errors.UserError(f"{source}: `step` must return (actions, state).")
  actions = checked_actions(result[0], step_type.shape, num_actions, source)
  if game.ACTION_MASK in observation:
    check_legal(actions, observation[game.ACTION_MASK], step_type, source)
  if turn_based and result[1] is not None:
    return actions, _restored(result[1], before, step_type > game.MID, source)
  return actions, result[1]


def _restored(
  after: State, before: State, waiting: np.ndarray, source: str
) -> State:
  """Returns `after`, with the rows of the waiting seats from `before`."""

  def merge(new: Any, old: np.ndarray) -> np.ndarray:
    new = np.array(new)
    if new.shape != old.shape or new.shape[:1] != waiting.shape:
      raise ValueError(f"found the shapes {old.shape} and then {new.shape}")
    new[waiting] = old[waiting]
    return new

  try:
    return tree.map_structure(merge, after, before, check_types=False)
  except (TypeError, ValueError) as error:
    raise errors.UserError(
      f"{source}: in a turn-based game the state must be (), or arrays with a "
      f"row for each seat that keep their shapes: {error!s:.100}"
    ) from error


def check_legal(
  actions: np.ndarray, mask: np.ndarray, step_type: np.ndarray, source: str
) -> None:
  """Refuses actions [N] that mask [N, A] forbids, from seats that act."""
  illegal = (mask[np.arange(len(mask)), actions] == 0) & (step_type <= game.MID)
  if illegal.any():
    raise errors.UserError(
      f"{source}: action {actions[illegal][0]} is illegal here, since "
      f"{game.ACTION_MASK!r} forbids it."
    )


def checked_actions(
  actions: Any, shape: tuple[int, ...], num_actions: int, source: str
) -> np.ndarray:
  """Returns `actions` as an integer array, or says what `source` got wrong."""
  try:
    array = np.asarray(actions)
  except ValueError as error:
    raise errors.UserError(
      f"{source}: actions must form an array of shape {shape}."
    ) from error
  if array.dtype.kind not in "iu":
    raise errors.UserError(
      f"{source}: actions must be integers, not {array.dtype}."
    )
  if array.shape != shape:
    raise errors.UserError(
      f"{source}: actions must have shape {shape}, not {array.shape}."
    )
  # A negative action becomes huge. `argmax` is quicker to call than `max`.
  unsigned = array.astype(np.uint64)
  if array.size and unsigned.item(unsigned.argmax()) >= num_actions:
    bad = array.min() if array.min() < 0 else array.max()
    raise errors.UserError(
      f"{source}: action {bad} is out of range; use 0 to {num_actions - 1}."
    )
  return array
