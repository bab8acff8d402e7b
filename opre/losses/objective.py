"""Algorithm 2 of the paper, and the figures that show how it goes."""

from collections.abc import Sequence

import tensorflow as tf

from opre.core import game
from opre.losses import mixtures
from opre.losses import terms

# The weights in `config.Loss` that `terms.Context` takes.
WEIGHTS = ("value", "entropy", "kl_p", "kl_q", "option_entropy", "prediction")


def losses(
  context: terms.Context, extra: Sequence[str | terms.Term]
) -> dict[str, tf.Tensor]:
  """Algorithm 2, lines 6 to 8: returns the terms of the loss, by name.

  The learner back-propagates their sum, on each batch that it dequeues.

  Args:
    context: The network's q, p, eta and c, the experience and the weights.
    extra: The agent's further terms, as in `table.Agent`. OPRE has `kl` and
      `option_entropy`.
  """
  x, weights, found = context, context.weights, {}
  log_pi = x.log_pi  # Equation 2: the sum over z of q eta, with q stopped.
  v = x.value  # Equation 1: the sum over z of q c.

  # Line 6: V-trace for pi and V, from what mu (equation 3) played.
  returns, advantages, _ = x.targets
  found["policy_gradient"] = -x.mean(advantages * x.chosen(log_pi))
  found["value"] = weights["value"] * x.mean(0.5 * tf.square(returns - v))

  # Line 7: the regulariser H_T(q) - H_B(q) - H(pi).
  found["entropy"] = -weights["entropy"] * x.mean(mixtures.entropy(log_pi))
  if "option_entropy" in extra:
    first = x.unroll.step_type == game.FIRST
    h_time = mixtures.time_entropy(x.log_q, first, x.mask)
    h_batch = mixtures.batch_entropy(x.log_q, x.mask)
    found["option_entropy"] = weights["option_entropy"] * (h_time - h_batch)

  # Line 8 adds KL(q || p). Each side that it trains has its own weight.
  if "kl" in extra:
    into_p = mixtures.kl(tf.stop_gradient(x.log_q), x.log_p)
    into_q = mixtures.kl(x.log_q, tf.stop_gradient(x.log_p))
    found["kl"] = x.mean(weights["kl_p"] * into_p + weights["kl_q"] * into_q)

  for term in extra:  # Those of the ablations, and of users' agents.
    if term not in ("option_entropy", "kl"):
      function = getattr(terms, term) if isinstance(term, str) else term
      name = getattr(function, "__name__", "extra")
      found[name] = found.get(name, 0.0) + tf.ensure_shape(function(x), [])
  return found


def diagnostics(x: terms.Context) -> dict[str, tf.Tensor]:
  """Returns unweighted means over the rows that acted."""
  rows = {
    "entropy_pi": mixtures.entropy(x.log_pi),
    "ratio": x.targets.ratios,
    "value": x.value,
  }
  if x.outputs.p is not None:
    rows["entropy_p"] = mixtures.entropy(x.log_p)
  if x.outputs.q is not None:
    rows["entropy_q"] = mixtures.entropy(x.log_q)
    rows["kl"] = mixtures.kl(x.log_q, x.log_p)
  if x.loss.reward_scale == "auto":  # What the next scales are made from.
    rows["square_return"] = tf.square(x.targets.values)
    rows["square_advantage"] = tf.square(x.targets.advantages)
  return {name: x.mean(values) for name, values in rows.items()}
