"""The three things that a stage does with an agent: train, fine-tune, watch."""

from collections.abc import Callable, Iterator, Sequence
import dataclasses
import pathlib
import time

import numpy as np

from opre.agents.transfer import blind
from opre.agents.transfer import loop as loop_lib
from opre.core import errors
from opre.core import game
from opre.core import narration
from opre.core import seeding
from opre.core import transfer_config
from opre.experiments.transfer import levels as levels_lib
from opre.io import progress_bar
from opre.runs import checkpoints
from opre.runs import folder as folder_lib
from opre.runs import records
from opre.runs import transfer_folder
from opre.runs import transfer_inputs

_CHECKPOINT_SECONDS = 30
_LINES = 50  # Of metrics, in one training.
_CURVE_POINTS = 10


class Stopped(Exception):
  """The user asked the run to stop, and what could be saved has been."""


@dataclasses.dataclass(frozen=True)
class Sessions:
  """Runs agents under one run's settings.

  Attributes:
    run: The settings.
    folder: Where results go.
    ledger: What each was made from.
    must_stop: Is asked on every step.
  """

  run: transfer_config.Run
  folder: transfer_folder.Folder
  ledger: transfer_inputs.Ledger
  must_stop: Callable[[], bool]

  def train(
    self,
    name: str,
    agent: Callable[[], loop_lib.Agent],
    levels: Sequence[str],
    phase: transfer_config.Phase,
    start: pathlib.Path | None = None,
    snapshots: int = 1,
    quiet: bool = False,
  ) -> dict[int, pathlib.Path]:
    """Trains or resumes, and returns evenly spaced snapshots by steps."""
    files = self.folder.training(name)
    marks = [phase.steps * (i + 1) // snapshots for i in range(snapshots)]
    paths = {mark: files.snapshot(mark) for mark in marks}
    self._renew(files, list(paths.values()), [start] if start else [])
    if all(path.exists() for path in paths.values()):
      return paths
    state = checkpoints.load(files) if files.checkpoint.exists() else None
    done = int(state.pop("done")) if state else 0
    if not state and files.snapshot_steps():
      raise _missing(files.checkpoint, files)
    for mark, path in paths.items():
      if not path.exists() and done >= mark + phase.games + len(levels):
        raise _missing(path, files)
    records.cut(files.metrics, done)
    seed, learner = seeding.derive(self.run.seed, name, done), agent()
    learner.begin(phase, seed, _weights(start))
    if state:
      learner.restore(state)
    with (
      levels_lib.batch(self.run, levels, phase.games, seed) as games,
      progress_bar.show(name, phase.steps - done, quiet) as advance,
    ):
      loop = self._loop(games, learner, phase)
      due = [mark for mark in paths if not paths[mark].exists()]
      steps, logged, saved_at = done, done, time.monotonic()
      while due:
        if steps < due[0]:
          loop.step()
          advance(min(done + loop.steps, phase.steps) - steps)
          steps = done + loop.steps
        if loop.episodes and steps >= logged + phase.steps / _LINES:
          line = learner.figures() | _metrics(steps, loop.episodes)
          records.append(files.metrics, line)
          logged, loop.episodes = steps, []
        is_late = time.monotonic() - saved_at > _CHECKPOINT_SECONDS
        if (stop := self.must_stop()) or is_late or steps >= due[0]:
          checkpoints.save(files, {**learner.save(), "done": np.array(steps)})
          saved_at = time.monotonic()
        if steps >= due[0]:
          transfer_folder.save_weights(paths[due.pop(0)], learner.weights())
        if stop:
          raise Stopped
    return paths

  def _loop(
    self,
    games: game.GameBatch,
    agent: loop_lib.Agent,
    phase: transfer_config.Phase,
  ) -> loop_lib.Loop:
    # Blind play has no use for its budget, so giving up could only cost it.
    patience = 0 if isinstance(agent, blind.Blind) else phase.patience
    scale = self.run.reward_scale
    return loop_lib.Loop(games, agent, scale, phase.shaped, patience)

  def _renew(
    self,
    files: folder_lib.Member,
    snapshots: Sequence[pathlib.Path],
    sources: Sequence[pathlib.Path],
  ) -> None:
    """Records a new training, and clears one whose start has changed."""
    if any(path.exists() for path in (files.checkpoint, *snapshots)):
      if not (stale := self.ledger.judge(snapshots[0], sources).stale):
        return
      narration.say(f"Training {files.path} again, since {stale}.")
    files.checkpoint.unlink(missing_ok=True)
    for path in reversed(snapshots):
      self.ledger.begin(path, sources)

  def fine_tune(
    self,
    agent: loop_lib.Agent,
    level: str,
    steps: int,
    start: pathlib.Path | None,
  ) -> transfer_folder.Score:
    """Learns one level within a budget. Every method gets the same seed."""
    run, seed = self.run, seeding.derive(self.run.seed, "tuning", level)
    agent.begin(run.tuning, seed, _weights(start))
    deadline = time.monotonic() + run.seconds
    with levels_lib.batch(run, [level], run.tuning.games, seed) as games:
      loop = self._loop(games, agent, run.tuning)
      while not loop.steps or (
        loop.steps < steps and time.monotonic() < deadline
      ):
        loop.step()
        if self.must_stop():
          raise Stopped
      loop.play_out()
    began, returns, _, finished = map(
      np.array, zip(*loop.episodes, strict=True)
    )
    ends = np.linspace(0, loop.steps, _CURVE_POINTS + 1)[1:]
    return transfer_folder.Score(
      score=returns.mean(),
      episodes=len(returns),
      finished=finished.mean(),
      steps=loop.steps,
      curve=tuple(returns[began < end].mean() for end in ends),
      start=str(start.relative_to(self.folder.path)) if start else "scratch",
    )

  def observations(
    self, agent: loop_lib.Agent, level: str, count: int, stride: int = 1
  ) -> np.ndarray:
    """Returns `count` of what `agent` sees, `stride` steps apart."""
    seed = seeding.derive(self.run.seed, "frames", level)
    seen: list[np.ndarray] = []
    with levels_lib.batch(
      self.run, [level], self.run.tuning.games, seed
    ) as games:
      loop = self._loop(games, agent, self.run.tuning)
      while len(seen) < count:
        for _ in range(stride):
          loop.step(learn=False)
        seen.extend(loop.row.pixels)
        if self.must_stop():
          raise Stopped
    return np.array(seen[:count])

  def pictures(self, agent: loop_lib.Agent, level: str) -> Iterator[np.ndarray]:
    """Yields the next episode of an agent that has just been fine-tuned."""
    seed = seeding.derive(self.run.seed, "pictures")
    with levels_lib.batch(
      self.run, [level], self.run.tuning.games, seed
    ) as games:
      loop = self._loop(games, agent, self.run.tuning)
      while True:
        loop.step(learn=False)
        yield games.render(0)
        if loop.row.step_type[0] == game.LAST:
          return


def _missing(path: pathlib.Path, files: folder_lib.Member) -> errors.UserError:
  return errors.UserError(
    f"{path} is missing, and cannot be made from what is left. Restore it, or "
    f"delete {files.path}, which is then trained again."
  )


def _weights(path: pathlib.Path | None) -> loop_lib.Arrays | None:
  return transfer_folder.load_weights(path) if path else None


def _metrics(
  steps: int, episodes: Sequence[loop_lib.Episode]
) -> records.Record:
  _, returns, lengths, finished = np.mean(episodes, axis=0).tolist()
  return {
    "steps": steps,
    "episodes": len(episodes),
    "episode_return": returns,
    "episode_length": lengths,
    "episode_finished": finished,
  }
