"""One seat against opponents, as Gymnasium environments."""

from typing import Any

import gymnasium
from gymnasium import spaces
from gymnasium import vector
import numpy as np

from opre.core import errors
from opre.core import game as game_lib
from opre.core import policy
from opre.environments import checks
from opre.environments.adapters import conversions
from opre.environments.adapters import single_seat

_Info = dict[str, Any]


class _Base:
  """What both forms share: a `SingleSeat` that a seeded reset makes anew."""

  def __init__(
    self,
    game: game_lib.Game,
    opponents: single_seat.Opponents = None,
    render_mode: str | None = None,
  ):
    self._game = game
    self._spec = game.spec
    self._seats: single_seat.SingleSeat | None = None
    self.opponents = single_seat.as_players(opponents, self._spec)
    self.metadata = conversions.metadata(game, render_mode)
    self.render_mode = render_mode
    self.observation_space: Any = conversions.observation_space(self._spec)
    self.action_space: Any = spaces.Discrete(self._spec.num_actions)

  def _begin(
    self, num_games: int, seed: int | None, rng: np.random.Generator
  ) -> single_seat.View:
    if seed is not None or self._seats is None:
      self._seats = single_seat.SingleSeat(
        self._game, self.opponents, num_games, int(rng.integers(2**63))
      )
    return self._seats.reset()

  @property
  def _begun(self) -> single_seat.SingleSeat:
    if self._seats is None:
      raise errors.UserError("No episode has begun: call `reset` first.")
    return self._seats

  def _close(self) -> None:
    if self._seats:
      game_lib.close(self._seats.games)
    self._seats = None


class Env(_Base, gymnasium.Env):
  """One game. See `single_seat.SingleSeat`.

  An info holds the user's `seat`, the names of the `opponents` in the other
  seats, and on an episode's last step its `episode_statistics`.
  """

  _over = False

  def reset(
    self, *, seed: int | None = None, options: _Info | None = None
  ) -> tuple[game_lib.Observation, _Info]:
    super().reset(seed=seed)
    view = self._begin(1, seed, self.np_random)
    self._over = False
    return self._observation(view), self._info(view)

  def step(
    self, action: Any
  ) -> tuple[game_lib.Observation, float, bool, bool, _Info]:
    if self._over:
      raise errors.UserError("The episode is over: call `reset`.")
    action = policy.checked_actions(
      action, (), self._spec.num_actions, self._spec.name
    )
    view = self._begun.step(action[None])
    self._over = bool(view.step_type[0] == game_lib.LAST)
    terminated = self._over and not view.discount[0]
    return (
      self._observation(view),
      float(view.reward[0]),
      terminated,
      self._over and not terminated,
      self._info(view),
    )

  def render(self) -> Any:
    return conversions.render(self._begun.games) if self.render_mode else None

  def close(self) -> None:
    self._close()

  def _observation(self, view: single_seat.View) -> game_lib.Observation:
    return conversions.row(conversions.in_space(view.observation), 0)

  def _info(self, view: single_seat.View) -> _Info:
    info: _Info = {
      "seat": int(self._begun.seat[0]),
      "opponents": [self.opponents[i].name for i in self._begun.drawn[0]],
    }
    if self._over:
      statistics = conversions.named(self._spec, view.statistics[0])
      info[conversions.STATISTICS] = statistics
    return info


class VectorEnv(_Base, vector.VectorEnv):
  """`num_envs` games that step in one call, and restart on the next step.

  Infos are those of `Env` as arrays, with Gymnasium's `_name` masks, except
  that `opponents` holds indices [num_envs, P - 1] into `self.opponents`.
  """

  def __init__(
    self,
    game: game_lib.Game,
    opponents: single_seat.Opponents = None,
    *,
    num_envs: int,
    render_mode: str | None = None,
  ):
    super().__init__(game, opponents, render_mode)
    checks.count(num_envs, name="num_envs")
    self.metadata["autoreset_mode"] = vector.AutoresetMode.NEXT_STEP
    self.num_envs = int(num_envs)
    self.single_observation_space = self.observation_space
    self.single_action_space = self.action_space
    self.observation_space, self.action_space = (
      vector.utils.batch_space(space, self.num_envs)
      for space in (self.single_observation_space, self.single_action_space)
    )

  def reset(
    self, *, seed: int | None = None, options: _Info | None = None
  ) -> tuple[game_lib.Observation, _Info]:
    if options and "reset_mask" in options:
      raise errors.UserError(
        "`reset_mask` is not supported: finished games restart by themselves."
      )
    if seed is not None and (not isinstance(seed, int) or seed < 0):
      raise errors.UserError(
        f"seed must be one integer from 0 up for all games, not {seed!r:.60}."
      )
    super().reset(seed=seed)
    view = self._begin(self.num_envs, seed, self.np_random)
    return conversions.in_space(view.observation), self._seating()

  def step(
    self, actions: Any
  ) -> tuple[game_lib.Observation, np.ndarray, np.ndarray, np.ndarray, _Info]:
    view = self._begun.step(actions)
    over = view.step_type == game_lib.LAST
    terminated = over & (view.discount == 0)
    info = self._seating()
    if over.any():
      statistics: _Info = {}
      for name, values in zip(
        self._spec.statistics, view.statistics.T, strict=True
      ):
        statistics |= {name: values, f"_{name}": over.copy()}
      info[conversions.STATISTICS] = statistics
      info[f"_{conversions.STATISTICS}"] = over
    observation = conversions.in_space(view.observation)
    return observation, view.reward, terminated, over & ~terminated, info

  def render(self) -> Any:
    if not self.render_mode:
      return None
    games = self._begun.games
    return tuple(conversions.render(games, g) for g in range(self.num_envs))

  def close_extras(self, **kwargs: Any) -> None:
    self._close()

  def _seating(self) -> _Info:
    return {
      "seat": self._begun.seat.copy(),
      "_seat": np.ones(self.num_envs, bool),
      "opponents": self._begun.drawn.copy(),
      "_opponents": np.ones(self.num_envs, bool),
    }
