"""Any `game.Game` as a `dm_env.Environment`, alone or in a batch."""

import secrets
from typing import Any, Protocol, runtime_checkable

import dm_env
from dm_env import specs
import numpy as np

from opre.core import game as game_lib
from opre.core import policy
from opre.environments import checks


@runtime_checkable
class Stepper(Protocol):
  """Steps games as a dm_env does. A batch that has these methods uses its own.

  They trust their arguments. `over`, bool [G], marks the games that restart,
  and is changed to mark those that have ended.
  """

  def step_batch(
    self, actions: np.ndarray, over: np.ndarray
  ) -> dm_env.TimeStep:
    """Returns what `BatchedEnvironment.step` does, for actions [G, P]."""

  def step_single(
    self, actions: np.ndarray, over: np.ndarray
  ) -> dm_env.TimeStep:
    """Returns what `Environment.step` does, for actions [P]. G is 1."""


class _MergingStepper:
  """A `Stepper` for any batch, whose players may leave one by one."""

  def __init__(self, games: game_lib.GameBatch):
    from opre.environments import merging  # numba is slow to import.

    self._games, self._merge = games, merging.merge

  def step_batch(
    self, actions: np.ndarray, over: np.ndarray
  ) -> dm_env.TimeStep:
    frame = self._games.advance(actions, over)
    step_type = np.empty(len(actions), np.int8)
    discount = np.empty(len(actions), np.float32)
    self._merge(frame.step_type, frame.discount, over, step_type, discount)
    return dm_env.TimeStep(step_type, frame.reward, discount, frame.observation)

  def step_single(
    self, actions: np.ndarray, over: np.ndarray
  ) -> dm_env.TimeStep:
    batch = self.step_batch(actions[None], over)
    observation = {name: value[0] for name, value in batch.observation.items()}
    step_type = dm_env.StepType(batch.step_type[0])
    if step_type.first():
      return dm_env.restart(observation)
    return dm_env.TimeStep(
      step_type, batch.reward[0], batch.discount[0], observation
    )


class _Base(dm_env.Environment):
  """What both forms share. They differ in the axes before the players'."""

  def __init__(
    self, game: game_lib.Game, num_games: int, seed: int | None, batched: bool
  ):
    checks.simultaneous(game.spec, "a dm_env of all seats")
    seed = secrets.randbits(63) if seed is None else seed
    self._games = games = game.batch(num_games, seed)
    stepper = games if isinstance(games, Stepper) else _MergingStepper(games)
    self._step = stepper.step_batch if batched else stepper.step_single
    self._spec = self._games.spec
    self._axes = (num_games,) if batched else ()
    self._seats = (*self._axes, self._spec.num_players)
    self._over = np.ones(num_games, bool)

  @property
  def games(self) -> game_lib.GameBatch:
    """The games underneath. Built-in ones have `scene(g)` and `render(g)`."""
    return self._games

  def reset(self) -> dm_env.TimeStep:
    self._over[:] = True
    return self.step(np.zeros(self._seats, np.int32))

  def step(self, action: Any) -> dm_env.TimeStep:
    """Plays one step. A game that was over restarts instead."""
    actions = policy.checked_actions(
      action, self._seats, self._spec.num_actions, self._spec.name
    )
    return self._step(actions, self._over)

  def observation_spec(self) -> dict[str, specs.Array]:
    return {
      name: _stacked(spec, self._seats)
      for name, spec in self._spec.observation.items()
    }

  def action_spec(self) -> specs.BoundedArray:
    last = self._spec.num_actions - 1
    return specs.BoundedArray(self._seats, np.int32, 0, last, "action")

  def reward_spec(self) -> specs.Array:
    return specs.Array(self._seats, np.float32, "reward")

  def discount_spec(self) -> specs.BoundedArray:
    return specs.BoundedArray(self._axes, np.float32, 0, 1, "discount")

  def close(self) -> None:
    game_lib.close(self._games)


class Environment(_Base):
  """One game. Actions, rewards and observations have a leading player axis.

  The episode lasts until every player has left. The discount is a scalar: 0
  when the episode ends, and 1 when it is cut off.
  """

  def __init__(self, game: game_lib.Game, seed: int | None = None):
    super().__init__(game, 1, seed, batched=False)


class BatchedEnvironment(_Base):
  """G games. Every field of a time step, `step_type` too, has a game axis.

  On the step after its LAST a game restarts and ignores its actions. A FIRST
  step has reward 0 and discount 1.
  """

  def __init__(
    self, game: game_lib.Game, num_games: int, seed: int | None = None
  ):
    super().__init__(game, num_games, seed, batched=True)


def _stacked(spec: specs.Array, axes: tuple[int, ...]) -> specs.Array:
  shape = (*axes, *spec.shape)
  if isinstance(spec, specs.BoundedArray):
    return specs.BoundedArray(
      shape, spec.dtype, spec.minimum, spec.maximum, spec.name
    )
  return specs.Array(shape, spec.dtype, spec.name)
