"""PPO (Schulman et al., 2017), with an optional bonus for curiosity."""

import functools

import numpy as np
import sonnet as snt
import tensorflow as tf

from opre.agents import graphs
from opre.agents.transfer import acting
from opre.agents.transfer import loop
from opre.agents.transfer import optimised
from opre.core import game
from opre.core import seeding
from opre.core import transfer
from opre.core import transfer_config
from opre.losses import ppo as losses
from opre.networks import pixels as networks
from opre.play import unrolls

_ADAM = functools.partial(snt.optimizers.Adam, epsilon=1e-5)
_FORWARD_SHARE = 0.2  # Of the curiosity module's loss, as its authors have it.


class Ppo:
  """Implements `loop.Agent`."""

  def __init__(
    self, spec: game.GameSpec, run: transfer_config.Run, curious: bool = False
  ):
    self._run, self._curious = run, curious
    blank = tf.zeros([1, *spec.observation[transfer.PIXELS].shape], tf.uint8)

    def build() -> list[snt.Module]:
      modules: list[snt.Module] = []
      modules.append(networks.ActorCritic(run.network, spec.num_actions))
      modules[0](blank)
      if curious:
        modules.append(networks.Curiosity(run.network, spec.num_actions))
        modules[1](blank, tf.zeros([1], tf.int32), blank)
      return modules

    self._model = optimised.Model(build, _ADAM, run.max_gradient_norm)
    self.weights, self.save = self._model.weights, self._model.save
    self.restore = self._model.restore
    self._act = acting.compiled(self._outputs)
    self._surprise = graphs.FastFunction(
      lambda *x: self._model.modules[1](*x)[1]
    )
    self._returns = graphs.FastFunction(
      functools.partial(
        losses.lambda_returns, trace_lambda=run.ppo.trace_lambda
      )
    )
    self._update = graphs.FastFunction(self._descend)

  def begin(
    self, phase: transfer_config.Phase, seed: int, weights: loop.Arrays | None
  ) -> None:
    self._phase = phase
    self._rng = np.random.default_rng(seeding.derive(seed, "ppo"))
    self._rows: list[tuple[np.ndarray, ...]] = []
    self._model.begin(phase.learning_rate, seed, weights)

  def step(self, row: loop.TimeStep, learn: bool) -> np.ndarray:
    log_pi, value = (x.numpy() for x in self._act(row.pixels))
    action = np.argmax(log_pi + self._rng.gumbel(size=log_pi.shape), axis=1)
    action = action.astype(np.int32)
    if learn:
      log_prob = log_pi[np.arange(len(action)), action]
      self._rows.append((*row[:4], action, log_prob, value))
      if len(self._rows) > self._phase.unroll_length:
        self._learn(*unrolls.stack(self._rows))
        del self._rows[:-1]
    return action

  def figures(self) -> dict[str, float]:
    return {}

  def _outputs(self, pixels: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    logits, value = self._model.modules[0](pixels)
    return tf.nn.log_softmax(logits), value

  def _learn(self, *columns: np.ndarray) -> None:
    """Takes T + 1 rows of G games, and makes the updates of every epoch."""
    step_type, reward, discount, pixels, action, log_prob, value = columns
    mask = (step_type[:-1] <= game.MID).astype(np.float32)
    pixels, games = pixels.reshape(-1, *pixels.shape[2:]), mask.shape[1]
    reward, action = reward[1:], action[:-1].ravel()
    if self._curious:
      surprise = self._surprise(pixels[:-games], action, pixels[games:]).numpy()
      # The features have no scale of their own, so the bonus is relative.
      bonus = self._run.ppo.curiosity * surprise / (surprise.mean() + 1e-8)
      reward = reward + bonus.reshape(mask.shape).astype(np.float32)
    discount = discount[1:] * np.float32(self._run.discount)
    returns = self._returns(reward, discount, value, mask).numpy()
    targets = (action, log_prob[:-1], returns, returns - value[:-1], mask)
    entropy = np.array(self._phase.entropy, np.float32)
    parts = min(self._phase.minibatches, mask.size)
    for _ in range(self._run.ppo.epochs):
      for rows in np.array_split(self._rng.permutation(mask.size), parts):
        norm = self._update(
          pixels[rows],
          pixels[rows + games] if self._curious else None,
          losses.Targets(*(column.ravel()[rows] for column in targets)),
          entropy,
        )
    optimised.check_finite(norm)

  def _descend(
    self,
    pixels: tf.Tensor,
    next_pixels: tf.Tensor | None,
    targets: losses.Targets,
    entropy: tf.Tensor,
  ) -> tf.Tensor:
    modules, ppo = self._model.modules, self._run.ppo
    with tf.GradientTape() as tape:
      logits, value = modules[0](pixels)
      terms = losses.terms(logits, value, targets, ppo.clip)
      loss = terms["policy"] + ppo.value * terms["value"]
      loss -= entropy * terms["entropy"]
      if self._curious:
        inverse, forward = modules[1](pixels, targets.action, next_pixels)
        errors = inverse + _FORWARD_SHARE * (forward - inverse)
        loss += tf.reduce_mean(targets.mask * errors)
    return self._model.minimise(tape, loss)
