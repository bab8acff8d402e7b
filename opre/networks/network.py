"""The network of figure 3 of the paper, and those of its baselines."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import sonnet as snt
import tensorflow as tf
import tree

from opre.core import architecture as architecture_lib
from opre.core import errors
from opre.core import game
from opre.core import outputs as outputs_lib
from opre.core import unroll as unroll_lib
from opre.networks import core
from opre.networks import encoders
from opre.networks import options
from opre.networks import torsos

Tensors = Mapping[str, tf.Tensor]


def _read(mlp: snt.Module, inputs: encoders.Inputs) -> tf.Tensor:
  if isinstance(mlp, torsos.Torso):
    return mlp.read(inputs)
  return mlp(encoders.features(inputs))  # A subclass has put its own there.


def _rows(tensor: tf.Tensor) -> tf.Tensor:
  """Merges the axes T and B, so that one product serves every row."""
  return tf.reshape(tensor, [-1, *tensor.shape[2:]])


class Network(snt.Module):
  """Torso, LSTM and heads, as an `Architecture` describes them.

  A subclass may replace any of the modules below, or `__call__`, which is the
  one forward pass: learning runs it on unrolls, and acting on single rows.

  Attributes:
    architecture: As given.
    torso: Maps encoded observations [N, features] to the LSTM's input.
    core: The LSTM.
    hindsight: Maps the encoded concealed input to the input of q or the critic.
    is_training: Whether a learner runs it. No built-in module reads this.
  """

  def __init__(self, architecture: architecture_lib.Architecture):
    super().__init__(name="network")
    self.architecture = architecture
    self.is_training = False
    sizes, heads = architecture.sizes, architecture.heads
    num_actions = architecture.spec.num_actions
    factorised = heads.critic == "factorised"
    items = {*architecture.torso_inputs, *architecture.concealed}
    self._encoders = {
      architecture.encoder(item): encoders.Encoder(architecture, item)
      for item in items
    }
    self.torso: snt.Module = torsos.Torso(sizes.torso, "torso")
    self.core = core.Core(sizes.lstm)
    self.hindsight: snt.Module = torsos.Torso(sizes.hindsight, "hindsight")
    if heads.options:
      self._eta = options.Options(
        sizes.options, sizes.option_units, num_actions
      )
    else:
      self._eta = snt.Linear(
        num_actions, w_init=options.POLICY_INIT, name="eta"
      )
    self._p = self._q = None
    self._prediction: Any = None  # Its size comes with the first batch.
    if heads.options or factorised:
      self._p = snt.Linear(sizes.options, w_init=options.POLICY_INIT, name="p")
    if factorised:
      self._q = snt.Linear(sizes.options, name="q")
    hidden = [sizes.critic_units] if heads.critic == "concatenated" else []
    layers = [*filter(None, hidden), sizes.options if factorised else 1]
    self._critic = snt.nets.MLP(layers, name="critic")

  def initial_state(self, num_seats: int) -> Any:
    return tuple(self.core.initial_state(num_seats))

  def named_variables(self) -> dict[str, tf.Variable]:
    """Returns the variables that exist so far, by their snapshot names."""
    return by_name(self.trainable_variables)

  def __call__(self, unroll: unroll_lib.Unroll) -> outputs_lib.Outputs:
    """Returns every output for every row."""
    heads, shape = self.architecture.heads, unroll.step_type.shape
    memory, shares, state = self._remember(unroll)  # The history x.
    eta = self._eta(memory)
    if not heads.options:
      eta = tf.transpose(eta)[None]
    if game.ACTION_MASK in unroll.observation:
      legal = tf.transpose(_rows(unroll.observation[game.ACTION_MASK]))
      eta = tf.where(tf.cast(legal, tf.bool), eta, -1e9)
    p = None if self._p is None else self._p(memory)
    critic_inputs = [memory, *shares]
    q = prediction = truth = None
    if heads.critic != "own" or heads.prediction:
      truth = self._truth(unroll.concealed)
    if heads.critic != "own":
      hindsight = _read(self.hindsight, self._others(unroll.concealed))  # x'.
      if self._q is not None:
        q = self._q(hindsight)
      else:
        critic_inputs.append(hindsight)
    if heads.prediction and truth is not None:
      if self._prediction is None:
        self._prediction = snt.Linear(truth.shape[1], name="prediction")
      prediction = self._prediction(memory)
    c = self._critic(tf.concat(critic_inputs, 1))
    rest = [
      None if x is None else tf.reshape(tf.transpose(x), [-1, *shape])
      for x in (p, q, c, prediction, truth)
    ]
    eta = tf.reshape(eta, [*eta.shape[:2], *shape])
    return outputs_lib.Outputs._make([eta, *rest, state])

  def _remember(
    self, unroll: unroll_lib.Unroll
  ) -> tuple[tf.Tensor, list[tf.Tensor], Any]:
    """Returns the LSTM's output and the counts' shares, for T x B rows."""
    architecture, first = self.architecture, unroll.step_type == game.FIRST
    arrays = {architecture_lib.PREVIOUS_ACTION: unroll.previous_action}
    arrays |= unroll.observation
    rows = {i: _rows(arrays[i.name]) for i in architecture.torso_inputs}
    shares = [
      encoders.shares(tf.reshape(x, [-1, item.size]))
      for item, x in rows.items()
      if architecture.has_shares(item)
    ]
    x = tf.concat([self._perceive(rows), *shares], 1)
    x = tf.reshape(x, [*first.shape, x.shape[1]])
    memory, state = self.core.unroll(x, first, unroll.state)
    return _rows(memory), shares, state

  def _perceive(
    self, rows: Mapping[architecture_lib.Input, tf.Tensor]
  ) -> tf.Tensor:
    """Returns the torso's output, from each of its inputs as [N, ...]."""
    return _read(self.torso, [(self._encoder(i), [x]) for i, x in rows.items()])

  def _encoder(self, item: architecture_lib.Input) -> encoders.Encoder:
    return self._encoders[self.architecture.encoder(item)]

  def _others(self, concealed: Tensors) -> encoders.Inputs:
    return [
      (self._encoder(item), tf.unstack(_rows(concealed[item.name]), axis=1))
      for item in self.architecture.concealed
    ]

  def _truth(self, concealed: Tensors) -> tf.Tensor:
    items = self.architecture.concealed
    others = concealed[items[0].name].shape[2]
    shares = [
      encoders.shares(tf.reshape(concealed[i.name], [-1, others, i.size]))
      for i in items
      if i.is_inventory
    ]
    if shares:
      return tf.reduce_mean(tf.concat(shares, 2), 1)
    return tf.stop_gradient(encoders.features(self._others(concealed))) / others


def build(network: Network) -> dict[str, tf.Variable]:
  """Creates a network's variables, and returns them by their snapshot names."""
  row = unroll_lib.zeros(network.architecture, network.initial_state(1))
  state = network(tree.map_structure(tf.convert_to_tensor, row)).state
  if tree.map_structure(np.shape, state) != tree.map_structure(
    np.shape, row.state
  ):
    raise errors.UserError(
      f"{type(network).__name__} must return Outputs whose `state` is the one "
      "after the last row, in the structure and shapes of `initial_state`."
    )
  return network.named_variables()


def by_name(given: Iterable[tf.Variable]) -> dict[str, tf.Variable]:
  """Names each of a network's variables by its place among the modules."""
  variables: dict[str, tf.Variable] = {}
  for variable in given:
    name = variable.name.removeprefix("network/").removesuffix(":0")
    while name in variables:  # Sonnet lets sibling modules share a name.
      name += "_"
    variables[name] = variable
  return variables
