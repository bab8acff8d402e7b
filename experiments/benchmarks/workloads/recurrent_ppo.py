"""sb3-contrib's RecurrentPPO on the common task, with its LSTM patched."""

from typing import Any

import gymnasium
import numpy as np
import sb3_contrib
from sb3_contrib.common.recurrent import policies
from stable_baselines3.common import torch_layers
from stable_baselines3.common import vec_env
import torch

from opre.experiments.benchmarks.workloads import progress as progress_lib
from opre.experiments.benchmarks.workloads import task
from opre.experiments.benchmarks.workloads import torch_runtime


class _Env(vec_env.VecEnv):
  """Natively vectorised: one call steps every seat."""

  def __init__(self, seats: int):
    self._games = task.SelfPlay(seats)
    self._infos: list[dict[str, Any]] = [{}] * seats
    super().__init__(
      seats,
      gymnasium.spaces.Box(0, np.inf, (self._games.num_features,)),
      gymnasium.spaces.Discrete(self._games.num_actions),
    )

  def reset(self) -> np.ndarray:
    return self._games.reset()

  def step_async(self, actions: np.ndarray) -> None:
    self._actions = actions

  def step_wait(self) -> Any:
    return *self._games.step(self._actions), self._infos

  def get_attr(self, *_: Any, **__: Any) -> list[None]:
    """The seats have no environments of their own to ask."""
    return [None] * self.num_envs

  close = env_is_wrapped = env_method = set_attr = get_attr


class _Torso(torch_layers.BaseFeaturesExtractor):
  def __init__(self, space: gymnasium.spaces.Box):
    super().__init__(space, task.TORSO[-1])
    layers = torch_layers.create_mlp(space.shape[0], 0, list(task.TORSO))
    self._mlp = torch.nn.Sequential(*layers)

  def forward(self, features: Any) -> Any:
    return self._mlp(features)


class _PatchedPolicy(policies.RecurrentActorCriticPolicy):
  """Runs the LSTM in one fused call, and not in a loop over time.

  The buffer cuts sequences where episodes begin, so only row 0 needs a reset.
  """

  @staticmethod
  def _process_sequence(x: Any, states: Any, first: Any, lstm: Any) -> Any:
    count = states[0].shape[1]
    first = first.reshape(count, -1)
    assert not first[:, 1:].any()
    states = tuple(part * (1 - first[None, :, :1]) for part in states)
    x, states = lstm(x.reshape(count, -1, x.shape[-1]).swapaxes(0, 1), states)
    return x.swapaxes(0, 1).flatten(0, 1), states


def main(progress: progress_lib.Progress, seats: int) -> None:
  torch_runtime.prepare(progress)
  sb3_contrib.RecurrentPPO(
    _PatchedPolicy,
    _Env(seats),
    n_steps=task.UNROLL_LENGTH,
    batch_size=task.STEPS_PER_UPDATE,
    n_epochs=1,
    policy_kwargs={
      "features_extractor_class": _Torso,
      "net_arch": [],
      "lstm_hidden_size": task.LSTM,
      "shared_lstm": True,
      "enable_critic_lstm": False,
      "optimizer_kwargs": {"fused": True},
    },
    device="cpu",
    seed=0,
  ).learn(10**15)
