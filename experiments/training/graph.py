"""The one topology: actors feed a queue for each member's learner.

Self-play, fixed opponents and hold-out training differ only in who is seated.
Each builder imports what its node needs, so the launcher loads no TensorFlow.
"""

import functools
import importlib.util

from opre.core import config
from opre.core import game as game_lib
from opre.core import seeding
from opre.distributed import program
from opre.experiments.training import devices
from opre.runs import folder as folder_lib

_PRELOAD = (
  __name__,
  "opre.experiments.training.evaluator",
  "opre.experiments.training.member",
  "opre.agents.population_actor",
  "opre.agents.reverb_queue",
  "opre.environments",
)


def has_reverb() -> bool:
  return importlib.util.find_spec("reverb") is not None


def build(
  run: config.Run, game: game_lib.Game, folder: folder_lib.Folder
) -> program.Program:
  """Returns the program that trains `run` in `folder`."""
  nodes = [
    program.Node(
      f"learner {index}",
      "learner",
      functools.partial(_learner, run, game, folder, index),
    )
    for index in range(run.population_size)
  ]
  learners = tuple(node.name for node in nodes)
  for index in range(run.num_actors):
    seed = seeding.derive(run.seed, "actor", index, folder.starts())
    actor = functools.partial(_actor, run, game, folder, seed)
    nodes.append(program.Node(f"actor {index}", "actor", actor, learners))
  if run.evaluation.episodes:
    evaluator = functools.partial(_evaluator, run, game, folder)
    nodes.append(program.Node("evaluator", "evaluator", evaluator))
  log = folder.path / "native.log"
  return program.Program(tuple(nodes), log, _PRELOAD, devices.shared)


def _learner(
  run: config.Run,
  game: game_lib.Game,
  folder: folder_lib.Folder,
  index: int,
  placement: program.Placement,
) -> program.Worker:
  device = devices.claim(placement)
  from opre.agents import queues
  from opre.experiments.training import member

  server: queues.Server = queues.InMemory()
  if has_reverb():
    from opre.agents import reverb_queue

    scratch = str(folder.member(index).path / ".reverb")
    server = reverb_queue.Server(
      run.learner.queue_size, scratch, placement.host
    )
  return member.Member(run, game.spec, folder, index, server, device)


def _actor(
  run: config.Run,
  game: game_lib.Game,
  folder: folder_lib.Folder,
  seed: int,
  placement: program.Placement,
) -> program.Worker:
  devices.claim(placement)
  from opre.agents import population_actor

  seed = seeding.derive(seed, placement.restarts)
  return population_actor.PopulationActor(
    run, game, folder, placement.addresses, seed
  )


def _evaluator(
  run: config.Run,
  game: game_lib.Game,
  folder: folder_lib.Folder,
  placement: program.Placement,
) -> program.Worker:
  devices.claim(placement)
  from opre.experiments.training import evaluator

  return evaluator.Evaluator(run, game, folder)
