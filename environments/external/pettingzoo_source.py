"""Reads a PettingZoo parallel environment."""

from collections.abc import Mapping
from typing import Any

from dm_env import specs
from gymnasium import spaces
import numpy as np
import pettingzoo

from opre.core import errors
from opre.environments.external import leaves
from opre.environments.external import sources


class PettingZooSource:
  """A `sources.Source` whose players are the `possible_agents`, in order."""

  def __init__(self, env: pettingzoo.ParallelEnv):
    self.env = env
    self._agents = list(getattr(env, "possible_agents", ()))
    if not self._agents:
      raise errors.UserError("It must list its players in `possible_agents`.")
    actions = sources.shared(
      "action space", [env.action_space(agent) for agent in self._agents]
    )
    if not isinstance(actions, spaces.Discrete):
      raise sources.not_discrete(actions)
    observation = sources.shared(
      "observation space",
      [env.observation_space(agent) for agent in self._agents],
    )
    self.num_players = len(self._agents)
    self.num_actions = int(actions.n)
    self.observation_spec = _spec(observation)
    self._first_action = int(actions.start)

  def reset(self, seed: int) -> dict[int, sources.Report]:
    observations, infos = _dicts(
      self.env.reset(seed=seed), "reset", ("observations", "infos")
    )
    for agent in self._agents:
      if agent not in self.env.agents or agent not in observations:
        raise errors.UserError(
          f"{agent!r} is missing after reset. Players may leave early but not"
          " join late: start each episode with all of `possible_agents`."
        )
    return {
      player: sources.Report(player, observations[agent], infos.get(agent, {}))
      for player, agent in enumerate(self._agents)
    }

  def step(self, actions: Mapping[int, int]) -> dict[int, sources.Report]:
    by_agent = {
      self._agents[player]: self._first_action + action
      for player, action in actions.items()
    }
    observations, rewards, terminations, truncations, infos = _dicts(
      self.env.step(by_agent),
      "step",
      ("observations", "rewards", "terminations", "truncations", "infos"),
    )
    remaining = set(self.env.agents)
    for agent in (remaining | rewards.keys()) - by_agent.keys():
      is_out = terminations.get(agent) or truncations.get(agent)
      if agent not in self._agents:
        raise errors.UserError(
          f"{agent!r} is in `agents` or the rewards, but not in"
          " `possible_agents`. Use the same names in all three."
        )
      if np.any(rewards.get(agent)):
        raise sources.came_back(agent, f"is paid {rewards[agent]}")
      if agent in remaining and agent in observations and not is_out:
        raise sources.came_back(agent, "is among the live `agents` again")
    reports = {}
    for player in actions:
      agent = self._agents[player]
      truncated = bool(truncations.get(agent))
      dropped = agent not in remaining and not truncated
      ended = bool(terminations.get(agent)) or dropped
      reports[player] = sources.Report(
        player,
        observations.get(agent),
        infos.get(agent, {}),
        rewards.get(agent, 0.0),
        discount=float(not ended),
        last=ended or truncated,
      )
    return reports


def _dicts(result: Any, method: str, names: tuple[str, ...]) -> Any:
  if not (
    isinstance(result, tuple | list)
    and len(result) == len(names)
    and all(isinstance(part, Mapping) for part in result)
  ):
    raise errors.UserError(
      f"`{method}` must return ({', '.join(names)}), each a dict by agent."
    )
  return result


def _spec(space: spaces.Space) -> Any:
  """Returns a Gymnasium space as a nest of dm_env specs."""
  match space:
    case spaces.Dict():
      return {name: _spec(part) for name, part in space.items()}
    case spaces.Tuple():
      return tuple(_spec(part) for part in space)
    case spaces.Box():
      return specs.BoundedArray(space.shape, space.dtype, space.low, space.high)
    case spaces.MultiBinary():
      return specs.Array(space.shape, bool)
    case spaces.Discrete():
      return leaves.Categories((), int, space.start, space.start + space.n - 1)
    case spaces.MultiDiscrete():
      last = space.start.astype(int) + space.nvec - 1
      return leaves.Categories(space.shape, int, space.start, last)
  raise errors.UserError(
    f"The observation space {space!r:.100} is not supported. Use Box, Discrete,"
    " MultiDiscrete or MultiBinary, in any Dict or Tuple."
  )
