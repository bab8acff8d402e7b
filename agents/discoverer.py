"""The learner of the stage in which options discover distinct strategies."""

import dataclasses
from typing import Any

from acme.utils import counting
import numpy as np
import sonnet as snt

from opre.agents import directions
from opre.agents import learner
from opre.agents import normaliser
from opre.core import architecture as architecture_lib
from opre.core import config
from opre.core import game
from opre.core import seeding
from opre.core import stages
from opre.core import unroll as unroll_lib
from opre.losses import discovery
from opre.losses import objective
from opre.losses import terms
from opre.networks import network

_OUTCOME_DECAY = 0.995


class _Network(network.Network):
  """OPRE's network, with a second critic for what the options are paid."""

  def __init__(self, architecture: architecture_lib.Architecture):
    super().__init__(architecture)
    self._critic = snt.nets.MLP([2 * architecture.sizes.options], name="critic")


class Discoverer(learner.Learner):
  """Pays each option for moving its player's features in its own direction.

  It has OPRE's network, whatever the agent of the run. The game's rewards give
  no policy gradient, but train q and the critic for the stage that follows.
  """

  def __init__(
    self,
    spec: game.GameSpec,
    run: config.Run,
    seed: int,
    counter: counting.Counter,
    device: str,
    game_sizes: normaliser.Normaliser,
  ):
    """As `learner.Learner`. `game_sizes` is the agent's normaliser."""
    self._game_loss, self._game_sizes = run.loss, game_sizes
    loss = dataclasses.replace(
      run.loss,
      discount=run.discovery.discount,
      reward_scale="auto",
      entropy=run.discovery.entropy,
      kl_p=run.discovery.kl_p,
      kl_q=0.0,
      behaviour_value=False,
    )
    rate = run.discovery.learning_rate
    sizes = dataclasses.replace(run.learner, learning_rate=rate)
    run = dataclasses.replace(run, agent="opre", loss=loss, learner=sizes)
    seed = seeding.derive(seed, "discovery")
    super().__init__(spec, run, iter(()), seed, counter, device=device)
    self._directions = directions.Directions(
      run.network.options, seeding.derive(seed, "directions")
    )
    self._moments = np.zeros(3)  # Decaying sums of 1, outcomes and squares.

  def _make_network(
    self, architecture: architecture_lib.Architecture
  ) -> network.Network:
    return _Network(architecture)

  @property
  def has_paid(self) -> bool:
    """Whether any player's features have changed within an episode yet."""
    return bool(self.normaliser.sums.any())

  def learn(self, unroll: unroll_lib.Unroll) -> dict[str, Any]:
    x = directions.features(self.network.architecture, unroll)
    option = unroll.observation[stages.OPTION]
    seated = unroll.step_type <= game.LAST
    measures = {"separation": 0.0, "distinctness": 0.0}
    reward = np.zeros_like(unroll.reward)
    if seated.any():
      measures = self._directions.observe(x[seated], option[seated])
      wanted = self._directions.matrix()[option[:-1]]
      acted = unroll.step_type[:-1] <= game.MID
      reward[1:] = acted * np.einsum("tbf,tbf->tb", wanted, np.diff(x, axis=0))
    observation = unroll.observation | {
      discovery.OUTCOME: self._outcomes(unroll),
      discovery.REWARD: self._scaled(unroll.reward),
    }
    results = super().learn(
      unroll._replace(reward=reward, observation=observation)
    )
    del results["value"], results["reward_scale"]  # They are not the game's.
    return results | measures

  def _scaled(self, rewards: np.ndarray) -> np.ndarray:
    """Returns the game's rewards on the scale at which the agent learns."""
    scale = self._game_loss.reward_scale
    if scale == "auto":
      self._game_sizes.observe_rewards(rewards[1:])
      scale = self._game_sizes.scales().reward
    return rewards * np.float32(scale)

  def _outcomes(self, unroll: unroll_lib.Unroll) -> np.ndarray:
    """Returns the game's discounted rewards after each row, standardised."""
    acted = unroll.step_type <= game.MID
    returns = np.zeros_like(unroll.reward)
    for t in reversed(range(len(returns) - 1)):
      later = self._run.loss.discount * returns[t + 1]
      returns[t] = acted[t] * (unroll.reward[t + 1] + later)
    earned = returns[returns != 0].astype(float)
    if not len(earned):
      return returns
    self._moments *= _OUTCOME_DECAY
    self._moments += (len(earned), earned.sum(), earned @ earned)
    mean, square = self._moments[1:] / self._moments[0]
    deviation = np.sqrt(max(square - mean**2, 0.01 * square))
    returns[returns != 0] = (earned - mean) / deviation
    return returns

  def _losses(
    self, context: terms.Context
  ) -> tuple[learner.Tensors, learner.Tensors]:
    by_option = discovery.by_option(context)
    losses = objective.losses(by_option, ())
    losses |= {"kl": terms.kl(context), "pointing": discovery.pointing(context)}
    losses["game_value"] = discovery.game_value(
      context, by_option.log_pi, self._game_loss.discount
    )
    figures = objective.diagnostics(by_option)
    del figures["entropy_q"], figures["kl"]
    return losses, figures

  def bequest(self) -> learner.Arrays:
    """Returns the weights and the optimiser's state, less the second critic."""
    state = super().save()
    halved = {
      name: np.split(array, 2, axis=-1)[0]
      for name, array in state.items()
      if name.startswith("network/critic/")
    }
    # Only SOAP bounds the first steps of weights that bring no moments along.
    kept = "" if self._run.learner.optimiser == "soap" else "network/"
    return halved | {
      name: array
      for name, array in state.items()
      if name.startswith(kept) and "/critic/" not in name
    }

  def save(self) -> learner.Arrays:
    return {
      **super().save(),
      "covariance": self._directions.covariance.copy(),
      "moments": self._moments.copy(),
    }

  def restore(self, state: learner.Arrays) -> None:
    super().restore(state)
    self._directions.covariance = state["covariance"].copy()
    self._moments = state["moments"].copy()
