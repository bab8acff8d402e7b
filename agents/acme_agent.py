"""Any agent of the table as Acme's roles, for one seat of one environment."""

import collections
from collections.abc import Callable, Sequence
import dataclasses
import os
from typing import Any, Protocol

import acme
from acme.utils import counting
from acme.utils import loggers
import dm_env
import numpy as np

from opre.agents import behaviour
from opre.agents import learner as learner_lib
from opre.agents import table
from opre.agents import variables
from opre.core import architecture as architecture_lib
from opre.core import config
from opre.core import game
from opre.core import seeding
from opre.core import unroll as unroll_lib
from opre.play import unrolls
from opre.runs import snapshots


class Seat(Protocol):
  """What the agent needs beyond `dm_env`. `single_seat_env` gives it."""

  @property
  def game_spec(self) -> game.GameSpec: ...

  def concealed(self) -> game.Observation:
    """Returns arrays [others, ...] for the latest step."""


class Adder:
  """Cuts one seat's steps into unrolls, and sends B of them as a batch."""

  def __init__(
    self,
    sizes: config.Learner,
    concealed: Callable[[], game.Observation],
    send: Callable[[unroll_lib.Unroll], None],
  ):
    self._sizes, self._concealed, self._send = sizes, concealed, send
    self._builder = unrolls.Builder(sizes.unroll_length)
    self._unrolls: list[unroll_lib.Unroll] = []
    self._episode = np.zeros(len(unroll_lib.EPISODE_FIELDS))

  def add(
    self,
    timestep: dm_env.TimeStep,
    before: behaviour.State,
    after: behaviour.State,
    updates: int,
  ) -> None:
    """Adds a row, given the policy's state on either side of it."""
    first = timestep.first()
    reward = 0 if first else timestep.reward
    self._episode = (
      np.array([1.0, 0, 0]) if first else self._episode + [0, reward, 1]
    )
    unroll = self._builder.add(
      observation=_batched(timestep.observation) | after.drawn,
      concealed=_batched(self._concealed()),
      step_type=np.array([timestep.step_type], np.int8),
      reward=np.array([reward], np.float32),
      discount=np.array([1 if first else timestep.discount], np.float32),
      action=after.action,
      log_prob=after.log_prob,
      state=before.core,
      episodes=self._episode[None] * timestep.last(),
      updates=updates,
    )
    if unroll:
      self._unrolls.append(unroll)
    if len(self._unrolls) == self._sizes.batch_size:
      self._send(unrolls.join(self._unrolls))
      self._unrolls.clear()


def _batched(observation: game.Observation) -> game.Observation:
  return {name: np.array(x)[None] for name, x in observation.items()}


class Actor(acme.Actor):
  """Acts by mu. Only its adder, if it has one, sees what is concealed."""

  def __init__(
    self,
    spec: game.GameSpec,
    run: config.Run,
    source: acme.VariableSource,
    adder: Adder | None = None,
  ):
    """Without an adder it acts as a snapshot does when it is scored."""
    agent = table.get(run.agent)
    architecture = architecture_lib.Architecture(spec, run.network, agent.heads)
    self._follower = variables.PolicyClient(source, agent, architecture)
    hold_option = (run.acting if adder else run.evaluation).hold_option
    self._policy = behaviour.Behaviour(self._follower.forward, hold_option)
    self._state = self._policy.initial_state(1)
    self._rng = np.random.default_rng(seeding.derive(run.seed, "actor"))
    self._adder = adder
    self._timestep = dm_env.restart(None)

  def observe_first(self, timestep: dm_env.TimeStep) -> None:
    self._timestep = timestep

  def select_action(self, observation: game.Observation) -> np.ndarray:
    timestep, before = self._timestep, self._state
    actions, self._state = self._policy.step(
      _batched(observation), np.array([timestep.first()]), before, self._rng
    )
    if self._adder:
      timestep = timestep._replace(observation=observation)
      updates = self._follower.count("updates")
      self._adder.add(timestep, before, self._state, updates)
    return np.asarray(actions[0])

  def observe(self, action: Any, next_timestep: dm_env.TimeStep) -> None:
    self._timestep = next_timestep
    if next_timestep.last():  # The last observation has a row of its own.
      self.select_action(next_timestep.observation)

  def update(self, wait: bool = False) -> None:
    self._follower.update()


class Agent(Actor, acme.VariableSource):
  """An actor and a learner in one process, for `acme.EnvironmentLoop`.

  Attributes:
    learner: The `acme.Learner`.
  """

  def __init__(
    self,
    environment: Seat,
    run: config.Run | None = None,
    counter: counting.Counter | None = None,
    logger: loggers.Logger | None = None,
  ):
    """Builds OPRE with the `laptop` settings, or what `run` describes."""
    run = run or config.Run()
    spec = dataclasses.replace(environment.game_spec, statistics=())
    self._batches: collections.deque[unroll_lib.Unroll] = collections.deque()
    batches = iter(self._batches.popleft, None)
    self.learner = learner_lib.Learner(
      spec, run, batches, run.seed, counter, logger
    )
    adder = Adder(run.learner, environment.concealed, self._batches.append)
    super().__init__(spec, run, self.learner, adder)
    self._revision = self.learner.revision

  def update(self, wait: bool = False) -> None:
    while self._batches:
      self.learner.step()
    if self._revision != self.learner.revision:  # Fetching is slow.
      self._revision = self.learner.revision
      super().update()

  def get_variables(self, names: Sequence[str]) -> list[Any]:
    return self.learner.get_variables(names)

  def save_snapshot(self, path: str | os.PathLike[str]) -> None:
    """Writes a player that every command takes."""
    snapshots.export(path, self.learner.snapshot())
