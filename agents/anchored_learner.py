"""The learner of the `equilibrium` recipe."""

import dataclasses
from typing import Any

import numpy as np
import tensorflow as tf

from opre.agents import learner
from opre.core import game
from opre.core import unroll as unroll_lib
from opre.losses import equilibrium
from opre.losses import terms
from opre.networks import network as network_lib
from opre.networks.cpu import modules as cpu

_DECAY = 0.995
_RATE, _SCALE = "opre/anchor_rate", "opre/regulariser_scale"


class AnchoredLearner(learner.Learner):
  """The agent's learner, held near a running average of its own weights.

  What a regulariser costs adds up over an episode. So the entropy bonus and the
  recipe's own terms are divided by the root of the moves that a player makes in
  one, and the same weights serve short games and long ones.

  A game that is cut off once in L moves is also discounted by 1 - 1 / L. Its
  critic then looks as far ahead as an episode lasts, and no further.
  """

  def __init__(self, *args: Any, **kwargs: Any):
    """Takes the arguments of `learner.Learner`."""
    super().__init__(*args, **kwargs)
    with tf.device(self._device):
      self._anchor = self._make_network(self.network.architecture)
      self._averages = network_lib.build(self._anchor)
      cpu.accelerate(self._anchor)
    self._moves = np.zeros(3)  # Decaying sums of moves, starts and cut-offs.
    self._horizon = self.normaliser.horizon

  def learn(self, unroll: unroll_lib.Unroll) -> dict[str, Any]:
    before, after = unroll.step_type[:-1], unroll.step_type[1:]
    cut = (after == game.LAST) & (unroll.discount[1:] > 0)
    self._moves *= _DECAY
    self._moves += np.sum(
      [before <= game.MID, before == game.FIRST, cut], (1, 2)
    )
    moves, episodes = np.maximum(self._moves[:2], 1)
    going_on = np.float32(max(1 - self._moves[2] / moves, 0))
    self.normaliser.horizon = min(self._horizon, moves / episodes)
    # The first update copies the weights, wherever they have come from.
    span = self._run.equilibrium.window * self.counts()["updates"]
    observation = unroll.observation | {
      _RATE: np.array(1 / (1 + span), np.float32),
      _SCALE: np.array(np.sqrt(episodes / moves), np.float32),
    }
    return super().learn(
      unroll._replace(
        observation=observation, discount=going_on * unroll.discount
      )
    )

  def _backpropagate(
    self, unroll: unroll_lib.Unroll, scheduled: tf.Tensor
  ) -> tuple[tf.Tensor, learner.Tensors]:
    rate = unroll.observation[_RATE]
    for name, average in self._averages.items():
      average.assign_add(rate * (self.variables[name] - average))
    past = terms.Context(self._anchor(unroll), unroll, self._run.loss, {}, "mu")
    observation = unroll.observation | {equilibrium.ANCHOR: past.log_mu}
    return super()._backpropagate(
      unroll._replace(observation=observation), scheduled
    )

  def _losses(
    self, context: terms.Context
  ) -> tuple[learner.Tensors, learner.Tensors]:
    scale, own = context.unroll.observation[_SCALE], self._run.equilibrium
    weights = {**context.weights, "entropy": scale * context.weights["entropy"]}
    context = dataclasses.replace(context, weights=weights)
    losses, figures = super()._losses(context)
    figures["kl_anchor"] = equilibrium.anchor(context)
    losses["anchor"] = scale * own.anchor * figures["kl_anchor"]
    losses["barrier"] = scale * own.barrier * equilibrium.barrier(context)
    if context.target != "mu":
      figures["kl_hindsight"] = equilibrium.hindsight(context)
      losses["hindsight"] = scale * own.hindsight * figures["kl_hindsight"]
    return losses, figures

  def save(self) -> learner.Arrays:
    return {**super().save(), "anchor/moves": self._moves.copy()}

  def restore(self, state: learner.Arrays) -> None:
    super().restore(state)
    self._moves = state["anchor/moves"].copy()

  def _state(self) -> dict[str, tf.Variable]:
    averages = {f"anchor/network/{k}": x for k, x in self._averages.items()}
    return super()._state() | averages
