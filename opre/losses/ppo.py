"""The loss of proximal policy optimisation (Schulman et al., 2017)."""

from typing import NamedTuple

import tensorflow as tf

from opre.losses import vtrace


class Targets(NamedTuple):
  """What one batch of experience fixes for all its epochs. Each is [N]."""

  action: tf.Tensor
  log_prob: tf.Tensor
  returns: tf.Tensor
  advantages: tf.Tensor
  mask: tf.Tensor


def lambda_returns(
  rewards: tf.Tensor,
  discounts: tf.Tensor,
  values: tf.Tensor,
  mask: tf.Tensor,
  trace_lambda: float,
) -> tf.Tensor:
  """Returns V plus the generalised advantage [T, B]: V-trace on its policy."""
  return vtrace.targets(
    tf.zeros_like(rewards), rewards, discounts, values, mask, trace_lambda
  ).values


def terms(
  logits: tf.Tensor, value: tf.Tensor, targets: Targets, clip: float
) -> dict[str, tf.Tensor]:
  """Returns unweighted means over the rows of the mask.

  Args:
    logits: [N, A].
    value: [N].
    targets: Its advantages are standardised here.
    clip: How far the ratio may move from 1 before its gradient stops.

  Returns:
    `policy`, `value` and `entropy`. The last is to be maximised.
  """
  for column in (value, *targets):
    column.shape.assert_is_compatible_with(logits.shape.with_rank(2)[:1])
  rows = tf.maximum(tf.reduce_sum(targets.mask), 1.0)

  def mean(values: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(values * targets.mask) / rows

  advantages = targets.advantages - mean(targets.advantages)
  advantages /= tf.sqrt(mean(tf.square(advantages))) + 1e-8
  log_pi = tf.nn.log_softmax(logits)
  taken = tf.one_hot(targets.action, logits.shape[1])
  ratio = tf.exp(tf.reduce_sum(taken * log_pi, 1) - targets.log_prob)
  clipped = tf.clip_by_value(ratio, 1 - clip, 1 + clip)
  return {
    "policy": -mean(tf.minimum(ratio * advantages, clipped * advantages)),
    "value": mean(0.5 * tf.square(targets.returns - value)),
    "entropy": -mean(tf.reduce_sum(tf.exp(log_pi) * log_pi, 1)),
  }
