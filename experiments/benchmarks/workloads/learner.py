"""A learner alone, on the device that a run would give it, with one batch."""

import itertools

import numpy as np
import tree

from opre import environments
from opre.agents import learner as learner_lib
from opre.agents import table
from opre.core import architecture as architecture_lib
from opre.core import config
from opre.core import game
from opre.core import unroll as unroll_lib
from opre.distributed import program
from opre.experiments.benchmarks import launches
from opre.experiments.benchmarks import parts
from opre.experiments.benchmarks.workloads import progress as progress_lib
from opre.experiments.training import devices
from opre.networks import network as network_lib

_WARM_UP_UPDATES = 5


def batch(run: config.Run, network: network_lib.Network) -> unroll_lib.Unroll:
  """Returns the first seats of games that are played at random."""
  size, rows = run.learner.batch_size, run.learner.unroll_length + 1
  games = environments.make(run.game, **run.rules).batch(size, seed=0)
  spec, rng = games.spec, np.random.default_rng(0)
  seats, shape = np.arange(size) * spec.num_players, (size, spec.num_players)
  actions = rng.integers(spec.num_actions, size=(rows + 1, *shape), dtype="i4")
  restart, played = np.ones(size, bool), []
  for before in actions[:-1]:
    step = games.advance(before, restart)
    played.append(
      {
        "observation": step.seen_by(seats),
        "concealed": step.concealed_from(seats),
        "step_type": step.step_type[:, 0],
        "reward": step.reward[:, 0],
        "discount": step.discount[:, 0],
        "previous_action": np.where(restart, np.int32(-1), before[:, 0]),
      }
    )
    restart = step.step_type[:, 0] == game.LAST
  fields = len(unroll_lib.EPISODE_FIELDS) + len(spec.statistics)
  return unroll_lib.Unroll(
    **tree.map_structure(lambda *parts: np.stack(parts), *played),
    action=actions[1:, :, 0].copy(),
    log_prob=np.full((rows, size), -np.log(spec.num_actions), np.float32),
    state=tree.map_structure(np.asarray, network.initial_state(size)),
    episodes=np.zeros((size, fields)),
    updates=np.array(0),
  )


def main(progress: progress_lib.Progress, preset: str) -> None:
  device = devices.claim(program.Placement(gpu=0))
  # At its own rate it would overfit the batch, and its numbers turn extreme.
  changes = parts.PAPER if preset == "paper" else {"preset": preset}
  run = launches.run_of(changes | {"learner.learning_rate": 1e-7})
  spec = environments.make(run.game, **run.rules).spec

  architecture = architecture_lib.Architecture(
    spec, run.network, table.get(run.agent).heads
  )
  batches = itertools.repeat(batch(run, network_lib.Network(architecture)))
  learner = learner_lib.Learner(spec, run, batches, device=device)

  def work() -> int:
    before = learner.counts()["steps"]
    learner.step()
    return learner.counts()["steps"] - before

  for _ in range(_WARM_UP_UPDATES):
    work()
  progress.labels["device"] = devices.describe(device)[0]
  progress.repeat(work)
