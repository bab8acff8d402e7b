"""Runs the paper's experiments, judges its claims and writes the report.

The same command resumes, and repeats no finished job. Several copies of it can
run at once, and share out the jobs.
"""

if __name__ == "__main__" and not __package__:
  import _checkout  # noqa: F401

from collections.abc import Sequence
import functools
import pathlib

from absl import flags

from opre.core import errors
from opre.core import values as values_lib
from opre.experiments import jobs as jobs_lib
from opre.experiments.paper import design
from opre.experiments.paper import recipes
from opre.launchers import command

_PASSED_ON = ("num_steps", "num_actors", "launch")
# The experiments set these themselves.
_FIXED = (
  "agent",
  "game",
  "preset",
  "recipe",
  "init",
  "seed",
  "opponents",
  "evaluation.opponents",
)


def define_flags(values: flags.FlagValues) -> None:
  string = functools.partial(flags.DEFINE_string, flag_values=values)
  names = functools.partial(flags.DEFINE_list, flag_values=values)
  names(
    "experiment",
    ["all"],
    "all, or some of these. "
    + " ".join(f"{k}: {text}." for k, text in design.EXPERIMENTS.items()),
  )
  names("game", ["all"], f"all, {', '.join(design.GAMES)}.")
  string("preset", "laptop", f"The sizes: {', '.join(design.SCALES)}.")
  string("logdir", None, "The folder. Default: runs/reproduce-<preset>.")
  flags.DEFINE_integer(
    "seed",
    100,
    "Of each agent's first run. Its other runs count up from it.",
    lower_bound=0,
    upper_bound=2**31,
    flag_values=values,
  )
  for name in _PASSED_ON:
    string(name, None, "As in `opre population`, for every run.")
  flags.DEFINE_multi_string(
    "set", [], "A setting of every run. May repeat.", flag_values=values
  )
  jobs_lib.define_flags(values)


def main(values: flags.FlagValues) -> None:
  experiments = command.chosen(
    "experiment", values.experiment, design.EXPERIMENTS
  )
  games = command.chosen("game", values.game, design.GAMES)
  if values.preset not in design.SCALES:
    raise errors.unknown("preset", values.preset, design.SCALES)
  for name in values_lib.assignments(values.set).keys() & set(_FIXED):
    raise errors.UserError(f"The experiments choose {name}: it cannot be set.")
  from opre.experiments.paper import outcome
  from opre.experiments.paper import plan as plan_lib

  root = pathlib.Path(values.logdir or f"runs/reproduce-{values.preset}")
  passed = [f"--{n}={values[n].value}" for n in _PASSED_ON if values[n].value]
  passed += [f"--set={each.strip()}" for each in values.set]
  root = root.expanduser().absolute()
  plan = plan_lib.Plan(root, values.preset, values.seed, passed)
  jobs = plan.jobs(experiments, games)
  if not jobs:
    raise errors.UserError(
      f"The paper has {' and '.join(experiments)} on rws only. Drop --game."
    )
  plan.check(jobs)
  outcome.check_output(plan)
  numbers = jobs_lib.chosen(jobs, values.job_index)
  if values.dry_run:
    print(_listing(jobs, numbers))
    return
  failures = jobs_lib.run(jobs, values.job_index)
  # In a job array, the last job to end does this for all.
  if values.job_index is None or all(job.is_finished() for job in jobs):
    with jobs_lib.locked(root / ".results.lock", wait=True):
      print(f"\n{outcome.save(plan)}\nWrote {root / outcome.FILE}", flush=True)
      if any(job.is_finished() for job in jobs):
        recipes.call(["report", f"--logdir={root}"])
  jobs_lib.raise_for(failures)


def _listing(jobs: Sequence[recipes.Recipe], numbers: range) -> str:
  from opre.io import columns

  hours = {number: jobs[number].cpu_seconds / 3600 for number in numbers}
  rows = [
    [str(n), jobs_lib.status(jobs[n]), f"{hours[n]:,.2f}", jobs[n].name]
    for n in numbers
  ]
  left = sum(hours[n] for n in numbers if not jobs[n].is_finished())
  lines = [columns.text(["job", "status", "CPU-hours", "folder"], rows)]
  if len(numbers) == 1:
    lines += [f"$ {recipes.line(each)}" for each in jobs[numbers[0]].commands]
  lines.append(f"Unfinished jobs take about {left:,.1f} CPU-hours (estimate).")
  return "\n".join(lines)


if __name__ == "__main__":
  command.run("reproduce", __doc__, define_flags, main)
