"""Runs a program in this process, in a fixed order, so it repeats exactly."""

import time
from typing import Any

from opre.launchers.backends import native_log
from opre.launchers.backends import program as program_lib


def launch(program: program_lib.Program, monitor: program_lib.Monitor) -> None:
  """Lets each actor play in turn, and has all it sent learned before more."""
  with native_log.to(program.log):
    addresses: dict[str, Any] = {}
    actors: list[Any] = []
    others: list[program_lib.Worker] = []
    learners: list[program_lib.Worker] = []
    for node in program.nodes:
      worker = node.build(node.placement(addresses, gpu=program.gpu(node)))
      addresses[node.name] = getattr(worker, "address", None)
      (actors if node.role == "actor" else others).append(worker)
      if node.role == "learner":
        learners.append(worker)

    def drain() -> None:
      for worker in others:
        while not monitor.tick() and worker.step():
          pass

    while not monitor.tick() and not all(w.finished for w in others):
      if all(learner.finished for learner in learners):
        drain()
        time.sleep(0.05)
        continue
      for actor in actors:
        actor.step()
        while not actor.flush() and not monitor.tick():
          drain()
        drain()
    for worker in actors + others:
      worker.close()
