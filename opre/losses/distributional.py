"""Rainbow's loss: categorical, double Q-learning (Hessel et al., 2018)."""

import tensorflow as tf


def q_values(logits: tf.Tensor, support: tf.Tensor) -> tf.Tensor:
  """Returns the means [N, A] of distributions [N, A, atoms]."""
  return tf.reduce_sum(tf.nn.softmax(logits) * support, 2)


def cross_entropy(
  logits: tf.Tensor,
  action: tf.Tensor,
  reward: tf.Tensor,
  discount: tf.Tensor,
  next_online: tf.Tensor,
  next_target: tf.Tensor,
  support: tf.Tensor,
) -> tf.Tensor:
  """Returns the loss [N] of each transition.

  Args:
    logits: [N, A, atoms], where the action was taken.
    action: int [N].
    reward: [N], the discounted sum over the transition's steps.
    discount: [N], over all of them, gamma included.
    next_online: [N, A, atoms], after them. It chooses the next action.
    next_target: The same from the target network, which values that action.
    support: [atoms], evenly spaced.
  """
  n, num_actions, _ = logits.shape
  for tensor in (action, reward, discount):
    tensor.shape.assert_is_compatible_with([n])
  for tensor in (next_online, next_target):
    tensor.shape.assert_is_compatible_with(logits.shape)

  def chosen(values: tf.Tensor, index: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.one_hot(index, num_actions)[..., None] * values, 1)

  best = tf.argmax(q_values(next_online, support), 1)
  mass = tf.nn.softmax(chosen(next_target, best))
  moved = reward[:, None] + discount[:, None] * support
  moved = tf.clip_by_value(moved, support[0], support[-1])
  # Each atom's mass is shared between the two nearest to where it has moved.
  distance = tf.abs(moved[..., None] - support) / (support[1] - support[0])
  target = tf.reduce_sum(mass[..., None] * tf.nn.relu(1 - distance), 1)
  log_probs = tf.nn.log_softmax(chosen(logits, action))
  return -tf.reduce_sum(tf.stop_gradient(target) * log_probs, 1)
