"""The loss against worked figures, a NumPy oracle and the table of agents."""

import functools

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np
import tensorflow as tf

from opre.agents import table
from opre.core import game
from opre.core import outputs as outputs_lib
from opre.core import settings
from opre.core import unroll as unroll_lib
from opre.losses import mixtures
from opre.losses import objective
from opre.losses import vtrace
from opre.networks import network as network_lib
from tests.agents import tiny
from tests.opre.networks import samples
from tests.oracles import loss as oracle

_close = functools.partial(np.testing.assert_allclose, rtol=1e-4, atol=1e-5)
_MU = (0.45, 0.10, 0.45)


def _worked_example(agent):
  """Three seats in the same state, each of which takes another action."""

  def rows(values):
    return tf.constant(np.multiply.outer(values, np.ones((2, 3))), tf.float32)

  outputs = outputs_lib.Outputs(
    eta=rows(np.log([[0.8, 0.1, 0.1], [0.1, 0.1, 0.8]])),
    p=rows(np.log([0.5, 0.5])),
    q=tf.Variable(rows(np.log([0.9, 0.1]))),
    c=rows([1, -1]),
  )
  blank = unroll_lib.Unroll._make([None] * len(unroll_lib.Unroll._fields))
  unroll = blank._replace(
    step_type=np.full((2, 3), game.MID, np.int8),
    reward=np.zeros((2, 3), np.float32),
    discount=np.ones((2, 3), np.float32),
    action=np.int32([[0, 1, 2]] * 2),
    log_prob=np.log(np.float32([_MU] * 2)),
  )
  return samples.context(agent, outputs, unroll)


class WorkedExampleTest(parameterized.TestCase):
  """Two options and three actions, small enough to work out by hand."""

  def test_equations_1_to_3(self):
    x = _worked_example("opre")
    _close(x.value[0, 0], 0.9 - 0.1)
    _close(np.exp(x.log_pi[:, 0, 0]), [0.72 + 0.01, 0.09 + 0.01, 0.09 + 0.08])
    _close(np.exp(_worked_example("pure_mix").log_pi[:, 0, 0]), _MU)

  def test_the_ratio_is_not_1_even_with_no_lag(self):
    ratios = _worked_example("opre").targets.ratios[0].numpy()
    _close(ratios, [min(1, 0.73 / 0.45), 1, 0.17 / 0.45])
    _close(ratios @ _MU, 0.72)

  def test_kl_and_entropies(self):
    x = _worked_example("opre")
    found = objective.diagnostics(x)
    _close(found["kl"], 0.3681, atol=1e-4)  # .9 ln 1.8 + .1 ln .2
    _close(mixtures.kl(x.log_p, x.log_q)[0, 0], 0.5108, atol=1e-4)
    _close(found["entropy_pi"], 0.7612, atol=1e-4)
    _close(found["entropy_p"], np.log(2))
    _close(found["entropy_q"], -0.9 * np.log(0.9) - 0.1 * np.log(0.1))
    _close(found["ratio"], (2 + 0.17 / 0.45) / 3)
    _close(found["value"], 0.8)

  @parameterized.parameters(
    ("opre", 0), ("opre_mix_pg", 0), ("opre_q_grad", 0.9 - 0.09 / 0.17)
  )
  def test_gradients_into_q(self, agent, size):
    x = _worked_example(agent)
    with tf.GradientTape(persistent=True) as tape:
      both = x.value[0, 0], x.log_pi[2, 0, 0]
    value, policy = (
      tape.gradient(y, x.outputs.q, unconnected_gradients="zero")[:, 0, 0]
      for y in both
    )
    _close(value, [0.9 * (1 - 0.8), 0.1 * (-1 - 0.8)])  # q (c - V)
    _close(policy, [-size, size])  # The posterior over options, less q.

  def test_a_cut_off_bootstraps_from_its_last_row_and_no_further(self):
    def column(*values):
      return tf.constant(values, tf.float32)[:, None]

    found = vtrace.targets(
      log_ratios=column(0, 0, 0, 0),
      rewards=column(0, 0, 0, 50),
      discounts=column(0.9, 0.9, 0.9, 0.9),
      values=column(1, 2, 3, 4, 5),
      mask=column(1, 1, 0, 1),
    )
    _close(found.values[:, 0], [0.81 * 3, 0.9 * 3, 3, 50 + 0.9 * 5])
    _close(found.advantages[:, 0], [2.43 - 1, 2.7 - 2, 0, 54.5 - 4])

  @parameterized.named_parameters(
    ("steady_and_varied", [[0, 1], [0, 1]], [], 0, np.log(2)),
    ("switching", [[0, 1], [1, 0]], [], np.log(2), np.log(2)),
    ("switching_between_episodes", [[0, 1], [1, 0]], [1], 0, np.log(2)),
    ("collapsed", [[0, 0], [0, 0]], [], 0, 0),
  )
  def test_entropies_are_of_averages(self, options, starts, in_time, in_batch):
    log_q = tf.one_hot(options, 2, 0.0, -1e9, axis=0)
    first = np.zeros((2, 2), bool)
    first[starts] = True
    mask = tf.ones((2, 2))
    _close(mixtures.time_entropy(log_q, tf.constant(first), mask), in_time)
    _close(mixtures.batch_entropy(log_q, mask), in_batch)

  def test_shapes_that_would_broadcast_are_refused(self):
    full, thin = tf.zeros((2, 3, 4)), tf.zeros((2, 3, 1))
    calls = [
      (mixtures.value, full, thin),
      (mixtures.kl, full, thin),
      (mixtures.policy, thin, tf.zeros((2, 5, 3, 4))),
      (mixtures.mean, full[0], thin[0]),
      (vtrace.targets, full[0], thin[0], full[0], tf.zeros((4, 4)), full[0]),
      (vtrace.targets, *[full[0]] * 5),
    ]
    for function, *arguments in calls:
      with self.assertRaises(ValueError, msg=function.__name__):
        function(*arguments)


def _experience(agent):
  """Returns random outputs of an agent's shape, and an unroll with masks."""
  of = samples.architecture(agent, samples.spec(samples.GRID | samples.MASK))
  unroll, rng = samples.unroll(of), np.random.default_rng(1)

  def draw(*leading, present=True):
    shape = (*leading, *unroll.step_type.shape)
    return rng.normal(size=shape).astype(np.float32) if present else None

  k, has_q = of.sizes.options, of.heads.critic == "factorised"
  legal = np.moveaxis(unroll.observation[game.ACTION_MASK], -1, 0)
  outputs = outputs_lib.Outputs(
    eta=np.where(legal, draw(of.num_policies, len(legal)), np.float32(-1e9)),
    p=draw(k, present=has_q or of.heads.options),
    q=draw(k, present=has_q),
    c=draw(k if has_q else 1),
    prediction=draw(3, present=of.heads.prediction),
    truth=draw(3, present=of.heads.prediction),
  )
  return outputs, unroll


def _losses(agent, outputs, unroll, loss=tiny.LOSS):
  context = samples.context(agent, outputs, unroll, loss)
  return objective.losses(context, table.get(agent).terms)


def _double(outputs):
  return outputs._make(x if x is None else x.astype(float) for x in outputs)


class OracleTest(parameterized.TestCase):
  @parameterized.product(
    agent=list(table.AGENTS),
    changes=[
      {"trace_lambda": 0},
      {"trace_lambda": 0.8, "behaviour_value": True, "behaviour_gradient": 3},
      {"trace_lambda": 1},
    ],
  )
  def test_every_term(self, agent, changes):
    outputs, unroll = _experience(agent)
    loss = settings.updated(tiny.LOSS, changes)
    found = _losses(agent, samples.tensors(outputs), unroll, loss)
    exact = _double(outputs)
    expected = oracle.terms(agent, exact, exact, unroll, loss)
    self.assertCountEqual(found, expected)
    for name, value in expected.items():
      _close(found[name], value, err_msg=name)

  @parameterized.parameters(*table.AGENTS)
  def test_every_gradient_is_the_oracles_slope(self, agent):
    outputs, unroll = _experience(agent)
    exact, live = _double(outputs), samples.tensors(outputs)
    heads = {
      name: x
      for name, x in live._asdict().items()
      if x is not None and name != "truth"
    }
    with tf.GradientTape(persistent=True) as tape:
      tape.watch(heads)
      found = _losses(agent, live, unroll)
    gradients = {
      name: tape.gradient(value, heads, unconnected_gradients="zero")
      for name, value in found.items()
    }
    rng, step = np.random.default_rng(2), 1e-6
    here = oracle.terms(agent, exact, exact, unroll, tiny.LOSS)
    for head, x in heads.items():
      way = rng.normal(size=x.shape)
      moved = exact._replace(**{head: getattr(exact, head) + step * way})
      there = oracle.terms(agent, moved, exact, unroll, tiny.LOSS)
      for name in here:
        slope = (there[name] - here[name]) / step
        _close(np.vdot(gradients[name][head], way), slope, err_msg=name + head)

  def test_a_batch_in_which_nobody_acts_gives_no_loss_and_no_gradient(self):
    outputs, unroll = _experience("opre_mix_pg")
    unroll = unroll._replace(step_type=unroll.step_type * 0 + game.IDLE)
    live = samples.tensors(outputs)
    with tf.GradientTape() as tape:
      tape.watch(live[:4])
      loss = tf.add_n(list(_losses("opre_mix_pg", live, unroll).values()))
    for tensor in (loss, *tape.gradient(loss, live[:4])):
      np.testing.assert_array_equal(tensor, 0)

  def test_confident_outputs_keep_the_loss_and_its_gradient_finite(self):
    outputs, unroll = _experience("opre_q_grad")
    live = [tf.constant(500 * x) for x in outputs[:3]]
    outputs = outputs_lib.Outputs(*live, tf.constant(outputs.c))
    with tf.GradientTape() as tape:
      tape.watch(live)
      loss = tf.add_n(list(_losses("opre_q_grad", outputs, unroll).values()))
    for tensor in (loss, *tape.gradient(loss, live)):
      self.assertTrue(np.isfinite(tensor).all())

  def test_own_terms_that_share_a_name_add_up(self):
    outputs, unroll = _experience("baseline")
    context = samples.context("baseline", samples.tensors(outputs), unroll)
    own = [functools.partial(lambda x: x.mean(x.value))] * 2
    found = objective.losses(context, own)
    _close(found["extra"], 2 * objective.diagnostics(context)["value"])


# The parameter groups that each term trains. `conv` is the convolution that the
# torso and q share, `memory` the torso and LSTM, and `hindsight` the MLP over
# the concealed input.
_ETA = "conv memory eta"
_Q = "conv hindsight q"
_P = "conv memory p"
_V = "conv memory critic"
_FLAT = {"policy_gradient": _ETA, "entropy": _ETA, "value": _V}
_FACTORISED = _FLAT | {"value": f"{_V} {_Q}", "kl_p": _P, "kl_q": _Q}
_OPRE = _FACTORISED | {"option_entropy": _Q}
_ROUTES = {
  "opre": _OPRE,
  "opre_mix_pg": _OPRE | {"behaviour_gradient": _ETA},
  "opre_q_grad": _OPRE
  | {"policy_gradient": f"{_ETA} {_Q}", "entropy": f"{_ETA} {_Q}"},
  "pure_mix": _FLAT | {"policy_gradient": f"{_ETA} p", "entropy": f"{_ETA} p"},
  "baseline": _FLAT,
  "baseline_cc": _FLAT | {"value": f"{_V} hindsight"},
  "baseline_cc_fact": _FACTORISED,
  "baseline_aux": _FLAT | {"prediction": "conv memory prediction"},
}


def _group(variable_name):
  module = variable_name.partition("/")[0]
  if module.startswith("encoder"):
    return "conv"
  return "memory" if module in ("torso", "core") else module


class RoutesTest(parameterized.TestCase):
  @parameterized.parameters(*table.AGENTS)
  def test_each_term_trains_its_groups_and_no_others(self, agent):
    of = samples.architecture(agent, samples.spec(num_players=3))
    network, unroll = samples.network(of)[0], samples.unroll(of)
    variables = network_lib.build(network)
    with tf.GradientTape(persistent=True) as tape:
      outputs = network(samples.tensors(unroll))
      found = _losses(agent, outputs, unroll)
      if found.pop("kl", None) is not None:
        for side, other in (("kl_p", "kl_q"), ("kl_q", "kl_p")):
          loss = settings.updated(tiny.LOSS, {other: 0.0})
          found[side] = _losses(agent, outputs, unroll, loss)["kl"]
    self.assertCountEqual(found, _ROUTES[agent])
    ever = set()
    for term, value in found.items():
      gradients = tape.gradient(value, variables, unconnected_gradients="zero")
      trained = {name for name, g in gradients.items() if g.numpy().any()}
      groups = _ROUTES[agent][term].split()
      self.assertEqual({_group(name) for name in trained}, set(groups), term)
      ever |= trained
    self.assertCountEqual(ever, variables)


if __name__ == "__main__":
  absltest.main()
