"""Sonnet modules with an optimiser, which can be saved and started afresh."""

from collections.abc import Callable, Sequence

import numpy as np
import sonnet as snt
import tensorflow as tf

from opre.agents.transfer import loop
from opre.core import errors
from opre.core import seeding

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


class TrainState:
  """Holds the variables of `loop.Agent`.

  Attributes:
    modules: What `build` returned.
  """

  def __init__(self, build: Build, max_gradient_norm: float, epsilon: float):
    self._build, self._max_norm = build, max_gradient_norm
    self.modules = build()
    self._variables = named(self.modules)
    self._rate = tf.Variable(0.0)
    self._adam = snt.optimizers.Adam(self._rate, epsilon=epsilon)
    self._adam._initialize(list(self._variables.values()))
    self._moments = named([self._adam])
    del self._moments[
      next(k for k, v in self._moments.items() if v is self._rate)
    ]

  def begin(self, rate: float, seed: int, weights: loop.Arrays | None) -> None:
    """Variables that `weights` lacks get new values."""
    tf.random.set_seed(seeding.derive(seed, "weights") % 2**31)
    fresh = {name: v.numpy() for name, v in named(self._build()).items()}
    assign(self._variables, {**fresh, **(weights or {})})
    for moment in self._moments.values():
      moment.assign(tf.zeros_like(moment))
    self._rate.assign(rate)

  def descend(self, tape: tf.GradientTape, loss: tf.Tensor) -> tf.Tensor:
    """Takes one step, and returns the gradient's norm."""
    variables = list(self._variables.values())
    gradients, norm = tf.clip_by_global_norm(
      tape.gradient(loss, variables), self._max_norm
    )
    self._adam.apply(gradients, variables)
    return norm

  def weights(self) -> loop.Arrays:
    return {name: v.numpy() for name, v in self._variables.items()}

  def save(self) -> loop.Arrays:
    return {name: v.numpy() for name, v in self._state().items()}

  def restore(self, state: loop.Arrays) -> None:
    assign(self._state(), state)

  def _state(self) -> dict[str, tf.Variable]:
    return self._variables | {f"adam/{k}": v for k, v in self._moments.items()}
