"""One seat against opponents, as a `dm_env.Environment`."""

import secrets
from typing import Any

import dm_env
from dm_env import specs
import numpy as np

from opre.core import game as game_lib
from opre.core import policy
from opre.environments.adapters import conversions
from opre.environments.adapters import single_seat


class Environment(dm_env.Environment):
  """An ordinary one-player environment. See `single_seat.SingleSeat`."""

  def __init__(
    self,
    game: game_lib.Game,
    opponents: single_seat.Opponents = None,
    seed: int | None = None,
  ):
    self._spec = game.spec
    self._seats = single_seat.SingleSeat(
      game,
      single_seat.as_players(opponents, self._spec),
      num_games=1,
      seed=secrets.randbits(63) if seed is None else seed,
    )
    self._over = True

  @property
  def games(self) -> game_lib.GameBatch:
    """The game underneath. Built-in ones have `scene()` and `render()`."""
    return self._seats.games

  @property
  def game_spec(self) -> game_lib.GameSpec:
    return self._spec

  def concealed(self) -> game_lib.Observation:
    """Returns the latest step's concealed input [others, ...], for a critic."""
    return conversions.row(self._seats.concealed(), 0)

  def reset(self) -> dm_env.TimeStep:
    view = self._seats.reset()
    self._over = False
    return dm_env.restart(conversions.row(view.observation, 0))

  def step(self, action: Any) -> dm_env.TimeStep:
    if self._over:
      return self.reset()
    action = policy.checked_actions(
      action, (), self._spec.num_actions, self._spec.name
    )
    view = self._seats.step(action[None])
    step_type = dm_env.StepType(view.step_type[0])
    self._over = step_type.last()
    observation = conversions.row(view.observation, 0)
    return dm_env.TimeStep(
      step_type, view.reward[0], view.discount[0], observation
    )

  def observation_spec(self) -> dict[str, specs.Array]:
    return dict(self._spec.observation)

  def action_spec(self) -> specs.DiscreteArray:
    return specs.DiscreteArray(self._spec.num_actions, np.int32, "action")

  def reward_spec(self) -> specs.Array:
    return specs.Array((), np.float32, "reward")

  def discount_spec(self) -> specs.BoundedArray:
    return specs.BoundedArray((), np.float32, 0, 1, "discount")

  def close(self) -> None:
    game_lib.close(self.games)
