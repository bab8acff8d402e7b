"""Trains a grid of settings over seeds, and ranks them on `validation`.

The same command resumes, and repeats no finished job. Several copies of it can
run at once, and share out the jobs.
"""

if __name__ == "__main__" and not __package__:
  import _checkout  # noqa: F401

from collections.abc import Mapping
import copy
import functools
from typing import Any

from absl import flags

from opre.core import config
from opre.experiments import jobs
from opre.experiments.sweep import grid
from opre.experiments.training import run_flags
from opre.launchers import command

_LOGDIR = "The folder. Default: runs/sweep-<agent>-<game>-<preset>-<seed>."


def define_flags(values: flags.FlagValues) -> None:
  flags.DEFINE_multi_string(
    "grid",
    [],
    "name=[values], such as 'loss.discount=[0.99,0.997]', or a TOML file of"
    " such lists. May repeat. It overrides other flags. A sweep has at most"
    f" {grid.MAX_JOBS:,} jobs.",
    flag_values=values,
  )
  flags.DEFINE_string(
    "seeds",
    "3",
    "How many seeds, counting up from --seed, or a list such as 0,1,2.",
    flag_values=values,
  )
  flags.DEFINE_integer(
    "episodes",
    2400,
    "The episodes that score each finished run.",
    lower_bound=1,
    upper_bound=10_000_000,
    flag_values=values,
  )
  jobs.define_flags(values)
  run_flags.define(values)
  values["logdir"].help = _LOGDIR


def _load(
  values: flags.FlagValues,
  defaults: Mapping[str, Any],
  changes: Mapping[str, Any],
) -> config.Run:
  """Returns the run that `population` would make of the flags and `changes`."""
  # These also choose the defaults of other settings.
  choosing = ("preset", "opponents", "recipe", "init")
  first = [name for name in choosing if name in changes]
  if first:
    values = copy.deepcopy(values)
    values["set"].value = values.set + [f"{n}={changes[n]}" for n in first]
  return run_flags.changed(run_flags.load(values, defaults), changes)


def main(values: flags.FlagValues) -> None:
  base = run_flags.load(values)
  seeds = grid.seeds(values.seeds, base.seed)
  points = grid.points(grid.axes(values.grid), len(seeds))
  logdir = run_flags.logdir(values, base)
  if not values.logdir:
    logdir = logdir.with_name(f"sweep-{logdir.name}")
  from opre.experiments.sweep import plan as plan_lib
  from opre.experiments.sweep import ranking
  from opre.io import columns

  begun = run_flags.begun(logdir.glob("**/seed_*"))
  load = functools.partial(_load, values, begun)
  plan = plan_lib.make(load, points, seeds, values.episodes, logdir)
  ranking.check_output(logdir)
  numbers = jobs.chosen(plan.jobs, values.job_index)
  steps = sum(job.run.num_steps * job.run.population_size for job in plan.jobs)
  print(
    f"{len(points)} settings x {len(seeds)} seeds: jobs 0 to"
    f" {len(plan.jobs) - 1}, {steps:,} steps in all, in {logdir}",
    flush=True,
  )
  if values.dry_run:
    listing = [
      [
        str(number),
        jobs.status(plan.jobs[number]),
        str(plan.jobs[number].run.seed),
        points[number % len(points)].label(),
      ]
      for number in numbers
    ]
    print(columns.text(["job", "status", "seed", "settings"], listing))
    ranked = ranking.rows(plan)
    if any(row.returns for row in ranked):
      print(f"\n{ranking.text(plan, ranked)}")
    return
  failures = jobs.run(plan.jobs, values.job_index)
  print(f"\n{ranking.text(plan, ranking.save(plan, logdir))}")
  print(f"Wrote {logdir / ranking.CSV} and {ranking.JSON}", flush=True)
  jobs.raise_for(failures)


if __name__ == "__main__":
  command.run("sweep", __doc__, define_flags, main)
