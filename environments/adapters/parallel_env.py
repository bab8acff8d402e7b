"""A game as a PettingZoo `ParallelEnv`."""

from collections.abc import Iterable, Mapping
import secrets
from typing import Any

from gymnasium import spaces
import numpy as np
import pettingzoo

from opre.core import errors
from opre.core import game as game_lib
from opre.core import policy
from opre.environments import checks
from opre.environments.adapters import conversions

_ByAgent = dict[str, Any]


class ParallelEnv(pettingzoo.ParallelEnv):
  """Agents are `player_0`, `player_1` and so on.

  An ending is a termination and a cut-off is a truncation. The info of an
  agent's last step holds its `episode_statistics`.
  """

  def __init__(self, game: game_lib.Game, render_mode: str | None = None):
    checks.simultaneous(game.spec, "a parallel environment")
    self._game = game
    self._spec = game.spec
    self._games: game_lib.GameBatch | None = None
    self._seats = {f"player_{p}": p for p in range(self._spec.num_players)}
    self.metadata = conversions.metadata(game, render_mode)
    self.metadata["is_parallelizable"] = True
    self.render_mode = render_mode
    self.possible_agents = list(self._seats)
    self.agents: list[str] = []
    self.observation_spaces = {
      agent: conversions.observation_space(self._spec) for agent in self._seats
    }
    self.action_spaces = {
      agent: spaces.Discrete(self._spec.num_actions) for agent in self._seats
    }

  def observation_space(self, agent: str) -> spaces.Space:
    return self.observation_spaces[agent]

  def action_space(self, agent: str) -> spaces.Space:
    return self.action_spaces[agent]

  def reset(
    self, seed: int | None = None, options: dict[str, Any] | None = None
  ) -> tuple[_ByAgent, _ByAgent]:
    if seed is not None or self._games is None:
      seed = secrets.randbits(63) if seed is None else seed
      self._games = self._game.batch(1, seed)
    actions = np.zeros((1, len(self._seats)), int)
    frame = self._games.advance(actions, np.ones(1, bool))
    self.agents = list(self._seats)
    infos: _ByAgent = {agent: {} for agent in self.agents}
    return self._observations(frame, self.agents), infos

  def step(
    self, actions: Mapping[str, Any]
  ) -> tuple[_ByAgent, _ByAgent, _ByAgent, _ByAgent, _ByAgent]:
    """Bad actions leave the game as it was."""
    if self._games is None or not self.agents:
      raise errors.UserError("No episode is under way: call `reset`.")
    frame = self._games.advance(self._joint(actions), np.zeros(1, bool))
    acted, self.agents = self.agents, []
    rewards, terminations, truncations = {}, {}, {}
    infos: _ByAgent = {agent: {} for agent in acted}
    for agent in acted:
      seat = 0, self._seats[agent]
      last = bool(frame.step_type[seat] == game_lib.LAST)
      rewards[agent] = float(frame.reward[seat])
      terminations[agent] = last and not frame.discount[seat]
      truncations[agent] = last and not terminations[agent]
      if last:
        statistics = conversions.named(self._spec, frame.statistics[seat])
        infos[agent][conversions.STATISTICS] = statistics
      else:
        self.agents.append(agent)
    observations = self._observations(frame, acted)
    return observations, rewards, terminations, truncations, infos

  def render(self) -> np.ndarray | None:
    return conversions.render(self._games) if self.render_mode else None

  def close(self) -> None:
    game_lib.close(self._games)
    self._games = None

  def _joint(self, actions: Any) -> np.ndarray:
    """Returns actions [1, P]. Those of agents that have left are ignored."""
    if not isinstance(actions, Mapping):
      raise errors.UserError(
        f"Actions must be a dict by agent, not a {type(actions).__name__}."
      )
    for agent in actions:
      if agent not in self._seats:
        raise errors.unknown("agent", str(agent), self._seats)
    joint = np.zeros((1, len(self._seats)), int)
    for agent in self.agents:
      if agent not in actions:
        raise errors.UserError(
          f"{agent} has no action. Give one for each of `env.agents`."
        )
      joint[0, self._seats[agent]] = policy.checked_actions(
        actions[agent], (), self._spec.num_actions, agent
      )
    return joint

  def _observations(
    self, frame: game_lib.BatchedTimeStep, agents: Iterable[str]
  ) -> _ByAgent:
    arrays = conversions.in_space(frame.observation)
    return {
      agent: conversions.row(arrays, 0, self._seats[agent]) for agent in agents
    }
