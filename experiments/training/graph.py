"""The one topology: actors feed a queue for each member's learner.

Self-play, fixed opponents and hold-out training differ only in who is seated.
Each builder imports what its node needs, so the launcher loads no TensorFlow.
"""

import dataclasses
import functools
import importlib.util

from opre.core import config
from opre.core import game as game_lib
from opre.core import seeding
from opre.distributed import program
from opre.experiments.training import devices
from opre.runs import files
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
  builders, nodes = _Builders(run, game, folder), []
  for index in range(run.population_size):
    learner = functools.partial(builders.learner, index)
    nodes.append(program.Node(f"learner {index}", "learner", learner))
  learners = tuple(node.name for node in nodes)
  for index in range(run.num_actors):
    seed = seeding.derive(run.seed, "actor", index, folder.starts())
    actor = functools.partial(builders.actor, seed)
    nodes.append(program.Node(f"actor {index}", "actor", actor, learners))
  if run.evaluation.episodes:
    nodes.append(program.Node("evaluator", "evaluator", builders.evaluator))
  log = folder.path / "native.log"
  return program.Program(tuple(nodes), log, _PRELOAD, devices.shared)


@dataclasses.dataclass(frozen=True)
class _Builders:
  """Each method is called in its node's process."""

  run: config.Run
  game: game_lib.Game
  folder: folder_lib.Folder

  def learner(self, index: int, placement: program.Placement) -> program.Worker:
    device = devices.claim(placement)
    from opre.agents import queues
    from opre.experiments.training import member

    run, folder = self.run, self.folder
    files.write(
      folder.member(index).device, "\n".join(devices.describe(device))
    )
    server: queues.Server = queues.InMemory()
    if has_reverb():
      from opre.agents import reverb_queue

      scratch = str(folder.member(index).path / ".reverb")
      server = reverb_queue.Server(
        run.learner.queue_size, scratch, placement.host
      )
    return member.Member(run, self.game.spec, folder, index, server, device)

  def actor(self, seed: int, placement: program.Placement) -> program.Worker:
    devices.claim(placement)
    from opre.agents import population_actor

    seed = seeding.derive(seed, placement.restarts)
    return population_actor.PopulationActor(
      self.run, self.game, self.folder, placement.addresses, seed
    )

  def evaluator(self, placement: program.Placement) -> program.Worker:
    devices.claim(placement)
    from opre.experiments.training import evaluator

    return evaluator.Evaluator(self.run, self.game, self.folder)
