"""The network of figure 3 of the paper, and those of its baselines."""

from collections.abc import Mapping, Sequence
from typing import Any

import sonnet as snt
import tensorflow as tf

from opre.core import architecture as architecture_lib
from opre.core import game
from opre.core import outputs as outputs_lib
from opre.core import unroll as unroll_lib
from opre.networks import core
from opre.networks import encoders
from opre.networks import options
from opre.networks import torsos

Tensors = Mapping[str, tf.Tensor]
Inputs = Sequence[Sequence[encoders.Features]]


def _dense(inputs: Inputs) -> tf.Tensor:
  """Sums each input's features over the players, and joins the inputs."""
  return tf.concat([tf.add_n([x.dense() for x in each]) for each in inputs], 1)


def _through(torso: snt.Module, inputs: Inputs, fused: bool) -> tf.Tensor:
  if fused and type(torso) is torsos.Torso:  # A subclass may have another.
    return torso.fused(inputs)
  return torso(_dense(inputs))


def _rows(tensor: tf.Tensor, axes: int) -> tf.Tensor:
  """Merges the leading axes, so that one product serves all of them."""
  return tf.reshape(tensor, [-1, *tensor.shape[axes:]])


class Network(snt.Module):
  """Torso, LSTM and heads, as an `Architecture` describes them.

  Attributes:
    architecture: As given.
    torso: Maps encoded observations [N, features] to the LSTM's input.
    core: The LSTM.
    hindsight: Maps the encoded concealed input to the input of q or the critic.
  """

  def __init__(self, architecture: architecture_lib.Architecture):
    super().__init__(name="network")
    self.architecture = architecture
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

  def __call__(
    self, unroll: unroll_lib.Unroll, fused: bool = False
  ) -> outputs_lib.Outputs:
    """Returns every output for every row. `fused` is faster on a CPU."""
    heads = self.architecture.heads
    memory, shares, _ = self._remember(
      unroll.observation,
      unroll.previous_action,
      unroll.step_type == game.FIRST,
      unroll.state,
      fused,
    )
    p, eta = self._policy(memory, unroll.observation, fused)
    critic_inputs = [memory, *shares]
    q = prediction = truth = None
    if heads.critic != "own" or heads.prediction:
      truth = self._truth(unroll.concealed)
    if heads.critic != "own":
      others = self._others(unroll.concealed, fused)
      hindsight = _through(self.hindsight, others, fused)
      if self._q is not None:
        q = self._q(hindsight)
      else:
        critic_inputs.append(hindsight)
    if heads.prediction and truth is not None:
      if self._prediction is None:
        self._prediction = snt.Linear(truth.shape[1], name="prediction")
      prediction = self._prediction(memory)
    c = self._critic(tf.concat(critic_inputs, 1))
    shape = unroll.step_type.shape
    return outputs_lib.Outputs(
      tf.reshape(eta, [*eta.shape[:2], *shape]),
      *(
        None if x is None else tf.reshape(tf.transpose(x), [-1, *shape])
        for x in (p, q, c, prediction, truth)
      ),
    )

  def act(
    self,
    observation: Tensors,
    previous_action: tf.Tensor,
    first: tf.Tensor,
    state: Any,
  ) -> tuple[tf.Tensor, tf.Tensor, Any]:
    """One step for N seats: the logits of p [N, K] and eta [N, K, A]."""
    observation = {name: x[None] for name, x in observation.items()}
    memory, _, state = self._remember(
      observation, previous_action[None], first[None], state, fused=False
    )
    p, eta = self._policy(memory, observation, fused=False)
    if not self.architecture.heads.options:
      p = tf.zeros_like(memory[:, :1])
    return p, tf.transpose(eta, [2, 0, 1]), state

  def _remember(
    self,
    observation: Tensors,
    previous_action: tf.Tensor,
    first: tf.Tensor,
    state: Any,
    fused: bool,
  ) -> tuple[tf.Tensor, list[tf.Tensor], Any]:
    """Returns the LSTM's output and the counts' shares, for T x B rows."""
    architecture = self.architecture
    inputs = {**observation, architecture_lib.PREVIOUS_ACTION: previous_action}
    features = {
      item: self._encode(item, _rows(inputs[item.name], 2), fused)
      for item in architecture.torso_inputs
    }
    shares = [
      x.values[:, item.size :]
      for item, x in features.items()
      if architecture.has_shares(item)
    ]
    x = _through(self.torso, [[x] for x in features.values()], fused)
    x = tf.concat([x, *shares], 1)
    x = tf.reshape(x, [*first.shape, x.shape[1]])
    memory, state = self.core.unroll(x, first, state, fused)
    return _rows(memory, 2), shares, state

  def _policy(
    self, memory: tf.Tensor, observation: Tensors, fused: bool
  ) -> tuple[tf.Tensor | None, tf.Tensor]:
    """Returns the logits of p [N, K] and eta [K, A, N]."""
    if self.architecture.heads.options:
      eta = self._eta(memory, fused)
    else:
      eta = tf.transpose(self._eta(memory))[None]
    if game.ACTION_MASK in observation:
      legal = tf.transpose(_rows(observation[game.ACTION_MASK], 2))
      eta = tf.where(tf.cast(legal, tf.bool), eta, -1e9)
    return None if self._p is None else self._p(memory), eta

  def _encode(
    self, item: architecture_lib.Input, rows: tf.Tensor, fused: bool
  ) -> encoders.Features:
    return self._encoders[self.architecture.encoder(item)](rows, fused)

  def _others(self, concealed: Tensors, fused: bool = False) -> Inputs:
    """Encodes each other player's observation."""
    items = self.architecture.concealed
    others = [tf.unstack(_rows(concealed[i.name], 2), axis=1) for i in items]
    return [
      [self._encode(item, rows, fused) for rows in each]
      for item, each in zip(items, others, strict=True)
    ]

  def _truth(self, concealed: Tensors) -> tf.Tensor:
    items = self.architecture.concealed
    counts = [item for item in items if item.kind == "counts" and item.size > 1]
    others = concealed[items[0].name].shape[2]
    if not counts:
      return tf.stop_gradient(_dense(self._others(concealed))) / others
    shares = [
      encoders.shares(tf.reshape(concealed[i.name], [-1, others, i.size]))
      for i in counts
    ]
    return tf.reduce_mean(tf.concat(shares, 2), 1)


def build(network: Network) -> dict[str, tf.Variable]:
  """Creates a network's variables, and returns them by their snapshot names."""
  spec = network.architecture.spec
  concealed, others = spec.concealed, 1
  if concealed is None:
    concealed, others = spec.observation, spec.num_players - 1

  def zeros(specs: Mapping[str, Any], *leading: int) -> Tensors:
    return {
      name: tf.zeros([1, 1, *leading, *item.shape], item.dtype)
      for name, item in specs.items()
    }

  row = tf.zeros([1, 1], tf.int32)
  unroll = unroll_lib.Unroll._make([row] * len(unroll_lib.Unroll._fields))
  observation = {item.name: row for item in network.architecture.recorded}
  network(
    unroll._replace(
      observation={**observation, **zeros(spec.observation)},
      concealed=zeros(concealed, others),
      state=network.initial_state(1),
    )
  )
  variables: dict[str, tf.Variable] = {}
  for variable in network.trainable_variables:
    name = variable.name.removeprefix("network/").removesuffix(":0")
    while name in variables:  # Sonnet lets sibling modules share a name.
      name += "_"
    variables[name] = variable
  return variables
