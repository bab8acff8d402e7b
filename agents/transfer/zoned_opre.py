"""OPRE with the zone concealed, on the learner that every population uses.

q groups the zones, the options are the experts, and p is the router. A new
level's zone is unknown even in hindsight, so there the same weights go on as
`pure_mix`, which follows the gradient of mu and has no q.
"""

import dataclasses

import numpy as np

from opre.agents import behaviour
from opre.agents import learner as learner_lib
from opre.agents import table
from opre.agents import variables
from opre.agents.transfer import loop
from opre.core import config
from opre.core import game
from opre.core import seeding
from opre.core import transfer
from opre.core import transfer_config
from opre.core import unroll as unroll_lib
from opre.play import unrolls


class ZonedOpre:
  """Implements `loop.Agent`. It is OPRE when it begins with no weights."""

  def __init__(self, spec: game.GameSpec, run: transfer_config.Run):
    self._spec, self._run = dataclasses.replace(spec, statistics=()), run
    # By settings, each with its state before any update.
    self._learners: dict[str, tuple[learner_lib.Learner, loop.Arrays]] = {}

  def begin(
    self, phase: transfer_config.Phase, seed: int, weights: loop.Arrays | None
  ) -> None:
    run = self._settings(phase, "opre" if weights is None else "pure_mix")
    self._knows_zone = weights is None
    key = repr((run, seed if self._knows_zone else None))
    if key not in self._learners:
      spec = self._spec
      if not self._knows_zone:
        spec = dataclasses.replace(spec, concealed=None)
      made = learner_lib.Learner(spec, run, iter(()), seed)
      self._learners[key] = made, made.save()
    self._learner, blank = self._learners[key]
    given = {f"network/{name}": x for name, x in (weights or {}).items()}
    for name in given:
      if name.startswith("network/critic/"):  # V starts as the mean of c.
        given[name] = given[name].mean(axis=-1, keepdims=True)
    self._learner.restore({**blank, **given})
    self._agent = table.get(run.agent)
    self._follow()
    self._rng = np.random.default_rng(seeding.derive(seed, "opre"))
    self._state: behaviour.State | None = None
    self._builder = unrolls.Builder(self._run.opre.unroll_length)

  def step(self, row: loop.TimeStep, learn: bool) -> np.ndarray:
    first = row.step_type == game.FIRST
    observation = {transfer.PIXELS: row.pixels}
    before = self._state or self._policy.initial_state(len(first))
    action, self._state = self._policy.step(
      observation, first, before, self._rng
    )
    if not learn:
      return action
    unroll = self._builder.add(
      observation=observation,
      concealed={transfer.ZONE: row.zone[:, None]} if self._knows_zone else {},
      step_type=row.step_type,
      reward=row.reward,
      discount=row.discount,
      action=action,
      log_prob=self._state.log_prob,
      state=before.core,
      episodes=np.zeros((len(first), len(unroll_lib.EPISODE_FIELDS))),
      updates=self._follower.count("updates"),
    )
    if unroll:
      self._learner.learn(unroll)
      self._follower.update()
    return action

  def weights(self) -> loop.Arrays:
    return self._learner.get_variables(["network"])[0]

  def save(self) -> loop.Arrays:
    return self._learner.save()

  def restore(self, state: loop.Arrays) -> None:
    self._learner.restore(state)
    self._follow()

  def close(self) -> None:
    """It holds nothing but memory."""

  def _follow(self) -> None:
    architecture = self._learner.network.architecture
    self._follower = variables.PolicyClient(
      self._learner, self._agent, architecture
    )
    self._policy = behaviour.Behaviour(self._follower.forward)

  def _settings(self, phase: transfer_config.Phase, agent: str) -> config.Run:
    run, opre = self._run, self._run.opre
    return config.Run(
      agent=agent,
      network=config.Network(torso=(run.network.units,), options=opre.options),
      loss=config.Loss(
        discount=run.discount,
        trace_lambda=run.ppo.trace_lambda,
        reward_scale=1.0,  # The loop has scaled them.
        entropy=phase.entropy,
        kl_p=opre.kl_p,
        option_entropy=opre.option_entropy,
      ),
      learner=config.Learner(
        learning_rate=phase.learning_rate,
        momentum=0.9,  # As in PPO: here there is no policy lag.
        max_gradient_norm=run.max_gradient_norm,
        xla=run.preset != "smoke",
      ),
    )
