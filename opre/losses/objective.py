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
  x, weights = context, context.weights
  found: dict[str, tf.Tensor] = {}

  def add(name: str, term: tf.Tensor) -> None:
    found[name] = found.get(name, 0.0) + tf.ensure_shape(term, [])

  # Line 6: V-trace for pi and V, from what mu (equation 3) played.
  returns, advantages, _ = x.targets
  if x.loss.behaviour_value:  # A departure.
    returns = x.behaviour_targets.values
  log_pi = x.log_pi  # Equation 2: the sum over z of q eta, with q stopped.
  v = x.value  # Equation 1: the sum over z of q c.
  add("policy_gradient", -x.mean(advantages * x.chosen(log_pi)))
  add("value", weights["value"] * x.mean(0.5 * tf.square(returns - v)))

  # Lines 7 and 8: the regulariser H_T(q) - H_B(q) - H(pi), and KL(q || p).
  add("entropy", -weights["entropy"] * x.mean(mixtures.entropy(log_pi)))
  if "kl" in extra:
    add("kl", terms.kl(x))
  if "option_entropy" in extra:
    first = x.unroll.step_type == game.FIRST
    h_time = mixtures.time_entropy(x.log_q, first, x.mask)
    h_batch = mixtures.batch_entropy(x.log_q, x.mask)
    add("option_entropy", weights["option_entropy"] * (h_time - h_batch))

  for term in extra:  # Those of the ablations, and of users' agents.
    if term not in ("kl", "option_entropy"):
      function = getattr(terms, term) if isinstance(term, str) else term
      add(getattr(function, "__name__", "extra"), function(x))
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
