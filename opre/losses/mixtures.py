"""The paper's mixtures, and the entropies and divergence of its loss.

Distributions are log probabilities along the first axis that is not K's.
"""

import tensorflow as tf

_TINY = 1e-30


def log_softmax(logits: tf.Tensor, axis: int = 0) -> tf.Tensor:
  shifted = logits - tf.stop_gradient(tf.reduce_max(logits, axis, True))
  return shifted - tf.math.log(tf.reduce_sum(tf.exp(shifted), axis, True))


def value(log_q: tf.Tensor, c: tf.Tensor) -> tf.Tensor:
  """Equation 1: V [T, B] from q [K, T, B] and c [K, T, B]."""
  c.shape.assert_is_compatible_with(log_q.shape.with_rank(3))
  return tf.reduce_sum(tf.exp(log_q) * c, 0)


def policy(log_weights: tf.Tensor, log_eta: tf.Tensor) -> tf.Tensor:
  """Equations 2 and 3: mixes the probabilities, not the logits, of the options.

  Args:
    log_weights: [K, T, B], q for pi or p for mu.
    log_eta: [K, A, T, B].

  Returns:
    Log probabilities [A, T, B].
  """
  k, _, t, b = log_eta.shape
  log_weights.shape.assert_is_compatible_with([k, t, b])
  joint = log_weights[:, None] + log_eta
  top = tf.stop_gradient(tf.reduce_max(joint, 0))
  return top + tf.math.log(tf.reduce_sum(tf.exp(joint - top), 0))


def entropy(log_probs: tf.Tensor) -> tf.Tensor:
  """Returns the entropy [T, B] of distributions [N, T, B]."""
  log_probs.shape.assert_has_rank(3)
  return -tf.reduce_sum(tf.exp(log_probs) * log_probs, 0)


def kl(log_q: tf.Tensor, log_p: tf.Tensor) -> tf.Tensor:
  """Returns KL(q || p) [T, B] from q and p [K, T, B]."""
  log_p.shape.assert_is_compatible_with(log_q.shape.with_rank(3))
  return tf.reduce_sum(tf.exp(log_q) * (log_q - log_p), 0)


def mean(values: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
  """Returns the mean of values [T, B] over the rows where mask [T, B] is 1."""
  values.shape.assert_is_compatible_with(mask.shape.with_rank(2))
  return tf.reduce_sum(values * mask) / tf.maximum(tf.reduce_sum(mask), 1.0)


def time_entropy(
  log_q: tf.Tensor, first: tf.Tensor, mask: tf.Tensor
) -> tf.Tensor:
  """H_T: the entropy of q's mean over each episode's part of an unroll.

  Args:
    log_q: [K, T, B].
    first: bool [T, B], where an episode begins.
    mask: [T, B], 1 on the rows that count. Parts are weighted by their rows.
  """
  k, t, b = log_q.shape
  first.shape.assert_is_compatible_with([t, b])
  part = tf.cumsum(tf.cast(first, tf.int32)) + (t + 1) * tf.range(b)
  q = tf.transpose(tf.exp(log_q) * mask, [1, 2, 0])
  sums = tf.math.unsorted_segment_sum(q, part, (t + 1) * b)
  return _entropy_of_sums(tf.transpose(sums), mask)


def batch_entropy(log_q: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
  """H_B: the entropy of the mean of q [K, T, B] over the rows of mask."""
  mask.shape.assert_is_compatible_with(log_q.shape.with_rank(3)[1:])
  sums = tf.reduce_sum(tf.exp(log_q) * mask, [1, 2])
  return _entropy_of_sums(sums[:, None], mask)


def _entropy_of_sums(sums: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
  """Averages the entropies of sums [K, parts] of distributions, by weight."""
  rows = tf.maximum(tf.reduce_sum(sums, 0), 0.5)
  total = -tf.reduce_sum(sums * tf.math.log(sums / rows + _TINY))
  return total / tf.maximum(tf.reduce_sum(mask), 1.0)
