"""The loss of the eight agents, from the paper, one row at a time in NumPy.

It shares no code with `opre.losses`. Each seat's rows are cut into episodes,
and V-trace is the explicit sum of Espeholt et al. (2018), equation 1.

A stopped gradient is a value read from `stopped`, a second copy of the outputs.
Finite differences in `live` alone then give the gradient that should flow.
"""

import numpy as np
from scipy import special

from opre.core import game

_WITH_PI = ("opre", "opre_mix_pg", "opre_q_grad")


def episodes(step_type):
  """Returns each episode's part of an unroll, as its rows that are learned."""
  parts = []
  for b in range(step_type.shape[1]):
    rows = []
    for t in range(len(step_type) - 1):
      if step_type[t, b] in (game.FIRST, game.MID):
        rows.append((t, b))
      elif rows:
        parts.append(rows)
        rows = []
    if rows:
      parts.append(rows)
  return parts


def vtrace(values, rewards, discounts, ratios, trace_lambda):
  """Returns one episode's targets and advantages; `values` has one row more."""
  steps = len(rewards)
  rho = np.minimum(ratios, 1)
  targets = list(values)
  for s in range(steps):
    for t in range(s, steps):
      delta = rho[t] * (rewards[t] + discounts[t] * values[t + 1] - values[t])
      trace = [discounts[i] * trace_lambda * rho[i] for i in range(s, t)]
      targets[s] += np.prod(trace) * delta
  advantages = []
  for s in range(steps):
    ahead = trace_lambda * targets[s + 1] + (1 - trace_lambda) * values[s + 1]
    advantages.append(rho[s] * (rewards[s] + discounts[s] * ahead - values[s]))
  return targets[:-1], advantages


def entropy(probabilities):
  return special.entr(probabilities).sum()


def _p(outputs, row):
  return special.softmax(outputs.p[:, *row])


def _q(outputs, row):
  return special.softmax(outputs.q[:, *row])


def _eta(outputs, row):
  return special.softmax(outputs.eta[:, :, *row], axis=1)


def _value(outputs, row):
  c = outputs.c[:, *row]
  return c[0] if outputs.q is None else _q(outputs, row) @ c


def _target(agent, live, stopped, row):
  """The policy that an agent trains."""
  eta = _eta(live, row)
  if agent in _WITH_PI:
    return _q(live if agent == "opre_q_grad" else stopped, row) @ eta
  return _p(live, row) @ eta if agent == "pure_mix" else eta[0]


def _returns(policy, stopped, unroll, loss):
  """Maps each learned row to its target and advantage under `policy`."""
  found = {}
  for rows in episodes(unroll.step_type):
    after = [(t + 1, b) for t, b in rows]
    results = vtrace(
      [_value(stopped, row) for row in (*rows, after[-1])],
      [loss.reward_scale * unroll.reward[row] for row in after],
      [loss.discount * unroll.discount[row] for row in after],
      [policy(r)[unroll.action[r]] / np.exp(unroll.log_prob[r]) for r in rows],
      loss.trace_lambda,
    )
    found.update(zip(rows, zip(*results, strict=True), strict=True))
  return found


def terms(agent, live, stopped, unroll, loss):
  """Returns each weighted term. The weights in `loss` must be constants."""
  parts = episodes(unroll.step_type)
  rows = [row for part in parts for row in part]

  def mean(of_row):
    return np.mean([of_row(row) for row in rows], axis=0)

  def gradient(policy):
    returns = _returns(lambda r: policy(stopped, r), stopped, unroll, loss)
    return returns, mean(
      lambda r: -returns[r][1] * np.log(policy(live, r)[unroll.action[r]])
    )

  def target(outputs, row):
    return _target(agent, outputs, stopped, row)

  def kl(of_q, of_p):
    return mean(lambda r: special.rel_entr(_q(of_q, r), _p(of_p, r)).sum())

  def mu(outputs, row):
    return _p(stopped, row) @ _eta(outputs, row)

  returns, policy_gradient = gradient(target)
  if loss.behaviour_value and agent in _WITH_PI:
    returns, _ = gradient(mu)
  error = mean(lambda r: (returns[r][0] - _value(live, r)) ** 2)
  found = {
    "policy_gradient": policy_gradient,
    "value": loss.value * error / 2,
    "entropy": -loss.entropy * mean(lambda r: entropy(target(live, r))),
  }
  if agent in (*_WITH_PI, "baseline_cc_fact"):
    found["kl"] = loss.kl_p * kl(stopped, live) + loss.kl_q * kl(live, stopped)
  if agent in _WITH_PI:
    over_time = sum(
      len(part) * entropy(np.mean([_q(live, row) for row in part], axis=0))
      for part in parts
    ) / len(rows)
    over_batch = entropy(mean(lambda r: _q(live, r)))
    found["option_entropy"] = loss.option_entropy * (over_time - over_batch)
  if agent == "opre_mix_pg":
    found["behaviour_gradient"] = loss.behaviour_gradient * gradient(mu)[1]
  if agent == "baseline_aux":
    found["prediction"] = loss.prediction * mean(
      lambda r: np.sum((live.prediction[:, *r] - stopped.truth[:, *r]) ** 2)
    )
  return found
