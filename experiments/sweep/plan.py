"""Turns a grid into jobs, all of them checked before any starts."""

from collections.abc import Sequence
import dataclasses
import functools
import pathlib

from opre import environments
from opre.agents import players
from opre.agents import shipped
from opre.core import config
from opre.core import errors
from opre.core import game as game_lib
from opre.core import layers
from opre.core import narration
from opre.core import policy
from opre.core import settings
from opre.experiments import scored_runs
from opre.experiments.sweep import grid
from opre.experiments.training import checks
from opre.experiments.training import run_inputs
from opre.experiments.training import run_settings
from opre.runs import folder as folder_lib
from opre.runs import snapshots


@dataclasses.dataclass(frozen=True)
class Plan:
  """A sweep's jobs.

  Attributes:
    base: The settings that the points change.
    points: The grid.
    seeds: Each point is trained with each.
    jobs: Every point with the first seed, then with the second, and so on. So
      half a sweep compares all the points, and more seeds renumber nothing.
  """

  base: config.Run
  points: Sequence[grid.Point]
  seeds: Sequence[int]
  jobs: Sequence[scored_runs.ScoredRun]

  def jobs_of(self, point: int) -> Sequence[scored_runs.ScoredRun]:
    return self.jobs[point :: len(self.points)]


def make(
  asked: layers.Layers,
  points: Sequence[grid.Point],
  seeds: Sequence[int],
  episodes: int,
  logdir: pathlib.Path,
) -> Plan:
  """Checks the settings and folder of every job, and writes nothing.

  Args:
    asked: The settings, which each point changes as `--set` would.
    points: The grid.
    seeds: Each point is trained with each.
    episodes: How many score each run.
    logdir: The sweep's folder.
  """
  folder_lib.check_no_run(logdir)
  begun = run_settings.begun(logdir.glob("**/seed_*"))
  say = functools.cache(narration.say)  # Each note once, not once a point.
  opponents: dict[str, list[policy.Player]] = {}  # Loaded once for each game.
  firsts = []
  for point in points:
    try:
      given = run_settings.asked(None, asked.given, point.changes).given
      run = run_settings.load(asked._replace(given=given), begun)
      run, game = checks.prepare(run, say)
      match = repr((run.game, run.rules, run.evaluation.opponents))
      if match not in opponents:
        opponents[match] = _opponents(run, game.spec)
    except errors.UserError as error:
      where = f"With {point.label():.200}: " if point.changes else ""
      raise errors.UserError(f"{where}{error}") from error
    path = logdir / point.folder()
    training = run_inputs.of_training(run, game.spec)
    firsts.append(
      scored_runs.ScoredRun(
        run, game, path, opponents[match], episodes, training
      )
    )
  _check_comparable(points, [first.run for first in firsts])
  jobs = [
    dataclasses.replace(
      first,
      run=settings.updated(first.run, {"seed": seed}),
      path=first.path / f"seed_{seed}",
    )
    for seed in seeds
    for first in firsts
  ]
  for job in jobs:
    job.check()
  return Plan(run_settings.load(asked, begun), points, seeds, jobs)


def _opponents(run: config.Run, spec: game_lib.GameSpec) -> list[policy.Player]:
  name = run.evaluation.opponents
  try:
    opponents = players.load(name, spec)
  except errors.UserError as error:
    raise errors.UserError(
      f"{error} A sweep ranks against --set evaluation.opponents."
    ) from error
  weights = {each.info.get("fingerprint") for each in opponents}
  for test, twin in (("holdout", "validation"), ("suite", "twins")):
    if weights & _fingerprints(test):
      raise errors.UserError(
        f"evaluation.opponents={name} has players of the set {test}, and "
        f"choosing settings on those would spoil it as a test. Rank on {twin}."
      )
  return opponents


@functools.cache
def _fingerprints(name: str) -> set[str]:
  """A shipped set is known by its weights, wherever they were copied to."""
  return {
    snapshots.load(path).fingerprint()
    for game in environments.NAMES
    for player, path in shipped.paths(game).items()
    if player.startswith(f"{name}/")
  }


def _check_comparable(
  points: Sequence[grid.Point], runs: Sequence[config.Run]
) -> None:
  seen: dict[str, grid.Point] = {}
  for point, run in zip(points, runs, strict=True):
    if (twin := seen.setdefault(repr(run), point)) is not point:
      raise errors.UserError(
        f"--grid gives the same run twice, as {twin.label():.100} and as "
        f"{point.label():.100}. Drop one."
      )
  if len(names := {run.evaluation.opponents for run in runs}) > 1:
    raise errors.UserError(
      f"Scores against {' and '.join(sorted(names))} cannot be ranked "
      "together. Run a sweep for each."
    )
