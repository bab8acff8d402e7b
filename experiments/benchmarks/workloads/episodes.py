"""Scores `random` against itself on `rws`, as `opre evaluate` does."""

import resource
import time

from opre import environments
from opre.agents import players
from opre.experiments.benchmarks.workloads import progress as progress_lib
from opre.experiments.evaluation import scoring


def main(progress: progress_lib.Progress, episodes: int) -> None:
  game = environments.make("rws")
  random = players.load("random", game.spec)
  scoring.score(game, random, random, 2, seed=0)  # Loads the kernels.
  start = time.process_time()
  scoring.score(game, random, random, episodes, seed=0)
  progress.write(
    episodes=episodes,
    cpu_seconds=time.process_time() - start,
    memory_gb=resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9,
  )
