"""Sample Factory on the common task, in its fastest mode on one core."""

import functools
import sys
from typing import Any

import gymnasium
import numpy as np
from sample_factory import train
from sample_factory.algo.learning import learner
from sample_factory.algo.learning import rnn_utils
from sample_factory.cfg import arguments
from sample_factory.envs import env_utils
from sample_factory.model import core
import torch

from opre.experiments.benchmarks.workloads import progress as progress_lib
from opre.experiments.benchmarks.workloads import task
from opre.experiments.benchmarks.workloads import torch_runtime


class _Env(gymnasium.Env):
  """Natively vectorised: one call steps every seat."""

  def __init__(self, seats: int, *_: Any, **__: Any):
    self._games = task.SelfPlay(seats)
    self.num_agents = seats
    self.observation_space = gymnasium.spaces.Box(
      0, np.inf, (self._games.num_features,)
    )
    self.action_space = gymnasium.spaces.Discrete(self._games.num_actions)

  def reset(self, **_: Any) -> Any:
    return self._games.reset(), {}

  def step(self, actions: Any) -> Any:
    features, rewards, ended = self._games.step(actions)
    return features, rewards, ended, np.zeros_like(ended), {}


def main(progress: progress_lib.Progress, seats: int, patched: bool) -> None:
  torch_runtime.prepare(progress)
  if patched:
    _patch()
  name = f"opre_{seats}"
  env_utils.register_env(name, functools.partial(_Env, seats))
  settings = {
    "env": name,
    "use_env_info_cache": True,
    "device": "cpu",
    "seed": 0,
    "serial_mode": True,
    "async_rl": False,
    "batched_sampling": True,
    "num_workers": 1,
    "num_envs_per_worker": 1,
    "worker_num_splits": 1,
    "set_workers_cpu_affinity": False,
    "decorrelate_envs_on_one_worker": False,
    "env_gpu_observations": False,
    "rollout": task.UNROLL_LENGTH,
    "batch_size": task.STEPS_PER_UPDATE,
    "num_batches_per_epoch": seats // task.BATCH_SIZE,
    "num_epochs": 1,
    "rnn_type": "lstm",
    "rnn_size": task.LSTM,
    "nonlinearity": "relu",
    "normalize_input": False,
    "normalize_returns": False,
    "with_wandb": False,
  }
  argv = [f"--{key}={value}" for key, value in settings.items()]
  argv += ["--encoder_mlp_layers", *map(str, task.TORSO)]
  parser, _ = arguments.parse_sf_args(argv)
  sys.exit(train.run_rl(arguments.parse_full_cfg(parser, argv)))


def _patch() -> None:
  """Runs the LSTM on padded tensors, which PyTorch has a fused kernel for.

  The episodes in a batch are still cut apart, each with its own first state.
  """
  plain_forward = core.ModelCoreRNN.forward

  def pad(x: Any, ended: Any, states: Any, length: int) -> Any:
    first = ended.roll(1) > 0
    first[::length] = True
    starts = first.nonzero()[:, 0]
    column = first.cumsum(0) - 1
    row = torch.arange(len(x)) - starts[column]
    places = row * len(starts) + column
    padded = x.new_zeros(length * len(starts), x.shape[1])
    padded = padded.index_copy(0, places, x).view(length, len(starts), -1)
    return padded, states[starts] * (starts % length == 0)[:, None], places

  def forward(self: Any, x: Any, states: Any) -> Any:
    if not torch.is_tensor(x) or x.dim() == 2:
      return plain_forward(self, x, states)
    parts = tuple(part.contiguous() for part in states[None].chunk(2, 2))
    return self.core(x, parts)[0], None

  def unpad(outputs: Any, places: Any) -> Any:
    return outputs.flatten(0, 1).index_select(0, places)

  core.ModelCoreRNN.forward = forward
  learner.build_rnn_inputs, learner.build_core_out_from_seq = pad, unpad
  _check_patch()


def _check_patch() -> None:
  """The patched LSTM must give what Sample Factory's own does."""
  argv = ["--env=opre", "--rnn_type=lstm", "--rnn_size=4"]
  lstm = core.ModelCoreRNN(arguments.parse_sf_args(argv)[1], 3)
  ended = (torch.arange(40) % 7 == 2).float()
  batch = (torch.rand(40, 3), ended, torch.rand(40, 8), 10)
  outputs = []
  for module in (rnn_utils, learner):
    x, states, places = module.build_rnn_inputs(*batch)
    outputs.append(module.build_core_out_from_seq(lstm(x, states)[0], places))
  torch.testing.assert_close(*outputs)
