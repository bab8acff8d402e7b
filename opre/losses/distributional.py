"""Rainbow's loss: categorical, double Q-learning (Hessel et al., 2018)."""

import tensorflow as tf
from tensorflow.python.util import deprecation
from trfl import distribution_ops


def q_values(logits: tf.Tensor, support: tf.Tensor) -> tf.Tensor:
  """Returns the means [N, A] of distributions [N, A, atoms]."""
  return tf.reduce_sum(tf.nn.softmax(logits) * support, 2)


@deprecation.silence()  # trfl's use of TensorFlow 1 is no concern of users.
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
    support: [atoms], in rising order.
  """

  def of(actions: tf.Tensor, each: tf.Tensor) -> tf.Tensor:
    chosen = tf.one_hot(actions, each.shape[1])
    return tf.reduce_sum(chosen[..., None] * each, 1)

  best = tf.argmax(q_values(next_online, support), 1)
  target = distribution_ops.l2_project(
    reward[:, None] + discount[:, None] * support,
    tf.nn.softmax(of(best, next_target)),
    support,
  )
  log_p = tf.nn.log_softmax(of(action, logits))
  return -tf.reduce_sum(tf.stop_gradient(target) * log_p, 1)
