"""Small games of the kinds that users bring."""

import dm_env
from dm_env import specs
from gymnasium import spaces
import numpy as np
import pettingzoo

from opre.environments import external


def make(name, **arguments):
  return external.make(f"{__name__}:{name}", **arguments)


class Knockout(pettingzoo.ParallelEnv):
  """Three players, who raise on an illegal action and reuse their buffers.

  Player 0 is knocked out on step 2, player 1 is dropped from `agents` on step 3
  with no flag or observation, and player 2 is cut off on step 5. Each step pays
  the action, which is 1 to 4. Two of those are legal, at random.
  """

  metadata = {"name": "knockout"}
  possible_agents = ["a", "b", "c"]

  def __init__(self, extras_in="observation"):
    self._in_info = extras_in == "info"
    self._clock = {agent: np.zeros(2) for agent in self.possible_agents}
    self._mask = {agent: np.zeros(4, np.int8) for agent in self.possible_agents}

  def action_space(self, agent):
    return spaces.Discrete(4, start=1)

  def observation_space(self, agent):
    number = spaces.Box(0, 9, ())
    public = {
      "clock": spaces.Box(0, 5, (2,), np.float64),
      "body": spaces.Dict({"seat": spaces.Discrete(3)}),
    }
    extras = {
      "action_mask": spaces.MultiBinary(4),
      "concealed": spaces.Dict({"secret": number}),
      "statistics": spaces.Dict({"pseudo_reward": number, "steps": number}),
    }
    return spaces.Dict(public if self._in_info else public | extras)

  def reset(self, seed=None, options=None):
    self._rng = np.random.RandomState(seed)
    self._t = 0
    self.agents = list(self.possible_agents)
    return self._observe(self.agents)

  def step(self, actions):
    if set(actions) != set(self.agents):
      raise AssertionError(f"Actions {actions} for the agents {self.agents}.")
    for agent, action in actions.items():
      if action < 1 or not self._mask[agent][action - 1]:
        raise AssertionError(f"Illegal action {action} by {agent}.")
    self._t += 1
    leaver = {2: "a", 3: "b", 5: "c"}.get(self._t)
    self.agents = [agent for agent in self.agents if agent != leaver]
    shown = [agent for agent in actions if (agent, leaver) != ("b", "b")]
    observations, infos = self._observe(shown)
    terminations = {agent: agent == leaver == "a" for agent in shown}
    truncations = {agent: agent == leaver == "c" for agent in shown}
    return observations, dict(actions), terminations, truncations, infos

  def _observe(self, agents):
    observations, infos = {}, {}
    for agent in agents:
      seat = self.possible_agents.index(agent)
      self._clock[agent][:] = self._t, self._rng.rand()
      self._mask[agent][:] = self._rng.permutation([1, 1, 0, 0])
      self._mask[agent] *= agent in self.agents
      extras = {
        "action_mask": self._mask[agent],
        "concealed": {"secret": seat + self._t},
        "statistics": {"pseudo_reward": 0.5 * seat, "steps": 1},
      }
      public = {"clock": self._clock[agent], "body": {"seat": seat}}
      observations[agent] = public if self._in_info else public | extras
      infos[agent] = extras if self._in_info else {}
    return observations, infos


class Constant(pettingzoo.ParallelEnv):
  """Gives both players what it was told to, `first` at a reset."""

  possible_agents = ["a", "b"]

  def __init__(
    self, space=None, first=0, then=None, reward=0, info=None, first_info=None
  ):
    self._space = spaces.Discrete(2) if space is None else space
    self._first = first
    self._then = first if then is None else then
    self._reward = reward
    self._first_info = first_info or {}
    self._info = self._first_info if info is None else info

  def action_space(self, agent):
    return spaces.Discrete(2)

  def observation_space(self, agent):
    return self._space

  def reset(self, seed=None, options=None):
    self.agents = list(self.possible_agents)
    return self._each(self._first, self._first_info)

  def step(self, actions):
    return self._each(self._then, self._reward, False, False, self._info)

  def _each(self, *values):
    return tuple(dict.fromkeys(self.agents, value) for value in values)


class Race(dm_env.Environment):
  """Pays each action. Player 0 of several leaves on step 1; step 3 is last."""

  def __init__(self, form, seed, final_discount=0.0):
    self._form = form
    self._players = 1 if form == "plain" else 2
    self._rng = np.random.RandomState(seed)
    self._final_discount = final_discount

  def action_spec(self):
    if self._form == "stacked":
      return specs.BoundedArray((2,), np.int32, 0, 2)
    spec = specs.DiscreteArray(3)
    return (spec, spec) if self._form == "listed" else spec

  def observation_spec(self):
    axis = (2,) if self._form == "stacked" else ()
    spec = {
      "seat": specs.BoundedArray(axis, np.int64, 0, 1),
      "noise": (specs.Array((*axis, 2), np.float64),),
    }
    return [spec, spec] if self._form == "listed" else spec

  def reset(self):
    self._t = 0
    return dm_env.restart(self._observe())

  def step(self, action):
    if self._form == "listed":
      for spec, item in zip(self.action_spec(), action, strict=True):
        spec.validate(item)
    else:
      self.action_spec().validate(action)
    self._t += 1
    reward = np.asarray(action, float)
    if self._t == 3:
      return dm_env.truncation(reward, self._observe(), self._final_discount)
    discount = 1.0 if self._form == "plain" else [0.0, 1.0]
    return dm_env.transition(reward, self._observe(), discount)

  def _observe(self):
    noise = self._rng.rand(2, 2)
    if self._form == "stacked":
      return {"seat": np.arange(2), "noise": (noise,)}
    listed = [{"seat": p, "noise": (noise[p],)} for p in range(2)]
    return listed if self._form == "listed" else listed[0]
