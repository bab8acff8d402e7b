"""The loss by which options are discovered. It is ours, not the paper's."""

import dataclasses

import tensorflow as tf

from opre.core import stages
from opre.losses import mixtures
from opre.losses import terms

# The observation, float32 [T + 1, B], that says how well the game itself went
# after each row, in standard deviations. It is 0 where nothing was earned.
OUTCOME = "opre/outcome"

# The observation, float32 [T + 1, B], that holds the game's rewards, scaled.
REWARD = "opre/reward"

_LOGITS_PER_OUTCOME = 3.5
_POINTING_WEIGHT = 0.01
_PRIOR = 0.002  # The weight of a row that earned nothing, against 1.


def by_option(x: terms.Context) -> terms.Context:
  """Returns the context with each seat's own option in the place of q.

  The critic has 2 K outputs, of which the last K value the options' own pay.
  """
  c = tf.split(x.outputs.c, 2)[1]
  outputs = x.outputs._replace(q=-1e9 * (1 - _drawn(x)), c=c)
  return dataclasses.replace(x, outputs=outputs)


def game_value(
  x: terms.Context, log_policy: tf.Tensor, discount: float
) -> tf.Tensor:
  """Equation 1's value loss on the game's rewards, for the first K outputs.

  The agent then starts with a critic that knows what beats what.

  Args:
    x: The context.
    log_policy: [A, T + 1, B], of the options that were drawn.
    discount: The agent's gamma.
  """
  game = dataclasses.replace(
    x,
    outputs=x.outputs._replace(c=tf.split(x.outputs.c, 2)[0]),
    unroll=x.unroll._replace(reward=x.unroll.observation[REWARD]),
    loss=dataclasses.replace(x.loss, discount=discount, reward_scale=1.0),
  )
  error = game.vtrace(log_policy).values - game.value
  return x.weights["value"] * x.mean(0.5 * tf.square(error))


def pointing(x: terms.Context) -> tf.Tensor:
  """Fits q's logit for the option that played to how well that option did.

  q then names the option that beats the opponent. Otherwise the first gradients
  of pi would ask each option to become another. Rows that earned nothing pull
  weakly towards 0, or a few rare rewards could make q rule an option out.
  """
  outcome = x.unroll.observation[OUTCOME]
  error = tf.reduce_sum(_drawn(x) * x.outputs.q, 0)
  error -= _LOGITS_PER_OUTCOME * outcome
  weights = x.mask * tf.where(outcome != 0, 1.0, _PRIOR)
  return _POINTING_WEIGHT * mixtures.mean(0.5 * tf.square(error), weights)


def _drawn(x: terms.Context) -> tf.Tensor:
  option = x.unroll.observation[stages.OPTION]
  return tf.one_hot(option, x.outputs.q.shape[0], axis=0)
