"""Rainbow (Hessel et al., 2018).

Its six parts: double Q-learning and a distribution of returns (the loss), a
duelling head and noisy layers (the network), n-step returns (`transitions`) and
prioritised replay (`replay`).
"""

import functools

import numpy as np
import sonnet as snt
import tensorflow as tf

from opre.agents import graphs
from opre.agents.transfer import acting
from opre.agents.transfer import loop
from opre.agents.transfer import optimised
from opre.agents.transfer import replay
from opre.agents.transfer import transitions as transitions_lib
from opre.core import game
from opre.core import seeding
from opre.core import transfer
from opre.core import transfer_config
from opre.losses import distributional
from opre.networks import pixels as networks
from opre.networks.cpu import modules as cpu

_ADAM = functools.partial(snt.optimizers.Adam, epsilon=1.5e-4)
_MAX_GRADIENT_NORM = 10.0


class Rainbow:
  """Implements `loop.Agent`. A resume starts with an empty buffer."""

  def __init__(
    self, spec: game.GameSpec, run: transfer_config.Run, epsilon: bool = False
  ):
    """With `epsilon` it also takes random actions now and then."""
    self._run, self._num_actions = run, spec.num_actions
    self._epsilon = run.rainbow.epsilon if epsilon else 0.0
    shape, reach = spec.observation[transfer.PIXELS].shape, run.rainbow.support

    def build() -> list[snt.Module]:
      atoms = run.rainbow.atoms
      network = networks.Distributional(run.network, spec.num_actions, atoms)
      network(tf.zeros([1, *shape], tf.uint8), tf.zeros([2], tf.int32))
      return [network]

    self._model = optimised.Model(build, _ADAM, _MAX_GRADIENT_NORM)
    self.weights, self.save = self._model.weights, self._model.save
    (self._online,), (self._target,) = self._model.modules, build()
    cpu.accelerate(self._target)
    self._support = tf.linspace(
      -run.rainbow.below * reach, reach, run.rainbow.atoms
    )
    self._act = acting.compiled(self._q_values)
    self._update = graphs.FastFunction(self._descend, run.preset != "smoke")
    self._copy = graphs.FastFunction(self._copy_to_target)
    self._replay = replay.Replay(run.rainbow, shape)

  def begin(
    self, phase: transfer_config.Phase, seed: int, weights: loop.Arrays | None
  ) -> None:
    rainbow = self._run.rainbow
    self._rng = np.random.default_rng(seeding.derive(seed, "rainbow"))
    self._window = transitions_lib.Window(rainbow.n_step, rainbow.discount)
    self._replay.clear()
    self._added, self._next_update = 0, rainbow.warm_up
    self._next_copy = rainbow.warm_up + rainbow.target_period
    self._model.begin(rainbow.learning_rate, seed, weights)
    self._copy()

  def restore(self, state: loop.Arrays) -> None:
    self._model.restore(state)
    self._copy()

  def step(self, row: loop.TimeStep, learn: bool) -> np.ndarray:
    action = self._act(row.pixels, self._seeds(1)[0]).numpy().argmax(axis=1)
    random = self._rng.integers(self._num_actions, size=len(action))
    explore = self._rng.random(len(action)) < self._epsilon
    action = np.where(explore, random, action).astype(np.int32)
    if learn and (transitions := self._window.add(row, action)):
      self._replay.add(transitions)
      self._added += len(transitions.action)
      while self._added >= self._next_update:
        self._learn()
    return action

  def figures(self) -> dict[str, float]:
    return {}

  def _q_values(self, pixels: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
    """Each game has its own noise, or those in one state would stay alike."""
    logits = self._online(pixels, seed, apart=True)
    return distributional.q_values(logits, self._support)

  def _learn(self) -> None:
    rainbow = self._run.rainbow
    sample = self._replay.sample(rainbow.batch_size, self._rng)
    losses = self._update(sample.transitions, sample.weights, self._seeds(3))
    optimised.check_finite(losses)
    self._replay.prioritise(sample.places, losses.numpy() + 1e-6)
    self._next_update += rainbow.update_period
    if self._next_update >= self._next_copy:
      self._next_copy += rainbow.target_period
      self._copy()

  def _descend(
    self,
    batch: transitions_lib.Transitions,
    weights: tf.Tensor,
    seeds: tf.Tensor,
  ) -> tf.Tensor:
    next_online = self._online(batch.next_pixels, seeds[0])
    next_target = self._target(batch.next_pixels, seeds[1])
    with tf.GradientTape() as tape:
      losses = distributional.cross_entropy(
        self._online(batch.pixels, seeds[2]),
        batch.action,
        batch.reward,
        batch.discount,
        next_online,
        next_target,
        self._support,
      )
      loss = tf.reduce_mean(weights * losses)
    self._model.minimise(tape, loss)
    return losses

  def _copy_to_target(self) -> None:
    pairs = zip(self._target.variables, self._online.variables, strict=True)
    for target, online in pairs:
      target.assign(online)

  def _seeds(self, count: int) -> np.ndarray:
    return self._rng.integers(2**30, size=(count, 2), dtype=np.int32)
