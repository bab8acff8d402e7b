"""`opre.sweep`, and the ranking that it returns."""

from collections.abc import Mapping, Sequence
from typing import Any

from opre.core import fingerprints
from opre.core import layers
from opre.core import narration
from opre.core import values
from opre.experiments import jobs
from opre.experiments.sweep import grid as grid_lib
from opre.experiments.sweep import plan as plan_lib
from opre.experiments.sweep import ranking
from opre.experiments.training import run_settings
from opre.io import columns


def sweep(
  *,
  grid: Mapping[str, Any] | Sequence[str] | layers.Path = (),
  seeds: int | Sequence[int] | str = 3,
  episodes: int = 2400,
  job_index: int | None = None,
  dry_run: bool = False,
  logdir: layers.Path | None = None,
  config: layers.Path | None = None,
  settings: dict[str, Any] | None = None,
  verbose: bool = False,
  **named: Any,
) -> ranking.Ranking:
  """Trains a grid of settings over seeds, and ranks them on `validation`.

  The same call resumes, and several copies of it share out the jobs.

  Args:
    grid: The values to try, such as `{"loss.discount": [0.99, 0.997]}`, or a
      TOML file of them. It overrides the other arguments.
    seeds: How many, counting up from `seed`, or a list.
    episodes: How many score each finished run.
    job_index: The only job to run, for a scheduler's job array.
    dry_run: Only checks the jobs and ranks what is finished.
    logdir: The folder. Default: `runs/sweep-<agent>-<game>-<preset>-<seed>`.
    config: As in `opre.train`.
    settings: As in `opre.train`.
    verbose: Whether to show what the command does.
    **named: As in `opre.train`.

  Raises:
    UserError: Any job's settings or folder are wrong. None has started.
    RunError: Some jobs failed. The others are finished and ranked.
  """
  fingerprints.renew()
  episodes = values.whole("episodes", episodes, 1)
  asked = run_settings.asked(config, named, settings)
  base = run_settings.load(asked)
  seeds = grid_lib.seeds(seeds, base.seed)
  points = grid_lib.points(grid_lib.axes(grid), len(seeds))
  path = run_settings.logdir(logdir, base, "sweep-")
  with narration.on(verbose):
    plan = plan_lib.make(asked, points, seeds, episodes, path)
    ranking.check_output(path)
    numbers = jobs.chosen(plan.jobs, job_index)
    runs = [job.run for job in plan.jobs]
    steps = sum(run.num_steps * run.population_size for run in runs)
    narration.say(
      f"{len(points)} settings x {len(seeds)} seeds: jobs 0 to"
      f" {len(runs) - 1}, {steps:,} steps in all, in {path}"
    )
    if dry_run:
      labels = [point.label() for point in points] * len(seeds)
      rows = [
        [n, jobs.status(plan.jobs[n]), runs[n].seed, labels[n]] for n in numbers
      ]
      narration.say(columns.Table(["job", "status", "seed", "settings"], rows))
      ranked = ranking.Ranking(path, ranking.rows(plan), plan)
      if any(row.returns for row in ranked.rows):
        narration.say(f"\n{ranked}")
      return ranked
    failures = jobs.run(plan.jobs, job_index)
    ranked = ranking.save(plan, path)
    narration.say(f"\n{ranked}\nWrote {path / ranking.CSV} and {ranking.JSON}")
    jobs.raise_for(failures)
  return ranked
