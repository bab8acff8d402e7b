"""OPRE with the zone concealed, on the learner that every population uses.

q groups the zones, the options are the experts, and p is the router. A new
level's zone is unknown even in hindsight, so there p takes q's place: the
gradient is that of mu, and V is the sum over z of p c.
"""

import collections
import dataclasses
import math

import numpy as np
import tensorflow as tf
import tree

from opre.agents import behaviour
from opre.agents import learner as learner_lib
from opre.agents import normaliser
from opre.agents import table
from opre.agents import variables
from opre.agents.transfer import loop
from opre.core import architecture as architecture_lib
from opre.core import config
from opre.core import game
from opre.core import outputs as outputs_lib
from opre.core import seeding
from opre.core import transfer
from opre.core import transfer_config
from opre.core import unroll as unroll_lib
from opre.networks import network as network_lib
from opre.networks.cpu import forward
from opre.play import unrolls

_SCALES = "normaliser"  # They go with the weights: V is in their units.


class _Guessing(network_lib.Network):
  """Gives p in place of q."""

  def __call__(self, unroll: unroll_lib.Unroll) -> outputs_lib.Outputs:
    outputs = super().__call__(unroll)
    return outputs._replace(q=tf.stop_gradient(outputs.p))


class _Learner(learner_lib.Learner):
  """Reads pixels as `images` says. If it `guesses`, the zone has no effect."""

  def __init__(
    self,
    spec: game.GameSpec,
    run: config.Run,
    seed: int,
    images: architecture_lib.Images,
    guesses: bool,
  ):
    self._images, self._guesses = images, guesses
    super().__init__(spec, run, iter(()), seed)
    if guesses:
      self._agent = table.Agent(self._agent.heads, target="mu")

  def _make_network(
    self, architecture: architecture_lib.Architecture
  ) -> network_lib.Network:
    kind = _Guessing if self._guesses else network_lib.Network
    return kind(dataclasses.replace(architecture, images=self._images))


class ZonedOpre:
  """Implements `loop.Agent`. It learns from zones if it begins with no weights.

  With `agent="baseline"` it is OPRE's control, which has no options.
  """

  def __init__(
    self, spec: game.GameSpec, run: transfer_config.Run, agent: str = "opre"
  ):
    self._spec, self._run = dataclasses.replace(spec, statistics=()), run
    self._agent = agent
    # By settings, each with its state before any update.
    self._learners: dict[str, tuple[_Learner, loop.Arrays]] = {}

  def begin(
    self, phase: transfer_config.Phase, seed: int, weights: loop.Arrays | None
  ) -> None:
    run, opre, is_new = self._settings(phase), self._run.opre, weights is None
    key = repr((run, seed if is_new else None))
    if key not in self._learners:
      layers = opre.convolutions or self._run.network.convolutions
      images = architecture_lib.Images(layers, opre.centred)
      guesses = self._agent == "opre" and not is_new
      made = _Learner(self._spec, run, seed, images, guesses)
      self._learners[key] = made, made.save()
    self._learner, blank = self._learners[key]
    given = {
      name if name == _SCALES else f"network/{name}": x
      for name, x in (weights or {}).items()
    }
    self.restore({**blank, **given})
    self._phase = phase
    self._rng = np.random.default_rng(seeding.derive(seed, "opre"))
    self._state: behaviour.State | None = None
    self._builder = unrolls.Builder(opre.unroll_length)
    self._unrolls: list[unroll_lib.Unroll] = []
    self._figures: dict[str, list[float]] = collections.defaultdict(list)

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
      concealed={transfer.ZONE: row.zone[:, None]},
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
      self._take(unroll)
    return action

  def p(self) -> np.ndarray:
    """Returns p [G, K] at the last step."""
    assert self._state
    return self._state.p

  def q(self, zones: np.ndarray) -> np.ndarray:
    """Returns q [N, K] for zones [N]."""
    assert isinstance(self._follower.forward, forward.NumpyForward)
    return self._follower.forward.q({transfer.ZONE: zones[:, None]})

  def figures(self) -> dict[str, float]:
    means = {name: float(np.mean(x)) for name, x in self._figures.items()}
    self._figures.clear()
    return means | self._learner.counts()

  def weights(self) -> loop.Arrays:
    weights = self._learner.get_variables(["network"])[0]
    if self._run.opre.scale_free:
      weights[_SCALES] = self._learner.normaliser.sums.copy()
    return weights

  def save(self) -> loop.Arrays:
    return self._learner.save()

  def restore(self, state: loop.Arrays) -> None:
    self._learner.restore(state)
    self._follower = variables.PolicyClient(
      self._learner, table.get(self._agent), self._learner.network.architecture
    )
    self._policy = behaviour.Behaviour(self._follower.forward)

  def _take(self, unroll: unroll_lib.Unroll) -> None:
    """Once it has the steps of a batch of PPO's, makes as many updates."""
    opre, phase = self._run.opre, self._phase
    self._unrolls.append(unroll)
    share = len(self._unrolls) * opre.unroll_length / phase.unroll_length
    if opre.passes and share < 1:
      return
    batch, self._unrolls = unrolls.join(self._unrolls), []
    count, updates = len(batch.episodes), 1
    if opre.passes:
      updates = round(share * self._run.ppo.epochs * phase.minibatches)
    orders = [self._rng.permutation(count) for _ in range(opre.passes or 1)]
    acted_by = self._follower.count("updates")
    size = math.ceil(len(orders) * count / updates)
    for seats in np.resize(orders, (updates, size)):
      state = tree.map_structure(lambda x, seats=seats: x[seats], batch.state)
      part = unrolls.split(batch, seats, state, acted_by)
      for name, value in self._learner.learn(part).items():
        self._figures[name].append(value)
    self._follower.update()

  def _settings(self, phase: transfer_config.Phase) -> config.Run:
    run, opre = self._run, self._run.opre
    # PPO's advantages have size 1, so this gives its entropy the same weight.
    advantage = normaliser.ADVANTAGE if opre.scale_free else 1.0
    return config.Run(
      agent=self._agent,
      network=config.Network(
        torso=(run.network.units,), lstm=opre.lstm, options=opre.options
      ),
      loss=config.Loss(
        discount=run.discount,
        trace_lambda=run.ppo.trace_lambda,
        reward_scale="auto" if opre.scale_free else 1.0,
        value=opre.value,
        entropy=phase.entropy * advantage,
        kl_p=opre.kl_p,
        option_entropy=opre.option_entropy,
      ),
      learner=config.Learner(
        learning_rate=phase.learning_rate,
        momentum=0.9,  # As in PPO.
        max_gradient_norm=run.max_gradient_norm,
        xla=run.preset != "smoke",
      ),
    )
