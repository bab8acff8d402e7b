"""`opre.reproduce`."""

from collections.abc import Sequence
import pathlib
from typing import Any

import opre
from opre.core import errors
from opre.core import layers
from opre.core import narration
from opre.core import values
from opre.experiments import jobs as jobs_lib
from opre.experiments.paper import design
from opre.experiments.paper import outcome
from opre.experiments.paper import plan as plan_lib
from opre.experiments.paper import recipes
from opre.experiments.paper import scales
from opre.experiments.paper import tiers
from opre.experiments.training import naming
from opre.io import columns
from opre.runs import locks

# The experiments set these themselves.
_FIXED = {"agent", "game", "preset", "recipe", "init", "seed", "opponents"}


def reproduce(
  *,
  experiment: str | Sequence[str] = "all",
  game: str | Sequence[str] = "all",
  preset: str = "laptop",
  tier: str | None = None,
  seed: int = 100,
  job_index: int | None = None,
  dry_run: bool = False,
  logdir: layers.Path | None = None,
  settings: dict[str, Any] | None = None,
  verbose: bool = False,
  **named: Any,
) -> outcome.Outcome:
  """Runs the paper's experiments, judges its claims and writes the report.

  The same call resumes, and several copies of it share out the jobs. While a
  job runs, the working directory is `logdir`.

  Args:
    experiment: `all`, or some of `generalise`, `exploit`, `tournament`,
      `options`, `ablations` and `holdout`.
    game: `all`, `rws` or `arena`.
    preset: The sizes: `smoke`, `laptop` or `paper`.
    tier: `no_departures`, `departures` or `discovery`. By default it is the
      folder's, or else `departures`, which the `paper` preset does not have.
    seed: Of each agent's first run. Its other runs count up from it.
    job_index: The only job to run, for a scheduler's job array.
    dry_run: Only checks the jobs and judges what is finished.
    logdir: The folder. Default: `runs/reproduce-<preset>`, and then `-<tier>`
      for any but the default tier.
    settings: As in `opre.train`, for every run.
    verbose: Whether to show what the command does.
    **named: `num_steps`, `num_actors` and `launch`, for every run.

  Raises:
    UserError: Any job's settings or folder are wrong. None has started.
    RunError: Some jobs failed. The others are finished and judged.
  """
  experiments = values.chosen("experiment", experiment, design.EXPERIMENTS)
  games = values.chosen("game", game, design.GAMES)
  if preset not in scales.PRESETS:
    raise errors.unknown("preset", preset, scales.PRESETS)
  settings = naming.named(named | (settings or {}))
  for name in settings.keys() & {*_FIXED, "evaluation.opponents"}:
    raise errors.UserError(f"The experiments choose {name}: it cannot be set.")
  asked = None if tier is None else tiers.named(tier, preset)
  suffix = "" if asked in (None, tiers.default(preset)) else f"-{asked}"
  root = pathlib.Path(logdir or f"runs/reproduce-{preset}{suffix}").expanduser()
  seed = values.whole("seed", seed, 0, 2**31)
  chosen = design.of_folder(root, preset, asked)
  plan = plan_lib.Plan(root.absolute(), chosen, seed, settings)
  if not set(experiments) & set(chosen.experiments):
    raise errors.UserError(
      f"The tier {chosen.tier} is a way to play oneself, so it has no exploit "
      "experiment. Choose another --tier."
    )
  jobs = plan.jobs(experiments, games)
  if not jobs:
    raise errors.UserError(
      f"The paper has {' and '.join(experiments)} on rws only. Drop --game."
    )
  judged = outcome.Outcome(plan)
  with narration.on(verbose):
    plan.check(jobs)
    outcome.check_output(plan)
    numbers = jobs_lib.chosen(jobs, job_index)
    if dry_run:
      narration.say(_listing(jobs, numbers))
      return judged
    if not chosen.is_released:
      tiers.write(plan.root, chosen.tier)
    failures = jobs_lib.run(jobs, job_index)
    finished = [job.is_finished() for job in jobs]
    # In a job array, the last job to end does this for all.
    if job_index is None or all(finished):
      with locks.locked(plan.root / ".results.lock", wait=True):
        judged.save()
        narration.say(f"\n{judged}\nWrote {plan.root / outcome.FILE}")
        if any(finished):
          narration.say(opre.report(plan.root, verbose=verbose))
    jobs_lib.raise_for(failures)
  return judged


def _listing(jobs: Sequence[recipes.Recipe], numbers: range) -> str:
  hours = {number: jobs[number].cpu_seconds / 3600 for number in numbers}
  rows = [
    [str(n), jobs_lib.status(jobs[n]), f"{hours[n]:,.2f}", jobs[n].name]
    for n in numbers
  ]
  left = sum(hours[n] for n in numbers if not jobs[n].is_finished())
  lines = [columns.text(["job", "status", "CPU-hours", "folder"], rows)]
  if len(numbers) == 1:
    lines += [f"$ {call}" for call in jobs[numbers[0]].calls]
  lines.append(f"Unfinished jobs take about {left:,.1f} CPU-hours (estimate).")
  return "\n".join(lines)
