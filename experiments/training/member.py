"""One member of a population: a learner with its queue and its files."""

import collections
import time

import numpy as np
import tree

from opre.agents import anchored_learner
from opre.agents import learner as learner_lib
from opre.agents import loggers
from opre.agents import players
from opre.agents import queues
from opre.agents import recipe
from opre.core import config
from opre.core import errors
from opre.core import game
from opre.core import seeding
from opre.core import stages
from opre.core import unroll as unroll_lib
from opre.networks.cpu import modules as cpu
from opre.runs import checkpoints
from opre.runs import folder as folder_lib
from opre.runs import records
from opre.runs import snapshots

_LEARNERS: dict[str, type[learner_lib.Learner]] = {
  "plain": learner_lib.Learner,
  "discovery": recipe.StagedLearner,
  "equilibrium": anchored_learner.AnchoredLearner,
}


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
    self._server = server if cpu.is_host(device) else queues.Prefetching(server)
    self.address = server.address
    state = checkpoints.load(self._files)
    steps = int(state["steps"]) if state else 0
    records.cut(self._files.metrics, steps)
    self._logger = loggers.for_member(self._files, run.saving.metrics_seconds)
    self._batches: collections.deque[unroll_lib.Unroll] = collections.deque()
    self._learner = learner = _LEARNERS[run.recipe](
      spec,
      run,
      iter(self._batches.popleft, None),
      seeding.derive(run.seed, "member", index),
      logger=self._logger,
      device=device,
      last_step=run.num_steps,
    )
    self._staged = (
      learner if isinstance(learner, recipe.StagedLearner) else None
    )
    if state:
      self._restore(state)
    elif run.init:
      starts = players.trained(run.init, spec)
      learner.take_weights(starts[index % len(starts)].weights)
    self._structure = self._unroll_structure()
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
    item = self._server.take()
    if self.finished or self._is_outdated(item):
      return True
    self._batches.append(tree.unflatten_as(self._structure, item))
    stage = self._stage()
    self._learner.step()
    if self._stage() != stage:
      self._end_discovery()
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

  def _restore(self, state: learner_lib.Arrays) -> None:
    files = self._files
    is_whole = files.checkpoint.exists()  # A snapshot has no optimiser.
    try:
      self._learner.restore(
        state if is_whole else {**self._learner.save(), **state}
      )
    except errors.UserError as error:
      raise errors.UserError(
        f"{files.checkpoint} is not this run's: {error}."
      ) from error
    if self._staged and not is_whole:
      self._staged.recover(
        snapshots.load(files.snapshot(self.steps)),
        snapshots.load(files.discovered) if files.discovered.exists() else None,
      )

  def _stage(self) -> stages.Stage | None:
    return self._staged.stage if self._staged else None

  def _is_outdated(self, item: queues.Item) -> bool:
    """Whether it was played in an earlier stage, maybe by another network."""
    staged = self._staged
    return staged is not None and int(item[-1]) < staged.began

  def _end_discovery(self) -> None:
    self._structure = self._unroll_structure()
    if self._staged and self._staged.found:
      options = self._staged.discovered(member=self._index)
      snapshots.save(self._files.discovered, options)
    self._save(snapshot=True)

  def _unroll_structure(self) -> unroll_lib.Unroll:
    staged = self._staged
    network = staged.acting_network if staged else self._learner.network
    structure = unroll_lib.zeros(network.architecture, network.initial_state(1))
    if staged:
      structure.observation[stages.OPTION] = 0
    return structure

  def _publish(self) -> None:
    names = ["network", "counts", *(["discovery"] if self._staged else [])]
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
