"""A run that is trained to its end and then scored, as one resumable job."""

from collections.abc import Sequence
import dataclasses
import pathlib
from typing import Any

import threadpoolctl

from opre.agents import players
from opre.core import config
from opre.core import errors
from opre.core import fingerprints
from opre.core import game as game_lib
from opre.core import narration
from opre.core import policy
from opre.core import seeding
from opre.experiments.evaluation import scoring
from opre.experiments.training import run_inputs
from opre.experiments.training import trainer
from opre.runs import folder as folder_lib
from opre.runs import records
from opre.runs import reuse
from opre.runs import versioned

_VERSION = 2


def final_snapshots(
  run: config.Run, folder: folder_lib.Folder
) -> list[pathlib.Path] | None:
  """Returns each member's snapshot at `num_steps`, or None if one lacks it.

  Raises:
    UserError: The run has gone further, and kept no snapshot there.
  """
  batch = run.learner.batch_size * run.learner.unroll_length
  paths = []
  for member in map(folder.member, range(run.population_size)):
    later = [s for s in member.snapshot_steps() if s >= run.num_steps]
    if not later:
      return None
    if later[0] >= run.num_steps + batch:
      raise _trained_past(run, folder)
    paths.append(member.snapshot(later[0]))
  folder.config()  # Without it, nothing says how they were trained.
  return paths


def train(
  run: config.Run, spec: game_lib.GameSpec, folder: folder_lib.Folder
) -> list[pathlib.Path]:
  """Returns `final_snapshots`, launching the run only if it is unfinished."""
  paths = final_snapshots(run, folder)
  if paths and not _lacks_evaluation(run, folder):
    run_inputs.check(folder, {"training": run_inputs.of_training(run, spec)})
    return paths
  trainer.train(run, folder)
  if not (paths := final_snapshots(run, folder)):
    raise errors.RunError(f"{folder.path} ended without its last snapshots.")
  return paths


def _trained_past(
  run: config.Run, folder: folder_lib.Folder
) -> errors.UserError:
  return errors.UserError(
    f"{folder.path} has trained past {run.num_steps:,} steps, and did not end "
    f"there. Pass --num_steps={folder.config().num_steps}, or another --logdir."
  )


def _lacks_evaluation(run: config.Run, folder: folder_lib.Folder) -> bool:
  """A kill can fall between the last snapshot and its point on the curve."""
  lasts = [records.last(member.evaluation) for member in folder.members()]
  reached = min(last["steps"] if last else 0 for last in lasts)
  return bool(run.evaluation.episodes) and reached < run.num_steps


@dataclasses.dataclass(frozen=True)
class ScoredRun:
  """A `jobs.Job`. Its folder is a run folder with `scores/<num_steps>.json`.

  Attributes:
    run: As `checks.prepare` returns it.
    game: Likewise.
    path: The run folder.
    opponents: Who the final snapshots play.
    episodes: How many the members play between them.
    training: What `run_inputs.of_training` returns.
  """

  run: config.Run
  game: game_lib.Game
  path: pathlib.Path
  opponents: Sequence[policy.Player]
  episodes: int
  training: fingerprints.Inputs

  def check(self) -> None:
    """Refuses a folder that holds something other than this job."""
    folder = folder_lib.Folder(self.path)
    folder.check(self.run)
    run_inputs.check(folder, {"training": self.training})
    # A snapshot on the way to a later end has not had its cooldown.
    is_unscored = (
      final_snapshots(self.run, folder) and not self._file().exists()
    )
    if is_unscored and folder.config().num_steps > self.run.num_steps:
      raise _trained_past(self.run, folder)
    self.score()

  def is_finished(self) -> bool:
    return self.score() is not None

  def is_unchecked(self) -> bool:
    """Whether its score or its training was kept without fingerprints."""
    return self._kept()[1].unchecked or not reuse.read(self.path)

  def steps(self) -> int:
    """Returns those of the scored member that learned from the fewest."""
    paths = final_snapshots(self.run, folder_lib.Folder(self.path)) or []
    return min((int(path.stem) for path in paths), default=self.run.num_steps)

  def work(self) -> None:
    if stale := self._kept()[1].stale:
      narration.say(f"Scoring again, since {stale}.")
    spec = self.game.spec
    members = [
      players.from_snapshot(f"member {index}", path, spec, agent=self.run.agent)
      for index, path in enumerate(
        train(self.run, spec, folder_lib.Folder(self.path))
      )
    ]
    seed = seeding.derive(self.run.seed, "final score")
    with threadpoolctl.threadpool_limits(1):
      score = scoring.score(
        self.game, members, self.opponents, self.episodes, seed
      )
    stored = {"inputs": self._inputs(), "score": score}
    versioned.write(self._file(), _VERSION, stored)

  def score(self) -> dict[str, Any] | None:
    """Returns what `evaluate` writes, or None if it is missing or stale."""
    score, verdict = self._kept()
    return None if verdict.stale else score

  def _kept(self) -> tuple[dict[str, Any] | None, reuse.Verdict]:
    path = self._file()
    if not path.exists():
      return None, reuse.Verdict()
    damaged = "is damaged. Delete it, and the job is scored again."
    with versioned.reading(path, damaged):
      stored: dict[str, Any] = versioned.read(path, _VERSION, dict, damaged)
      if "request" not in stored:  # Version 1 has that, and no inputs.
        return stored["score"], reuse.judge(stored["inputs"], self._inputs())
      asked = {o.name: o.info.get("fingerprint") for o in self.opponents}
      verdict = reuse.judge(
        stored["request"], {"episodes": self.episodes, "opponents": asked}
      )
      if not verdict.stale:
        recorded = [str(self.path)] if reuse.read(self.path) else []
        verdict = reuse.judge(None, {}, recorded)
      return stored["score"], verdict

  def _file(self) -> pathlib.Path:
    return self.path / "scores" / f"{self.run.num_steps:012d}.json"

  def _inputs(self) -> fingerprints.Inputs:
    paths = final_snapshots(self.run, folder_lib.Folder(self.path)) or []
    return {
      **self.training,
      **fingerprints.of_players(self.opponents),
      "the weights that were scored": fingerprints.of_files(paths),
      "evaluation.opponents": [each.name for each in self.opponents],
      "--episodes": self.episodes,
    }
