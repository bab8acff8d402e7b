"""Rock, paper, scissors as a user's game, which an agent learns in seconds."""

import contextlib
import io

import dm_env
from dm_env import specs
import numpy as np

from opre.launchers import command

MOVES = ("rock", "paper", "scissors")

# Settings under which a best response takes a few dozen updates.
FLAGS = (
  f"--game={__name__}:Game",
  "--agent=baseline",
  "--preset=smoke",
  "--launch=inline",
  "--population_size=1",
  "--num_steps=1500",
  "--set=learner.learning_rate=0.03",
  "--set=learner.unroll_length=4",
  "--set=learner.batch_size=16",
  "--set=acting.batches=1",
)


def player(move):
  return f"tests.launchers.hands:Hand,low={MOVES.index(move)}"


class Game(dm_env.Environment):
  """One throw. A win pays 1 and a loss -1, and both also get `bonus`."""

  def __init__(self, bonus=0.0):
    self._bonus = bonus

  def action_spec(self):
    return specs.BoundedArray((2,), np.int32, 0, 2)

  def observation_spec(self):
    number = specs.Array((2,), np.float32)
    return {"one": number, "statistics": dict.fromkeys(MOVES, number)}

  def reset(self):
    return dm_env.restart(self._observe(np.full(2, -1)))

  def step(self, action):
    moves = np.asarray(action)
    reward = (moves - moves[::-1] + 1) % 3 - 1 + self._bonus
    return dm_env.termination(reward.astype(np.float32), self._observe(moves))

  def _observe(self, moves):
    counts = {m: np.float32(moves == i) for i, m in enumerate(MOVES)}
    return {"one": np.ones(2, np.float32), "statistics": counts}


def call(test, module, *arguments, status=0):
  """Runs a command in this process, and returns all that it printed."""
  output = io.StringIO()
  with (
    contextlib.redirect_stdout(output),
    contextlib.redirect_stderr(output),
    test.assertRaises(SystemExit) as stop,
  ):
    command.run("", "", module.FLAGS, module.main, arguments)
  test.assertEqual(stop.exception.code, status, output.getvalue())
  return output.getvalue()
