"""PufferLib's trainer on the common task.

Its LSTM is PyTorch's fused one already. It is not reset where episodes end, and
each unroll begins with a state of zeros.
"""

import ast
import configparser
import contextlib
import pathlib
from typing import Any

import gymnasium
import numpy as np
import pufferlib
from pufferlib import models
from pufferlib import pufferl
import torch

from opre.experiments.benchmarks.workloads import progress as progress_lib
from opre.experiments.benchmarks.workloads import task
from opre.experiments.benchmarks.workloads import torch_runtime


class _Env(pufferlib.PufferEnv):
  """Natively vectorised: one call steps every seat."""

  def __init__(self, seats: int):
    self._games = task.SelfPlay(seats)
    self.num_agents = self.agents_per_batch = seats
    self.single_observation_space = gymnasium.spaces.Box(
      0, np.inf, (self._games.num_features,)
    )
    self.single_action_space = gymnasium.spaces.Discrete(
      self._games.num_actions
    )
    super().__init__()

  def reset(self, seed: int | None = None) -> Any:
    self.observations = self._games.reset()
    return self.observations, []

  def step(self, actions: np.ndarray) -> Any:
    played = self._games.step(actions)
    self.observations, self.rewards, self.terminals = played
    return *played, self.truncations, []


class _Policy(models.Default):
  """Its linear heads, with our torso."""

  def __init__(self, env: _Env):
    super().__init__(env, task.LSTM)
    size, layers = env.single_observation_space.shape[0], []
    for units in task.TORSO:
      layers += [torch.nn.Linear(size, units), torch.nn.ReLU()]
      size = units
    self.encoder = torch.nn.Sequential(*layers)


def _defaults() -> dict[str, Any]:
  parser = configparser.ConfigParser()
  parser.read(pathlib.Path(pufferlib.__file__).parent / "config/default.ini")
  settings = dict(parser["train"])
  for name, text in settings.items():
    with contextlib.suppress(ValueError, SyntaxError):  # It is a word.
      settings[name] = ast.literal_eval(text)
  return settings


def main(progress: progress_lib.Progress, seats: int) -> None:
  torch_runtime.prepare(progress)
  env = _Env(seats)
  policy = models.LSTMWrapper(env, _Policy(env), task.TORSO[-1], task.LSTM)
  settings = _defaults() | {
    "env": task.GAME,
    "device": "cpu",
    "use_rnn": True,
    "optimizer": "adam",
    "learning_rate": 3e-4,
    "total_timesteps": 10**15,
    "bptt_horizon": task.UNROLL_LENGTH,
    "minibatch_size": task.STEPS_PER_UPDATE,
    "update_epochs": 1,
  }
  pufferl.PuffeRL.print_dashboard = lambda *_, **__: None
  trainer = pufferl.PuffeRL(settings, env, policy)
  trainer.utilization.stop()  # Its thread would keep a failed run alive.
  while True:
    trainer.evaluate()
    trainer.train()
