"""The terms by which self-play settles. They are ours, not the paper's."""

import tensorflow as tf

from opre.losses import mixtures
from opre.losses import terms

# The observation, float32 [A, T + 1, B], that holds the log probabilities with
# which the anchor would have acted.
ANCHOR = "opre/anchor"

_MASKED = -1e8  # An illegal action's log probability is lower.


def anchor(x: terms.Context) -> tf.Tensor:
  """Returns KL(pi || the anchor's mu), without a weight.

  In a zero-sum game, policy gradients circle an equilibrium. A pull towards a
  slow average of the policy turns that circle into a spiral, and vanishes once
  the policy has stopped moving.
  """
  return x.mean(mixtures.kl(x.log_pi, x.unroll.observation[ANCHOR]))


def barrier(x: terms.Context) -> tf.Tensor:
  """Returns the mean of -log pi over the legal actions, without a weight.

  The gradient of the entropy vanishes with an action's probability, and this
  one does not. So an action that has been given up can come back, and the
  opponent goes on learning what to do after it.
  """
  legal = tf.cast(x.log_pi > _MASKED, tf.float32)
  return -x.mean(tf.reduce_sum(legal * x.log_pi, 0) / tf.reduce_sum(legal, 0))


def hindsight(x: terms.Context) -> tf.Tensor:
  """Returns KL(pi || mu) with mu stopped, without a weight.

  Left alone, each option becomes the best answer to the cards that q has seen,
  and mu plays each answer as often as those cards turn up, which is not the
  best play. At this price an option only tilts mu towards its own answer. To
  first order the tilts average to mu's own policy gradient, so mu stops where
  that gradient is zero.
  """
  return x.mean(mixtures.kl(x.log_pi, tf.stop_gradient(x.log_mu)))
