"""One member of a population: a learner with its queue and its files."""

from collections.abc import Iterator
import time

import numpy as np
import tree

from opre.agents import learner as learner_lib
from opre.agents import loggers
from opre.agents import queues
from opre.core import config
from opre.core import errors
from opre.core import game
from opre.core import seeding
from opre.core import unroll as unroll_lib
from opre.runs import checkpoints
from opre.runs import folder as folder_lib
from opre.runs import records
from opre.runs import snapshots


class Member:
  """Learns from its queue, publishes its weights, and saves as it goes.

  Attributes:
    address: Where actors reach it.
  """

  def __init__(
    self,
    run: config.Run,
    spec: game.GameSpec,
    folder: folder_lib.Folder,
    index: int,
    server: queues.Server,
    device: str = "/CPU:0",
  ):
    """Starts from the member's checkpoint, if it has one."""
    self._run, self._index = run, index
    self._files = folder.member(index)
    self._server = server
    self.address = server.address
    state = checkpoints.load(self._files)
    steps = int(state["steps"]) if state else 0
    records.cut(self._files.metrics, steps)
    self._logger = loggers.for_member(self._files, run.saving.metrics_seconds)
    self._learner = learner_lib.Learner(
      spec,
      run,
      self._batches(),
      seeding.derive(run.seed, "member", index),
      logger=self._logger,
      device=device,
      last_step=run.num_steps,
    )
    if state:
      if not self._files.checkpoint.exists():  # A snapshot has no optimiser.
        state = {**self._learner.save(), **state}
      try:
        self._learner.restore(state)
      except errors.UserError as error:
        raise errors.UserError(
          f"{self._files.checkpoint} is not this run's: {error}."
        ) from error
    self._saved_at = time.monotonic()
    self._snapshot_steps = max(self._files.snapshot_steps(), default=-1)
    self._unpublished = 0
    self._save_if_due()
    self._publish()

  @property
  def steps(self) -> int:
    return self._learner.counts()["steps"]

  @property
  def finished(self) -> bool:
    return self.steps >= self._run.num_steps

  def step(self) -> bool:
    """Makes one update if a batch waits, and returns whether one did."""
    if not self._server.ready():
      if self._unpublished:
        self._publish()
      return False
    if self.finished:
      self._server.take()
      return True
    self._learner.step()
    self._save_if_due()
    self._unpublished += 1
    if self._unpublished >= self._run.learner.queue_size:
      self._publish()
    return True

  def close(self) -> None:
    """Saves and stops. It is not called after an error."""
    if self.steps > self._snapshot_steps:
      self._save(snapshot=True)
    self._logger.close()
    self._server.close()

  def _batches(self) -> Iterator[unroll_lib.Unroll]:
    architecture = self._learner.network.architecture
    structure = unroll_lib.Unroll._make([0] * len(unroll_lib.Unroll._fields))
    structure = structure._replace(
      observation={item.name: 0 for item in architecture.recorded},
      concealed={item.name: 0 for item in architecture.hidden},
      state=self._learner.network.initial_state(1),
    )
    while True:
      yield tree.unflatten_as(structure, self._server.take())

  def _publish(self) -> None:
    names = ["network", "counts"]
    values = self._learner.get_variables(names)
    self._server.publish(dict(zip(names, values, strict=True)))
    self._unpublished = 0

  def _save_if_due(self) -> None:
    saving = self._run.saving
    period = saving.snapshot_steps
    if self.steps // period > self._snapshot_steps // period or (
      self.finished and self.steps > self._snapshot_steps
    ):
      self._save(snapshot=True)
    elif time.monotonic() - self._saved_at > saving.checkpoint_seconds:
      self._save(snapshot=False)

  def _save(self, snapshot: bool) -> None:
    """The order keeps every snapshot at or behind the checkpoint."""
    state = self._learner.save()
    if not all(np.isfinite(array).all() for array in state.values()):
      raise errors.RunError(
        f"The weights are not finite after {self.steps:,} steps. The last "
        "checkpoint is intact. Lower learner.learning_rate."
      )
    self._logger.flush()
    checkpoints.save(self._files, state)
    self._saved_at = time.monotonic()
    if not snapshot:
      return
    player = self._learner.snapshot(member=self._index)
    snapshots.save(self._files.snapshot(self.steps), player)
    self._snapshot_steps = self.steps
