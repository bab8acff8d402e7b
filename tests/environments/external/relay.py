"""A turn-based game that keeps a ledger, against which tests hold the rest."""

import dataclasses

from gymnasium import spaces
import numpy as np
import pettingzoo

NAME = f"{__name__}:Relay"
LEDGER = {}  # Every episode, by its seed.


@dataclasses.dataclass
class Episode:
  """The mover and everyone's pay for each move, and the actions so far."""

  movers: list
  pay: np.ndarray
  is_cut: bool
  actions: list

  def turns(self, seat):
    return [move for move, mover in enumerate(self.movers) if mover == seat]

  def earned(self, seat, move):
    """Returns a seat's pay from one of its moves up to its next, or the end."""
    later = [each for each in self.turns(seat) if each > move]
    return self.pay[move : min(later, default=None), seat].sum()


class Relay(pettingzoo.AECEnv):
  """Three players make one to six moves in any order, and each pays them all.

  A player observes [episode, seat, moves so far], always in the same buffer.
  The action `moves % 3` is illegal. A third of the episodes are cut off.
  """

  possible_agents = ["runner_0", "runner_1", "runner_2"]

  def __init__(self):
    self._buffer = np.zeros(3, np.int32)

  def action_space(self, agent):
    return spaces.Discrete(3)

  def observation_space(self, agent):
    trace = spaces.Box(0, 2**31 - 1, (3,), np.int32)
    return spaces.Dict(trace=trace, action_mask=spaces.MultiBinary(3))

  def reset(self, seed=None, options=None):
    rng = np.random.default_rng(seed)
    movers = rng.integers(3, size=rng.integers(1, 7)).tolist()
    pay = rng.integers(-9, 10, (len(movers), 3))
    self._seed, self._episode = seed, Episode(movers, pay, seed % 3 == 0, [])
    LEDGER[seed] = self._episode
    self.agents = list(self.possible_agents)
    self.rewards = dict.fromkeys(self.agents, 0)
    self._cumulative_rewards = dict.fromkeys(self.agents, 0)
    self.terminations = dict.fromkeys(self.agents, False)
    self.truncations = dict.fromkeys(self.agents, False)
    self.infos = {agent: {} for agent in self.agents}
    self.agent_selection = self.agents[movers[0]]

  def observe(self, agent):
    moves = len(self._episode.actions)
    self._buffer[:] = self._seed, self.possible_agents.index(agent), moves
    mask = (np.arange(3) != moves % 3) * (agent == self.agent_selection)
    return {"trace": self._buffer, "action_mask": mask}

  def step(self, action):
    agent, episode = self.agent_selection, self._episode
    if self.terminations[agent] or self.truncations[agent]:
      return self._was_dead_step(action)
    move = len(episode.actions)
    assert action != move % 3, "illegal"
    episode.actions.append(action)
    self._cumulative_rewards[agent] = 0
    self.rewards = dict(zip(self.agents, episode.pay[move], strict=True))
    self._accumulate_rewards()
    if move + 1 < len(episode.movers):
      self.agent_selection = self.agents[episode.movers[move + 1]]
    else:
      flags = self.truncations if episode.is_cut else self.terminations
      flags.update(dict.fromkeys(self.agents, True))


class Alternating:
  """Takes the lowest and highest legal action by turns. Counts in place."""

  def initial_state(self, num_seats):
    return {"turns": np.zeros(num_seats, int)}

  def step(self, observation, first, state, rng):
    state["turns"][first] = 0
    state["turns"] += 1
    legal = observation["action_mask"]
    lowest, highest = legal.argmax(axis=1), 2 - legal[:, ::-1].argmax(axis=1)
    return np.where(state["turns"] % 2, lowest, highest), state

  @staticmethod
  def actions(episode, seat):
    """Returns what it takes in a seat, if it counts only its own turns."""
    return [
      [action for action in range(3) if action != move % 3][turn % 2]
      for turn, move in enumerate(episode.turns(seat))
    ]
