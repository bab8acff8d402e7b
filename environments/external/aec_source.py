"""Reads a turn-based PettingZoo environment."""

from collections.abc import Iterator, Mapping
from typing import Any

import pettingzoo

from opre.core import errors
from opre.environments.external import pettingzoo_source
from opre.environments.external import sources


class AecSource(pettingzoo_source.Agents):
  """A `sources.Source` that plays as PettingZoo's own loop does.

  An agent's rewards are those that `last` gives it, on its turns and when it
  leaves. One that is not yet among the `agents` is waiting for its first turn.
  """

  turn_based = True

  def __init__(self, env: pettingzoo.AECEnv):
    super().__init__(env)
    self._players = {agent: p for p, agent in enumerate(self.agents)}
    self._joined: set[Any] = set()
    self._left: set[Any] = set()

  def reset(self, seed: int) -> Iterator[sources.Report]:
    self.env.reset(seed=seed)
    self._joined, self._left = set(), set()
    return self._reports()

  def step(self, actions: Mapping[int, int]) -> Iterator[sources.Report]:
    ((player, action),) = actions.items()
    self.env.step(self.first_actions[player] + action)
    return self._reports()

  def _reports(self) -> Iterator[sources.Report]:
    """Steps past the agents that leave, as far as one that is to act."""
    env, mover = self.env, None
    self._joined.update(env.agents)
    while mover is None and not self._left.issuperset(env.agents):
      agent = env.agent_selection
      if agent not in self._players:
        raise errors.UserError(
          f"`agent_selection` is {agent!r}, which is not in `possible_agents`."
        )
      if agent in self._left:
        raise sources.came_back(agent, "has a turn again")
      observation, reward, ended, cut, info = env.last()
      last = bool(ended or cut)
      report = sources.Report(
        self._players[agent], observation, info, reward, float(not ended), last
      )
      yield report
      if last:
        self._left.add(agent)
        env.step(None)
      else:
        mover = report
    for agent, player in self._players.items():
      if agent in self._left or (mover and mover.player == player):
        continue
      if mover is None or (agent in self._joined and agent not in env.agents):
        self._left.add(agent)
        yield sources.Report(player, None, {}, discount=0.0, last=True)
      elif agent in env.agents and not _names_concealed(mover):
        yield sources.Report(player, env.observe(agent), {}, waits=True)


def _names_concealed(report: sources.Report) -> bool:
  """If so, no critic needs to see the players that wait."""
  return any(
    isinstance(part, Mapping) and sources.CONCEALED in part
    for part in (report.observation, report.info)
  )
