"""The modules of a transfer agent, which can be saved and started afresh."""

from collections.abc import Callable, Sequence

import numpy as np
import sonnet as snt
import tensorflow as tf

from opre.agents import train_state
from opre.agents.transfer import loop
from opre.core import errors
from opre.core import seeding
from opre.networks.cpu import modules as cpu

# Returns modules whose variables exist.
Build = Callable[[], Sequence[snt.Module]]


def named(modules: Sequence[snt.Module]) -> dict[str, tf.Variable]:
  """Returns variables under names that are the same in every build."""
  variables = (v for module in modules for v in module.variables)
  return {
    f"{i}/{v.name.removesuffix(':0')}": v for i, v in enumerate(variables)
  }


def assign(variables: dict[str, tf.Variable], values: loop.Arrays) -> None:
  for name, value in values.items():
    if name not in variables or variables[name].shape != value.shape:
      raise errors.UserError(
        f"Saved weights do not fit the network, at {name}."
      )
    variables[name].assign(value)


def check_finite(value: tf.Tensor) -> None:
  if not np.isfinite(value.numpy()).all():
    raise errors.RunError(
      "The loss or its gradient is not finite. What was saved is intact. Lower "
      "the learning rate, in another --logdir."
    )


class Model(train_state.TrainState):
  """Holds the variables of `loop.Agent`.

  Attributes:
    modules: What `build` returned.
  """

  def __init__(
    self, build: Build, optimiser: train_state.Make, max_norm: float
  ):
    self._build, self.modules = build, build()
    for module in self.modules:
      cpu.accelerate(module)
    self._variables = named(self.modules)
    super().__init__(self._variables, optimiser, max_norm)
    self._moments = {
      f"adam/{name}": variable
      for name, variable in named([self.optimiser]).items()
      if variable is not self.learning_rate
    }

  def begin(self, rate: float, seed: int, weights: loop.Arrays | None) -> None:
    """Variables that `weights` lacks get new values."""
    tf.random.set_seed(seeding.derive(seed, "weights") % 2**31)
    fresh = train_state.read(named(self._build()))
    assign(self._variables, {**fresh, **(weights or {})})
    for moment in self._moments.values():
      moment.assign(tf.zeros_like(moment))
    self.learning_rate.assign(rate)

  def weights(self) -> loop.Arrays:
    return train_state.read(self._variables)

  def save(self) -> loop.Arrays:
    return train_state.read(self._variables | self._moments)

  def restore(self, state: loop.Arrays) -> None:
    assign(self._variables | self._moments, state)
