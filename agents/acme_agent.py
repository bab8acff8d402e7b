"""Any agent of the table as Acme's roles, for one seat of one environment."""

import collections
from collections.abc import Callable, Mapping, Sequence
import copy
import dataclasses
import os
from typing import Any, Protocol

import acme
from acme.utils import counting
from acme.utils import loggers
import dm_env
import numpy as np
import sonnet as snt

from opre.agents import behaviour
from opre.agents import learner as learner_lib
from opre.agents import players
from opre.agents import variables
from opre.core import architecture as architecture_lib
from opre.core import config
from opre.core import errors
from opre.core import game
from opre.core import policy
from opre.core import seeding
from opre.core import unroll as unroll_lib
from opre.play import unrolls
from opre.runs import snapshots
from opre.runs import versioned

State = Mapping[str, Any]
_VERSION = 1  # Of what `Agent.save` returns.


class Seat(Protocol):
  """What the agent needs beyond `dm_env`. `single_seat_env` gives it."""

  @property
  def game_spec(self) -> game.GameSpec: ...

  def concealed(self) -> game.Observation:
    """Returns arrays [others, ...] for the latest step."""


class Adder(acme.Saveable):
  """Cuts one seat's steps into unrolls, and sends B of them as a batch."""

  def __init__(
    self,
    sizes: config.Learner,
    concealed: Callable[[], game.Observation],
    send: Callable[[unroll_lib.Unroll], None],
  ):
    self._sizes, self._concealed, self._send = sizes, concealed, send
    self._rows: list[dict[str, Any]] = []  # Since the last batch.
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
    if first and self._rows:
      # An episode that was abandoned, as by a restart, counts as cut off.
      self._rows[-1]["step_type"] = np.array([game.LAST], np.int8)
    row = {
      "observation": _batched(timestep.observation) | after.drawn,
      "concealed": _batched(self._concealed()),
      "step_type": np.array([timestep.step_type], np.int8),
      "reward": np.array([reward], np.float32),
      "discount": np.array([1 if first else timestep.discount], np.float32),
      "previous_action": -1 if first else int(before.action[0]),
      "action": after.action,
      "log_prob": after.log_prob,
      "state": before.core,
      "episodes": self._episode[None] * timestep.last(),
      "updates": updates,
    }
    self._rows.append(row)
    size = self._sizes.unroll_length * self._sizes.batch_size
    while len(self._rows) > size:
      self._send(self._batch(self._rows[: size + 1]))
      del self._rows[:size]

  def _batch(self, rows: Sequence[dict[str, Any]]) -> unroll_lib.Unroll:
    builder = unrolls.Builder(self._sizes.unroll_length)
    cut = [
      builder.add(**{k: x for k, x in row.items() if k != "previous_action"})
      for row in rows
    ]
    batch = unrolls.join([*filter(None, cut)])
    # The builder knows that of every row but the first.
    batch.previous_action[0, 0] = rows[0]["previous_action"]
    return batch

  def save(self) -> State:
    """Returns the steps that are not yet in a batch."""
    return copy.deepcopy({"rows": self._rows, "episode": self._episode})

  def restore(self, state: State) -> None:
    state = copy.deepcopy(state)
    self._rows, self._episode = state["rows"], state["episode"]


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
    torso: snt.Module | None = None,
  ):
    """Builds the actor.

    Args:
      spec: The game.
      run: The agent and its settings.
      source: A learner, or whatever serves its variables.
      adder: Without one, it acts as a snapshot does when it is scored.
      torso: A module like the learner's, if that has the user's own. The
        source's weights are written to it.
    """
    agent = learner_lib.agent_of(run, torso)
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


class Agent(Actor, acme.VariableSource, acme.Saveable):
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
    torso: snt.Module | None = None,
  ):
    """Builds the agent.

    Args:
      environment: It gives the game's spec and the concealed input.
      run: The agent and its settings. The default is OPRE.
      counter: Is told of the `steps` learned from, and the `updates`.
      logger: Gets a record for each update.
      torso: Maps a dictionary of observations [N, ...] to [N, features], in
        place of the built-in torso. It is trained in place, so it serves one
        agent only.
    """
    run = run or config.Run()
    spec = dataclasses.replace(environment.game_spec, statistics=())
    self._run, self._torso = run, torso
    self._kind = {"agent": run.agent, "game": snapshots.interface(spec)}
    self._batches: collections.deque[unroll_lib.Unroll] = collections.deque()
    batches = iter(self._batches.popleft, None)
    self.learner = learner_lib.Learner(
      spec, run, batches, run.seed, counter, logger, torso=torso
    )
    self._steps = Adder(
      run.learner, environment.concealed, self._batches.append
    )
    super().__init__(spec, run, self.learner, self._steps, torso)
    self._revision = self.learner.revision

  def update(self, wait: bool = False) -> None:
    while self._batches:
      self.learner.step()
    self._follow()

  def _follow(self) -> None:
    if self._revision != self.learner.revision:  # Fetching is slow.
      self._revision = self.learner.revision
      super().update()

  def get_variables(self, names: Sequence[str]) -> list[Any]:
    return self.learner.get_variables(names)

  def save(self) -> State:
    """Returns all that it needs to go on, as arrays and built-in types."""
    step = self._timestep
    acting = {
      "rng": self._rng.bit_generator.state,
      "memory": self._state._asdict(),
      "timestep": (int(step.step_type), step.reward, step.discount),
      "batches": [batch._asdict() for batch in self._batches],
    }
    return {
      "version": _VERSION,
      **self._kind,
      **copy.deepcopy(acting),
      "learner": self.learner.save(),
      "adder": self._steps.save(),
    }

  def restore(self, state: State) -> None:
    """Goes on from what `save` returned, and acts by it at once.

    Args:
      state: From an agent of the same name, network, torso and optimiser.

    Raises:
      UserError: It does not fit. Nothing has then changed.
    """
    if not isinstance(state, Mapping) or "version" not in state:
      raise errors.UserError("The checkpoint is not what Agent.save returns.")
    versioned.check("The checkpoint", state["version"], _VERSION)
    try:
      self._check(state)
      self.learner.restore(state["learner"])
    except errors.UserError as error:
      raise errors.UserError(
        f"The checkpoint does not fit this agent: {error}. Build the agent as "
        "it was, or use another directory."
      ) from error
    self._follow()
    self._steps.restore(state["adder"])
    self._rng.bit_generator.state = state["rng"]
    self._state = behaviour.State(**copy.deepcopy(state["memory"]))
    step_type, *rest = state["timestep"]
    self._timestep = dm_env.TimeStep(dm_env.StepType(step_type), *rest, None)
    self._batches.clear()
    self._batches.extend(unroll_lib.Unroll(**x) for x in state["batches"])

  def _check(self, state: State) -> None:
    """Finds what the learner would take without a word."""
    for name, own in self._kind.items():
      if state[name] != own:
        raise errors.UserError(f"its {name} is ({state[name]}), not ({own})")
    extra = state["learner"].keys() - self.learner.save().keys()
    if extra := extra - {"normaliser"}:
      raise errors.UserError(f"it has {min(extra)}, which this agent lacks")

  def player(self, name: str = "acme_agent") -> policy.Player:
    """Returns a frozen copy, for `opre.evaluate` or as an opponent."""
    run = self._run
    try:
      forward = players.make_forward(
        learner_lib.agent_of(run, copy.deepcopy(self._torso)),
        self.learner.network.architecture,
        self.get_variables(["network"])[0],
      )
    except (TypeError, errors.UserError) as error:
      raise errors.UserError(
        f"A player needs a copy of the torso, and that failed: {error}"
      ) from error
    acting = behaviour.Behaviour(forward, run.evaluation.hold_option)
    info = {"agent": run.agent, "steps": self.learner.counts()["steps"]}
    return policy.Player(name, acting, info)

  def save_snapshot(self, path: str | os.PathLike[str]) -> None:
    """Writes a player that every command takes, unless it has a `torso`."""
    snapshots.export(path, self.learner.snapshot())
