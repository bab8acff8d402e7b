"""The whole loss of Algorithm 2, and the figures that show how it goes."""

from collections.abc import Sequence

import tensorflow as tf

from opre.losses import mixtures
from opre.losses import terms

# The weights in `config.Loss` that `terms.Context` takes.
WEIGHTS = ("value", "entropy", "kl_p", "kl_q", "option_entropy", "prediction")


def losses(
  context: terms.Context, extra: Sequence[str | terms.Term]
) -> dict[str, tf.Tensor]:
  """Returns each term of an agent's loss by name. The loss is their sum.

  With the extra terms `kl` and `option_entropy` it is OPRE's:

      policy gradient of pi + value loss + KL(q || p) + H_T(q) - H_B(q) - H(pi)

  Args:
    context: The outputs, experience and weights.
    extra: Functions, or names of functions in `terms`.
  """
  found: dict[str, tf.Tensor] = {}
  for term in (terms.policy_gradient, terms.value, terms.entropy, *extra):
    function = getattr(terms, term) if isinstance(term, str) else term
    name = getattr(function, "__name__", "extra")
    found[name] = found.get(name, 0.0) + tf.ensure_shape(function(context), [])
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
