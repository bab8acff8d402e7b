"""One of our games through its dm_env, with random actions drawn beforehand.

A step is one game advancing once, with every player's observation.
"""

import itertools

import numpy as np

from opre import environments
from opre.experiments.benchmarks.workloads import progress as progress_lib

# A prime, so that no two episodes of a game get the same actions.
_ROWS = 1009


def main(progress: progress_lib.Progress, name: str, num_games: int) -> None:
  """One game is `environments.load`, and more are `load_batched`."""
  env = (
    environments.load(name, seed=0)
    if num_games == 1
    else environments.load_batched(name, num_games, seed=0)
  )
  spec = env.action_spec()
  actions = itertools.cycle(
    np.random.default_rng(0).integers(
      spec.maximum + 1, size=(_ROWS, *spec.shape), dtype=np.int8
    )
  )
  env.reset()

  def work() -> int:
    for action in itertools.islice(actions, 10):
      env.step(action)
    return 10 * num_games

  progress.repeat(work)
