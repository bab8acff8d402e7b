"""The one learner, for every agent of the table.

`objective.losses` is what Algorithm 2 computes. This is the loop around it:
`step` dequeues a batch (line 5), `_backpropagate` updates the weights (line 8),
and `learn` counts the steps (line 9).
"""

from collections.abc import Iterator, Mapping, Sequence
import dataclasses
import functools
from typing import Any

import acme
from acme.utils import counting
from acme.utils import loggers
import numpy as np
import sonnet as snt
import tensorflow as tf

from opre.agents import counts as counts_lib
from opre.agents import cpu_soap
from opre.agents import diagnostics
from opre.agents import graphs
from opre.agents import normaliser
from opre.agents import soap
from opre.agents import table
from opre.agents import train_state
from opre.core import architecture as architecture_lib
from opre.core import config
from opre.core import errors
from opre.core import game
from opre.core import outputs as outputs_lib
from opre.core import schedules
from opre.core import seeding
from opre.core import unroll as unroll_lib
from opre.losses import objective
from opre.losses import terms
from opre.networks import network as network_lib
from opre.networks import own_torso
from opre.networks import shapes
from opre.networks.cpu import modules as cpu
from opre.runs import snapshots

Arrays = Mapping[str, np.ndarray]
Tensors = dict[str, tf.Tensor]


def agent_of(run: config.Run, torso: snt.Module | None) -> table.Agent:
  """Returns the run's agent, with the user's torso if there is one."""
  agent = table.get(run.agent)
  if torso is None:
    return agent
  if agent.network is not None:
    raise errors.UserError(
      f"{run.agent} has a network of its own, so it takes no torso. Put the "
      "torso in that network."
    )
  network = functools.partial(own_torso.Network, torso=torso)
  return dataclasses.replace(agent, network=network)


class Learner(acme.Learner):
  """Updates one member's network from batches of unrolls.

  `get_variables` knows two names: `network`, the weights by name, and `counts`,
  the steps and updates so far. `revision` rises with each step and restore.
  """

  def __init__(
    self,
    spec: game.GameSpec,
    run: config.Run,
    iterator: Iterator[unroll_lib.Unroll],
    seed: int = 0,
    counter: counting.Counter | None = None,
    logger: loggers.Logger | None = None,
    device: str = "/CPU:0",
    last_step: int | None = None,
    torso: snt.Module | None = None,
  ):
    """Builds the network and its optimiser.

    Args:
      spec: The game.
      run: Its `agent`, `network`, `loss` and `learner` are used.
      iterator: Yields batches of unrolls.
      seed: Fixes the initial weights.
      counter: Is told of `steps` and `updates`. It may have a prefix or be
        shared, since schedules follow the learner's own counts.
      logger: Gets each update's diagnostics, and both kinds of counts.
      device: Where the variables and the arithmetic are. The first CPU runs
        numba kernels. On any other, XLA compiles the whole update.
      last_step: Where `learner.cooldown` ends. Without it there is none.
      torso: Maps a dictionary of observations [N, ...] to [N, features], in
        place of the built-in torso. It is trained in place.
    """
    self._agent = agent_of(run, torso)
    self._run = run
    self._spec = spec
    self._seed = seed
    self._iterator = iterator
    self._counter = counts_lib.of(counter)
    self._logger = logger or loggers.NoOpLogger()
    self._device = device
    self._last_step = last_step
    with tf.device(device):
      tf.random.set_seed(seeding.derive(seed, "weights") % 2**31)
      self.network = self._make_network(
        architecture_lib.Architecture(spec, run.network, self._agent.heads)
      )
      self.variables = network_lib.build(self.network)
      self.network.is_training = True
      cpu.accelerate(self.network)
      sizes = run.learner
      kind = snt.optimizers.Adam
      if sizes.optimiser == "soap":
        kind = cpu_soap.Soap if cpu.is_host(device) else soap.Soap
      self._train = train_state.TrainState(
        self.variables,
        lambda rate: kind(rate, sizes.momentum),
        sizes.max_gradient_norm,
      )
    self._optimiser = self._train.optimiser
    # A user's own terms or network may not compile.
    self._xla = sizes.xla and not any(map(callable, self._agent.terms))
    is_whole = self._agent.network is None and not cpu.is_host(device)
    self._update = graphs.FastFunction(
      self._backpropagate, self._xla and is_whole
    )
    self._read = graphs.FastFunction(
      lambda: [*map(tf.identity, self.variables.values())]
    )
    self._names: list[str] = []
    self.revision = 0
    self.normaliser = normaliser.Normaliser(run.loss.discount)

  def _make_network(
    self, architecture: architecture_lib.Architecture
  ) -> network_lib.Network:
    return (self._agent.network or network_lib.Network)(architecture)

  def step(self) -> None:
    results = self.learn(next(self._iterator))
    self._logger.write(self._counter.reported() | results)

  def learn(self, unroll: unroll_lib.Unroll) -> dict[str, Any]:
    """Makes one update, and returns its diagnostics and the counts."""
    counts, loss = self.counts(), self._run.loss
    weights = [
      schedules.at(getattr(loss, name), counts["steps"])
      for name in objective.WEIGHTS
    ]
    acted = unroll.step_type[:-1] <= game.MID
    normalises = loss.reward_scale == "auto"
    if normalises:
      self.normaliser.observe_rewards(unroll.reward[1:][acted])
    scales = self.normaliser.scales()
    rate = self._learning_rate(counts)
    with tf.device(self._device):
      scalars, beliefs = self._update(
        unroll._replace(episodes=None, updates=None),
        np.array([*weights, *scales, rate], np.float32),
      )
    results = dict(zip(self._names, scalars.numpy().tolist(), strict=True))
    if not np.isfinite(list(results.values())).all():
      raise errors.RunError(
        f"The loss or its gradient is not finite after {counts['steps']:,} "
        "steps. The last checkpoint is intact. Check the game's rewards, or "
        "lower learner.learning_rate or loss.reward_scale."
      )
    if isinstance(self._optimiser, soap.Soap):
      with tf.device(self._device):
        self._optimiser.refresh()
    if normalises:
      sizes = results.pop("square_return"), results.pop("square_advantage")
      self.normaliser.observe_targets(*sizes, scales)
      results["value"] /= scales.reward
      results["reward_scale"] = scales.reward
    results["policy_lag"] = counts["updates"] - int(unroll.updates)
    results["acting_share"] = float(acted.mean())
    results |= diagnostics.explained(beliefs, acted)
    options = self.network.architecture.num_policies
    results |= diagnostics.episodes(unroll, self._spec, options)
    self._counter.increment(steps=int(acted.sum()), updates=1)
    self.revision += 1
    return results | self.counts()

  def _learning_rate(self, counts: Mapping[str, int]) -> float:
    rate = schedules.at(self._run.learner.learning_rate, counts["steps"])
    if self._last_step and (share := self._run.learner.cooldown):
      rate *= np.clip((1 - counts["steps"] / self._last_step) / share, 0, 1)
    return rate

  def _backpropagate(
    self, unroll: unroll_lib.Unroll, scheduled: tf.Tensor
  ) -> tuple[tf.Tensor, Tensors]:
    """Returns the figures to log, and what `diagnostics.explained` reads."""
    # XLA fuses hundreds of small ops, but it cannot call a CPU's kernels.
    descend = self._train.descend
    compiled = functools.partial(
      tf.function, autograph=False, jit_compile=self._xla
    )
    if not isinstance(self._optimiser, cpu_soap.Soap):
      descend = compiled(descend)
    with tf.GradientTape() as tape:
      outputs = self.network(unroll)._replace(state=None)._asdict()
    present = {name: x for name, x in outputs.items() if x is not None}
    d_outputs, scalars, beliefs = compiled(self._loss_gradients)(
      present, unroll, scheduled[:-1]
    )
    gradients = tape.gradient(
      present, self._train.parameters, d_outputs, "zero"
    )
    gradients = [*map(tf.convert_to_tensor, gradients)]  # Some may be sparse.
    self._train.learning_rate.assign(scheduled[-1])
    scalars["gradient_norm"] = descend(gradients)
    self._names = list(scalars)
    return tf.stack(list(scalars.values())), beliefs

  def _loss_gradients(
    self, outputs: Tensors, unroll: unroll_lib.Unroll, weights: tf.Tensor
  ) -> tuple[Tensors, Tensors, Tensors]:
    """Returns the loss's gradient for each output, and what is logged."""
    *scheduled, reward_scale, advantage_scale = tf.unstack(weights)
    with tf.GradientTape() as tape:
      tape.watch(outputs)
      context = terms.Context(
        outputs=outputs_lib.Outputs(**{"p": None, "q": None, **outputs}),
        unroll=unroll,
        loss=self._run.loss,
        weights=dict(zip(objective.WEIGHTS, scheduled, strict=True)),
        target=self._agent.target,
        scales=terms.Scales(reward_scale, advantage_scale),
      )
      losses, figures = self._losses(context)
      loss = tf.add_n(list(losses.values()))
    gradients = tape.gradient(loss, outputs, unconnected_gradients="zero")
    scalars = {f"loss_{name}": value for name, value in losses.items()}
    beliefs = {}
    if "q" in outputs and "truth" in outputs:
      beliefs["truth"] = outputs["truth"]
      beliefs |= {"q": tf.exp(context.log_q), "p": tf.exp(context.log_p)}
    return gradients, scalars | figures, beliefs

  def _losses(self, context: terms.Context) -> tuple[Tensors, Tensors]:
    """Returns the terms of the loss, and its diagnostics."""
    losses = objective.losses(context, self._agent.terms)
    return losses, objective.diagnostics(context)

  def counts(self) -> dict[str, int]:
    counts = self._counter.get_counts()
    return {name: int(counts[name]) for name in ("steps", "updates")}

  def get_variables(self, names: Sequence[str]) -> list[Any]:
    known = {"counts": {name: np.array(n) for name, n in self.counts().items()}}
    if "network" in names:
      arrays = (tensor.numpy() for tensor in self._read())
      known["network"] = dict(zip(self.variables, arrays, strict=True))
    return [known[name] for name in names]

  def snapshot(self, **origin: Any) -> snapshots.Snapshot:
    """Returns the network as a player. `origin` adds to how it was made."""
    if isinstance(self.network, own_torso.Network):
      raise errors.UserError(
        "An agent with a torso of your own has no snapshot, because a snapshot "
        "holds no code. Keep it with Acme's Checkpointer, and give its "
        "`player()` to opre.evaluate or opre.tournament."
      )
    run, spec = self._run, self._spec
    header = snapshots.Header(
      agent=run.agent,
      own_network=self._agent.network is not None,
      heads=self._agent.heads,
      network=run.network,
      game=spec.name,
      rules=dict(spec.rules),
      rules_version=spec.rules_version,
      interface=snapshots.interface(spec),
      steps=self.counts()["steps"],
      hold_option=run.evaluation.hold_option,
      origin={"seed": run.seed, **origin},
    )
    return snapshots.Snapshot(header, self.get_variables(["network"])[0])

  def save(self) -> Arrays:
    """Returns the weights, the optimiser's state and the counts."""
    state = train_state.read(self._state())
    if self._run.loss.reward_scale == "auto":
      state["normaliser"] = self.normaliser.sums.copy()
    return state | {name: np.array(n) for name, n in self.counts().items()}

  def restore(self, state: Arrays) -> None:
    variables = self._state()
    shapes.check(state, {name: x.shape for name, x in variables.items()})
    for name, variable in variables.items():
      variable.assign(state[name])
    self.revision += 1
    if "normaliser" in state:
      self.normaliser.sums[:] = state["normaliser"]
    self._counter.resume({name: int(state[name]) for name in self.counts()})

  def take_weights(self, weights: Arrays) -> None:
    """Takes a snapshot's weights."""
    self.adopt({f"network/{name}": x for name, x in weights.items()})

  def adopt(self, state: Arrays) -> None:
    """Takes whatever fits of the arrays that another learner saved."""
    for name, variable in self._state().items():
      if name in state and variable.shape == state[name].shape:
        variable.assign(state[name])
    self.revision += 1

  def _state(self) -> dict[str, tf.Variable]:
    state = {"adam/step": self._optimiser.step}
    state |= {f"network/{name}": x for name, x in self.variables.items()}
    trained = [name for name, x in self.variables.items() if x.trainable]
    for i, name in enumerate(trained):
      state[f"adam/m/{name}"] = self._optimiser.m[i]
      state[f"adam/v/{name}"] = self._optimiser.v[i]
      if isinstance(self._optimiser, soap.Soap):
        for j, axis in enumerate(self._optimiser.axes[i]):
          state[f"soap/covariance_{j}/{name}"] = axis.covariance
          state[f"soap/basis_{j}/{name}"] = axis.basis
    return state
