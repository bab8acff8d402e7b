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


class Agents:
  """What both of PettingZoo's forms say of their players.

  Attributes:
    env: The user's object.
    agents: Its `possible_agents`, which are the players, in order.
    players: As in `sources.Source`.
    first_actions: Each agent's lowest action.
  """

  def __init__(self, env: pettingzoo.ParallelEnv | pettingzoo.AECEnv):
    self.env: Any = env
    self.agents = list(getattr(env, "possible_agents", ()))
    if not self.agents:
      raise errors.UserError("It must list its players in `possible_agents`.")
    self.players, self.first_actions = list[sources.Player](), list[int]()
    for agent in self.agents:
      actions = env.action_space(agent)
      if not isinstance(actions, spaces.Discrete):
        raise sources.not_discrete(actions)
      seen = _spec(env.observation_space(agent))
      self.players.append(sources.Player(str(agent), int(actions.n), seen))
      self.first_actions.append(int(actions.start))


class PettingZooSource(Agents):
  """A `sources.Source` for a parallel environment."""

  turn_based = False

  def reset(self, seed: int) -> list[sources.Report]:
    observations, infos = _dicts(
      self.env.reset(seed=seed), "reset", ("observations", "infos")
    )
    for agent in self.agents:
      if agent not in self.env.agents or agent not in observations:
        raise errors.UserError(
          f"{agent!r} is missing after reset. Players may leave early but not"
          " join late: start each episode with all of `possible_agents`."
        )
    return [
      sources.Report(player, observations[agent], infos.get(agent, {}))
      for player, agent in enumerate(self.agents)
    ]

  def step(self, actions: Mapping[int, int]) -> list[sources.Report]:
    by_agent = {
      self.agents[player]: self.first_actions[player] + action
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
      if agent not in self.agents:
        raise errors.UserError(
          f"{agent!r} is in `agents` or the rewards, but not in"
          " `possible_agents`. Use the same names in all three."
        )
      if np.any(rewards.get(agent)):
        raise sources.came_back(agent, f"is paid {rewards[agent]}")
      if agent in remaining and agent in observations and not is_out:
        raise sources.came_back(agent, "is among the live `agents` again")
    reports = []
    for player in actions:
      agent = self.agents[player]
      truncated = bool(truncations.get(agent))
      dropped = agent not in remaining and not truncated
      ended = bool(terminations.get(agent)) or dropped
      report = sources.Report(
        player,
        observations.get(agent),
        infos.get(agent, {}),
        rewards.get(agent, 0.0),
        discount=float(not ended),
        last=ended or truncated,
      )
      reports.append(report)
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
  """Returns a Gymnasium space as dm_env specs, as far as it has any."""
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
  return space
