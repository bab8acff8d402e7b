"""trfl's V-trace, with masked rows and a lambda."""

from typing import NamedTuple

import tensorflow as tf
from trfl import vtrace_ops


class Targets(NamedTuple):
  """Each is [T, B], and carries no gradient.

  Attributes:
    values: What V is trained towards.
    advantages: For the policy gradient, already weighted by `ratios`.
    ratios: The importance ratios, clipped at 1.
  """

  values: tf.Tensor
  advantages: tf.Tensor
  ratios: tf.Tensor


def targets(
  log_ratios: tf.Tensor,
  rewards: tf.Tensor,
  discounts: tf.Tensor,
  values: tf.Tensor,
  mask: tf.Tensor,
  trace_lambda: float = 1.0,
) -> Targets:
  """Returns V-trace's targets for T transitions.

  Args:
    log_ratios: [T, B], of the target policy now to the policy that acted.
    rewards: [T, B], that followed each row.
    discounts: [T, B], that followed each row, gamma included.
    values: [T + 1, B].
    mask: [T, B], 0 on rows where no action was taken. Their ratio is 0, so
      their target is their own value and no later episode reaches past them.
    trace_lambda: Shortens the traces.
  """
  t, b = log_ratios.shape
  for tensor in (rewards, discounts, mask):
    tensor.shape.assert_is_compatible_with([t, b])
  values.shape.assert_is_compatible_with([t + 1, b])
  values = tf.stop_gradient(values)
  log_ratios = tf.where(mask > 0, tf.stop_gradient(log_ratios), -1e9)
  returns = vtrace_ops.vtrace_from_importance_weights(
    log_rhos=log_ratios,
    discounts=discounts * trace_lambda,
    rewards=rewards + discounts * (1 - trace_lambda) * values[1:],
    values=values[:-1],
    bootstrap_value=values[-1],
  )
  ratios = tf.exp(tf.minimum(log_ratios, 0.0))
  return Targets(returns.vs, returns.pg_advantages, ratios)
