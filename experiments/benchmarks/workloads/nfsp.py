"""Runs OpenSpiel's own example of NFSP for a game, until its time is up.

The example keeps all its settings. It gets a seed, and it spends none of its
time on scores.
"""

import contextlib
import functools
import importlib
import time
from typing import Any
from unittest import mock

from open_spiel.python import rl_environment
from open_spiel.python.algorithms import exploitability
from open_spiel.python.pytorch import dqn
from open_spiel.python.pytorch import nfsp
import torch

from opre.experiments.benchmarks.workloads import progress as progress_lib


class _OutOfTimeError(Exception):
  pass


def main(
  progress: progress_lib.Progress, game: str, seed: int, cpu_seconds: float
) -> None:
  """Writes one line: the steps, the CPU time and the average policy's score."""
  torch.set_num_threads(1)
  torch.set_flush_denormal(True)
  example = importlib.import_module(
    f"open_spiel.python.examples.nfsp_{game}_pytorch"
  )
  example.FLAGS(["nfsp", f"--eval_every={10**15}"])
  steps, environments, agents = 0, [], []

  class Environment(rl_environment.Environment):
    def __init__(self, *args: Any, **kwargs: Any):
      super().__init__(*args, **kwargs)
      self.seed(seed)
      environments.append(self)

    def reset(self) -> Any:
      if time.process_time() >= cpu_seconds:
        raise _OutOfTimeError
      return super().reset()

    def step(self, actions: Any) -> Any:
      nonlocal steps
      steps += 1
      return super().step(actions)

  class Agent(nfsp.NFSP):
    def __init__(self, *args: Any, **kwargs: Any):
      super().__init__(*args, seed=seed, **kwargs)
      agents.append(self)

  with (
    mock.patch.object(rl_environment, "Environment", Environment),
    mock.patch.object(nfsp, "NFSP", Agent),
    mock.patch.object(dqn, "DQN", functools.partial(dqn.DQN, seed=seed)),
    contextlib.suppress(_OutOfTimeError),
  ):
    example.main([])
  spent = time.process_time()
  average = example.NFSPPolicies(
    *environments, agents, nfsp.MODE.AVERAGE_POLICY
  )
  found = float(exploitability.nash_conv(average.game, average))
  progress.write(steps=steps, cpu_seconds=spent, nash_conv=found)
