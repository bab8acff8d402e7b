"""The stages of the `discovery` recipe, and the rule that ends them."""

import enum

import numpy as np

# The observation, int32 [], by which an unroll tells the option that each seat
# acted by, as in `behaviour.State`. No network reads it.
OPTION = "opre/option"

MIN_UPDATES = 200  # Fewer say too little about a trend.


class Stage(enum.IntEnum):
  """Where a member stands. Metrics and checkpoints hold the number."""

  DISCOVER = 0  # The options are paid for moving their features apart.
  ANSWER = 1  # The agent learns from the game's rewards, by its own loss.


ACTIVITIES = {
  Stage.DISCOVER: "discovering strategies",
  Stage.ANSWER: "learning to win",
}


def has_settled(measures: np.ndarray, tolerance: float) -> bool:
  """Whether a stage's measure has stopped rising.

  The latest fifth of the stage is compared with the fifth before it, so a game
  that is learned slowly is given longer to show its progress.

  Args:
    measures: One for each update of the stage so far.
    tolerance: The share by which it must rise for the stage to go on.
  """
  if len(measures) < MIN_UPDATES:
    return False
  fifth = len(measures) // 5
  before, latest = np.reshape(measures[-2 * fifth :], (2, fifth)).mean(axis=1)
  return bool(latest - before <= tolerance * abs(latest))
