"""DeepMind Lab2D's Running With Scissors, with the symbolic view.

It goes through the raw API, which is faster than Lab2D's dm_env. A step is the
game advancing once, with both players' view, inventory and reward.
"""

import itertools

import dmlab2d
from dmlab2d import runfiles_helper
import numpy as np

from opre.experiments.benchmarks.workloads import progress as progress_lib

_PLAYERS = (1, 2)
# The eight actions of our games.
_ACTIONS = (
  *(("move", direction) for direction in range(5)),
  ("turn", -1),
  ("turn", 1),
  ("fireZap", 1),
)


def main(progress: progress_lib.Progress) -> None:
  settings = {"levelName": "running_with_scissors", "numPlayers": "2"}
  engine = dmlab2d.Lab2d(runfiles_helper.find(), settings)
  fields = engine.action_discrete_names()
  rng = np.random.default_rng(0)
  rows = np.zeros((1009, len(fields)), np.int32)
  for row, player in itertools.product(rows, _PLAYERS):
    field, value = _ACTIONS[rng.integers(len(_ACTIONS))]
    row[fields.index(f"{player}.{field}")] = value
  actions = itertools.cycle(rows)
  observations = [
    f"{player}.{name}"
    for player in _PLAYERS
    for name in ("LAYER", "INVENTORY", "REWARD")
  ]
  episodes = itertools.count(1)
  engine.start(0, seed=0)

  def work() -> int:
    for action in itertools.islice(actions, 10):
      engine.act_discrete(action)
      status, _ = engine.advance()
      for name in observations:
        engine.observation(name)
      if status != dmlab2d.RUNNING:
        episode = next(episodes)
        engine.start(episode, seed=episode)
    return 10

  progress.repeat(work)
