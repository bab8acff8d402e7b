"""What the terms of `objective.losses` share, and some of the optional ones.

A term is a weighted mean over the rows that acted.
"""

from collections.abc import Callable, Mapping
import dataclasses
import functools
from typing import NamedTuple

import tensorflow as tf

from opre.core import config
from opre.core import game
from opre.core import outputs as outputs_lib
from opre.core import unroll as unroll_lib
from opre.losses import mixtures
from opre.losses import vtrace


class Scales(NamedTuple):
  """What multiplies the rewards, and then the advantages."""

  reward: tf.Tensor | float
  advantage: tf.Tensor | float


@dataclasses.dataclass(frozen=True)
class Context:
  """What the terms share. Every tensor has the unroll's T + 1 rows.

  Attributes:
    outputs: The network's.
    unroll: The experience.
    loss: The settings.
    weights: The present value of each scheduled weight in `loss`, by name.
    target: Names the target policy, as in `table.Agent`.
    scales: Take the place of `loss.reward_scale`, if that is `auto`.
  """

  outputs: outputs_lib.Outputs
  unroll: unroll_lib.Unroll
  loss: config.Loss
  weights: Mapping[str, tf.Tensor | float]
  target: str
  scales: Scales = Scales(1.0, 1.0)

  @functools.cached_property
  def mask(self) -> tf.Tensor:
    """[T + 1, B]: 1 on rows that acted, but for the next unroll's first."""
    acted = tf.cast(self.unroll.step_type[:-1] <= game.MID, tf.float32)
    return _padded(acted)

  @functools.cached_property
  def log_eta(self) -> tf.Tensor:
    return mixtures.log_softmax(self.outputs.eta, axis=1)

  @functools.cached_property
  def log_p(self) -> tf.Tensor:
    return mixtures.log_softmax(self.outputs.p)

  @functools.cached_property
  def log_q(self) -> tf.Tensor:
    return mixtures.log_softmax(self.outputs.q)

  @functools.cached_property
  def value(self) -> tf.Tensor:
    """V, by equation 1 if there is a q."""
    if self.outputs.q is None:
      return self.outputs.c[0]
    return mixtures.value(self.log_q, self.outputs.c)

  @functools.cached_property
  def log_pi(self) -> tf.Tensor:
    """The target policy [A, T + 1, B], by equation 2 or 3."""
    if self.log_eta.shape[0] == 1:
      return self.log_eta[0]
    log_weights = self.log_p if self.target == "mu" else self.log_q
    if self.target == "pi":
      log_weights = tf.stop_gradient(log_weights)
    return mixtures.policy(log_weights, self.log_eta)

  @functools.cached_property
  def targets(self) -> vtrace.Targets:
    return self.vtrace(self.log_pi)

  @functools.cached_property
  def log_mu(self) -> tf.Tensor:
    """The policy that acts, by equation 3 with p stopped."""
    if self.log_eta.shape[0] == 1:
      return self.log_eta[0]
    return mixtures.policy(tf.stop_gradient(self.log_p), self.log_eta)

  @functools.cached_property
  def behaviour_targets(self) -> vtrace.Targets:
    return self.vtrace(self.log_mu)

  def chosen(self, log_policy: tf.Tensor) -> tf.Tensor:
    """Returns the log probability [T + 1, B] of the actions that were taken."""
    taken = tf.one_hot(self.unroll.action, log_policy.shape[0], axis=0)
    return tf.reduce_sum(taken * log_policy, 0)

  def vtrace(self, log_policy: tf.Tensor) -> vtrace.Targets:
    """Returns V-trace's targets for a policy, against the one that acted."""
    scales = self.scales
    if self.loss.reward_scale != "auto":
      scales = Scales(self.loss.reward_scale, 1.0)
    targets = vtrace.targets(
      log_ratios=(self.chosen(log_policy) - self.unroll.log_prob)[:-1],
      rewards=self.unroll.reward[1:] * scales.reward,
      discounts=self.unroll.discount[1:] * self.loss.discount,
      values=self.value,
      mask=self.mask[:-1],
      trace_lambda=self.loss.trace_lambda,
    )
    targets = targets._replace(advantages=targets.advantages * scales.advantage)
    return vtrace.Targets(*map(_padded, targets))

  def mean(self, values: tf.Tensor) -> tf.Tensor:
    return mixtures.mean(values, self.mask)


Term = Callable[[Context], tf.Tensor]


def _padded(rows: tf.Tensor) -> tf.Tensor:
  return tf.pad(rows, [[0, 1], [0, 0]])


def kl(x: Context) -> tf.Tensor:
  """KL(q || p), with a weight for each side that it trains."""
  into_p = mixtures.kl(tf.stop_gradient(x.log_q), x.log_p)
  into_q = mixtures.kl(x.log_q, tf.stop_gradient(x.log_p))
  return x.mean(x.weights["kl_p"] * into_p + x.weights["kl_q"] * into_q)


def behaviour_gradient(x: Context) -> tf.Tensor:
  """The policy gradient of mu, into eta alone (OPRE mix PG)."""
  gains = x.behaviour_targets.advantages * x.chosen(x.log_mu)
  return -x.loss.behaviour_gradient * x.mean(gains)


def prediction(x: Context) -> tf.Tensor:
  """The squared error of a guess at the concealed counts (Baseline aux)."""
  error = tf.reduce_sum(tf.square(x.outputs.prediction - x.outputs.truth), 0)
  return x.weights["prediction"] * x.mean(error)
