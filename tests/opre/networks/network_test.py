"""Sonnet's network against its CPU kernels, its NumPy twin and a saved copy."""

import functools
import importlib
import pkgutil
import tempfile

from absl.testing import absltest
from absl.testing import parameterized
from dm_env import specs
import numpy as np
from scipy import special
import sonnet as snt
import tensorflow as tf
import tree

from opre import networks
from opre.agents import table
from opre.core import errors
from opre.core import game
from opre.core import transfer_config
from opre.networks import core
from opre.networks import encoders
from opre.networks import network as network_lib
from opre.networks import options
from opre.networks import own_torso
from opre.networks import pixels
from opre.networks import shapes
from opre.networks import sonnet_forward
from opre.networks import torsos
from opre.networks.cpu import forward
from opre.networks.cpu import modules as cpu
from tests.opre.networks import samples

_close = functools.partial(np.testing.assert_allclose, rtol=1e-5, atol=1e-5)


def _normal(rng, *shape):
  return tf.constant(rng.normal(size=shape), tf.float32)


class CoreTest(parameterized.TestCase):
  @parameterized.product(kernels=[False, True], scale=[1, 100])
  def test_outputs_and_gradients_are_those_of_sonnets_lstm(
    self, kernels, scale
  ):
    rng = np.random.default_rng(0)
    inputs = scale * _normal(rng, 6, 3, 4)
    state = (_normal(rng, 3, 9), _normal(rng, 3, 9))
    direction = _normal(rng, 6, 3, 9)
    first = np.zeros((6, 3), bool)
    first[[0, 2, 3, 5], [0, 1, 1, 0]] = True
    ours, plain = core.Core(9), snt.LSTM(9)
    for lstm in (ours, plain):
      lstm(inputs[0], snt.LSTMState(*state))
    for pair in zip(ours.variables, plain.variables, strict=True):
      values = 0.5 * _normal(rng, *pair[0].shape)
      for variable in pair:
        variable.assign(values)

    if kernels:
      cpu.accelerate(ours)

    def step_by_step():
      outputs, now = [], state
      for t in range(6):
        kept = 1 - np.float32(first[t, :, None])
        output, now = plain(inputs[t], snt.LSTMState(*(kept * x for x in now)))
        outputs.append(output)
      return tf.stack(outputs), tuple(now)

    def results(lstm, unroll):
      with tf.GradientTape() as tape:
        tape.watch([inputs, state])
        outputs, last = unroll()
        loss = tf.reduce_sum(outputs * direction)
      gradients = tape.gradient(loss, [inputs, state, lstm.variables])
      return tree.flatten([outputs, last, gradients])

    found = results(
      ours, lambda: ours.unroll(inputs, tf.constant(first), state)
    )
    for a, b in zip(found, results(plain, step_by_step), strict=True):
      _close(a, b, atol=1e-5 * scale)


_CODES = {
  "board": specs.BoundedArray((2, 3), np.int8, -2, 2),
  "row": specs.BoundedArray((3,), np.int64, 1, 4),
  "turn": specs.DiscreteArray(3),
}
_VECTORS = {
  "matrix": specs.Array((2, 3), np.float32),
  "clock": specs.Array((), np.float64),
}
_COUNTS = {
  "bag": specs.Array((2, 2), np.int64),
  "purse": specs.Array((3,), np.int32),
  "score": specs.Array((), np.int32),
}
_IMAGE = {"pixels": specs.BoundedArray((11, 8, 3), np.uint8, 0, 255)}
_OTHER_VIEW = {"view": specs.BoundedArray((2, 2), np.uint8, 0, 3)}

_CASES = (
  ("vectors", "opre", samples.spec(_VECTORS), {}),
  ("codes", "opre", samples.spec(_CODES), {"conv_channels": 0}),
  ("codes_with_convolution", "opre", samples.spec(_CODES), {}),
  ("counts", "opre", samples.spec(_COUNTS), {}),
  ("image", "opre", samples.spec(_IMAGE), {}),
  ("mask", "opre", samples.spec(samples.GRID | samples.MASK), {}),
  ("five_players", "opre", samples.spec(num_players=5), {}),
  ("named_concealed", "opre", samples.spec(samples.GRID, 1, _VECTORS), {}),
  ("same_name", "opre", samples.spec(samples.GRID, 2, _OTHER_VIEW), {}),
  ("one_option", "opre", samples.spec(), {"options": 1}),
  (
    "as_in_the_paper",
    "opre",
    samples.spec(),
    {"previous_action": False, "shares": False, "hindsight": (5, 4)},
  ),
  ("pure_mix", "pure_mix", samples.spec(num_players=1), {}),
  ("flat", "baseline", samples.spec(samples.GRID | samples.MASK), {}),
  ("flat_with_p", "baseline_cc_fact", samples.spec(), {}),
)


def _row(arrays, t):
  return {name: array[t] for name, array in arrays.items()}


class ForwardTest(parameterized.TestCase):
  def assert_acts_as(self, acting, network, unroll):
    outputs = network(samples.tensors(unroll))
    has_p = network.architecture.heads.options
    state = unroll.state
    for t, step_type in enumerate(unroll.step_type):
      observation = _row(unroll.observation, t)
      logits, state = acting(
        observation, unroll.previous_action[t], step_type == game.FIRST, state
      )
      eta = np.moveaxis(outputs.eta[:, :, t], -1, 0)
      legal = observation.get(game.ACTION_MASK, np.ones((1, 1), bool))[:, None]
      _close(np.where(legal, logits.eta, -1e9), eta)
      _close(logits.p, np.transpose(outputs.p[:, t]) if has_p else 0)
      self.assertEqual(logits.p.shape, eta.shape[:2])
    return outputs

  @parameterized.named_parameters(*_CASES)
  def test_numpy_equals_sonnet(self, agent, spec, sizes):
    of = samples.architecture(agent, spec, **sizes)
    (network, weights), unroll = samples.network(of), samples.unroll(of)
    acting = forward.NumpyForward(of)
    acting.load(weights)
    outputs = self.assert_acts_as(acting, network, unroll)
    self.assertGreater(np.ptp(outputs.eta[0, 0, -1]), 1e-3)
    if outputs.q is not None:
      q = special.softmax(outputs.q[:, 0], axis=0).T
      _close(acting.q(_row(unroll.concealed, 0)), q)

  @parameterized.named_parameters(*_CASES)
  def test_the_kernels_gradients_equal_plain_ones(self, agent, spec, sizes):
    of = samples.architecture(agent, spec, **sizes)
    # 40 seats: the kernels take these rows in several pieces.
    seats = np.arange(40) % 5
    unroll = samples.unroll(of)._replace(updates=None, episodes=None)
    state = tuple(part[seats] for part in unroll.state)
    unroll = tree.map_structure(
      lambda x: x if x is None else x[:, seats], unroll._replace(state=None)
    )
    unroll = samples.tensors(unroll._replace(state=state))

    def results(plain):
      network = samples.network(of, plain=plain)[0]
      rng = np.random.default_rng(0)
      with tf.GradientTape() as tape:
        outputs = [x for x in network(unroll)[:4] if x is not None]
      directions = [_normal(rng, *x.shape) for x in outputs]
      return outputs + tape.gradient(
        outputs, list(network.trainable_variables), directions, "zero"
      )

    for a, b in zip(results(True), results(False), strict=True):
      _close(a, b, rtol=1e-4, atol=1e-3)

  @parameterized.named_parameters(
    *_CASES,
    ("concatenated", "baseline_cc", samples.spec(), {}),
    ("predicting_counts", "baseline_aux", samples.spec(), {}),
    ("predicting_features", "baseline_aux", samples.spec(_CODES), {}),
  )
  def test_shapes_are_those_of_sonnets_variables(self, agent, spec, sizes):
    of = samples.architecture(agent, spec, **sizes)
    variables = network_lib.build(network_lib.Network(of))
    found = {name: tuple(x.shape) for name, x in variables.items()}
    self.assertEqual(shapes.weights(of), found)

  def test_kernels_replace_our_modules_and_no_subclass_of_them(self):
    class Own(core.Core):
      pass

    def kernels(lstm):
      of = samples.architecture("baseline", samples.spec())
      network = network_lib.Network(of)
      network.core = lstm(of.sizes.lstm)
      network_lib.build(network)
      unroll = samples.tensors(samples.unroll(of))

      def scopes():
        graph = tf.function(lambda: network(unroll)).get_concrete_function()
        calls = graph.graph.get_operations()
        return {x.name.split("/")[-2] for x in calls if "PyFunc" in x.type}

      self.assertEmpty(scopes())
      cpu.accelerate(network)
      return scopes()

    self.assertEqual(kernels(core.Core), {"encoder_1", "torso", "core"})
    self.assertEqual(kernels(Own), {"encoder_1", "torso"})

  @parameterized.parameters("opre", "baseline_cc_fact")
  def test_sonnet_forward_equals_the_unrolled_network(self, agent):
    of = samples.architecture(agent, samples.spec(samples.GRID | samples.MASK))
    network, weights = samples.network(of)
    acting = sonnet_forward.SonnetForward(network_lib.Network(of))
    acting.load(weights)
    self.assert_acts_as(acting, network, samples.unroll(of))

  def test_weights_that_do_not_fit_are_named(self):
    of = samples.architecture("opre", samples.spec())
    network, weights = samples.network(of)
    short = weights | {"p/b": weights["p/b"][:1]}
    missing = {name: w for name, w in weights.items() if name != "p/b"}
    both = forward.NumpyForward(of), sonnet_forward.SonnetForward(network)
    for acting in both:
      for bad in (short, missing):
        with self.assertRaisesRegex(errors.UserError, "p/b"):
          acting.load(bad)


class ConcealedInputTest(parameterized.TestCase):
  @parameterized.parameters(*table.AGENTS)
  def test_it_reaches_the_critic_alone_and_never_mu(self, agent):
    of = samples.architecture(agent, samples.spec())
    network, unroll = samples.network(of)[0], samples.unroll(of)
    changed = unroll._replace(concealed=samples.unroll(of, seed=1).concealed)
    a, b = (network(samples.tensors(x)) for x in (unroll, changed))
    differ = [
      name
      for name in ("eta", "p", "q", "c", "prediction")
      if not np.array_equal(getattr(a, name), getattr(b, name))
    ]
    expected = {"own": [], "concatenated": ["c"], "factorised": ["q"]}
    self.assertEqual(differ, expected[of.heads.critic])

  def test_q_reads_every_other_player_in_any_order(self):
    of = samples.architecture("opre", samples.spec(num_players=5))
    network, unroll = samples.network(of)[0], samples.unroll(of)

    def outputs(order):
      concealed = {k: v[:, :, order] for k, v in unroll.concealed.items()}
      return network(samples.tensors(unroll._replace(concealed=concealed)))

    found = outputs([0, 1, 2, 3])
    _close(outputs([2, 0, 3, 1]).q, found.q, atol=1e-4)
    for order in ([1, 1, 2, 3], [0, 1, 2, 2]):
      self.assertGreater(np.abs(outputs(order).q - found.q).max(), 0.01)
    counts = unroll.concealed["inventory"]
    shares = counts / np.maximum(np.abs(counts).sum(-1, keepdims=True), 1)
    _close(found.truth, np.moveaxis(shares.mean(axis=2), -1, 0))


def _examples():
  """Returns, for each module, how to build it and how to call it."""
  of = samples.architecture("opre", samples.spec())
  unroll = samples.tensors(samples.unroll(of))
  inputs = _normal(np.random.default_rng(0), *unroll.step_type.shape, 2)
  first, view = unroll.step_type == game.FIRST, unroll.observation["view"]
  (item,) = (item for item in of.observed if item.name == "view")
  frames = np.random.default_rng(0).integers(256, size=(2, 8, 8, 4), dtype="u1")
  run, seed = transfer_config.Run(), tf.constant([1, 2])
  return {
    pixels.ActorCritic: ((run.network, 3), lambda module: module(frames)),
    pixels.Classifier: ((run, 3), lambda module: module(frames, True)),
    pixels.Curiosity: (
      (run.network, 3),
      lambda module: module(frames, [0, 2], frames[::-1]),
    ),
    pixels.Distributional: (
      (run.network, 3, 5),
      lambda module: module(frames, seed),
    ),
    pixels.NoisyLinear: ((2, 3, "n"), lambda module: module(inputs[0], seed)),
    pixels.Torso: ((run.network,), lambda module: module(frames)),
    core.Core: (
      (of.sizes.lstm,),
      lambda module: module.unroll(inputs, first, unroll.state),
    ),
    encoders.Encoder: ((of, item), lambda module: module(view[0])),
    network_lib.Network: ((of,), lambda module: module(unroll)[:4]),
    options.Options: ((3, 4, 5), lambda module: module(inputs[0])),
    own_torso.Network: (
      (of, snt.Sequential([lambda x: x["inventory"]])),
      lambda module: module(unroll)[:4],
    ),
    torsos.Torso: (((9, 9), "torso"), lambda module: module(inputs[0])),
  }


class ModulesTest(absltest.TestCase):
  def test_every_public_module_is_saved_loaded_and_traced(self):
    examples = _examples()
    public = {
      value
      for found in pkgutil.walk_packages(networks.__path__, "opre.networks.")
      for name, value in vars(importlib.import_module(found.name)).items()
      if isinstance(value, type)
      and issubclass(value, snt.Module)
      and not name.startswith("_")
    }
    self.assertCountEqual(examples, public)
    for cls, (arguments, call) in examples.items():
      with self.subTest(cls.__name__), tempfile.TemporaryDirectory() as folder:
        module, copy = cls(*arguments), cls(*arguments)
        expected = tree.flatten(call(module))
        traced = tf.function(functools.partial(call, copy), autograph=False)
        self.assertFalse(np.allclose(tree.flatten(traced())[0], expected[0]))
        path = tf.train.Checkpoint(module=module).write(f"{folder}/saved")
        tf.train.Checkpoint(module=copy).read(path).assert_consumed()
        for a, b in zip(tree.flatten(traced()), expected, strict=True):
          _close(a, b)


if __name__ == "__main__":
  absltest.main()
