"""Reads what the finished jobs measured, as one value for each run."""

from collections.abc import Iterable, Iterator, Sequence
import json
import pathlib
from typing import Any, NamedTuple

import numpy as np

from opre.analysis import option_profiles
from opre.analysis import results as results_lib
from opre.core import errors
from opre.environments.grid import rules
from opre.experiments.paper import design
from opre.experiments.paper import plan as plan_lib
from opre.experiments.paper import recipes
from opre.runs import folder as folder_lib

_SCORES = ("mean_return", "win_rate", "loss_rate", "victories")
# An option collects a resource if it takes so many, and mostly that one.
_LEAST_COLLECTED, _LEAST_SHARE = 2.0, 0.5


class Measurement(NamedTuple):
  """One quantity of one agent.

  Attributes:
    game: Its name.
    experiment: One of `design.EXPERIMENTS`.
    agent: Or an arm's name.
    quantity: What was measured.
    values: One for each independent run.
    steps: The fewest that any of the weights that played learned from.
    unchecked: Whether any of its jobs was kept without fingerprints.
  """

  game: str
  experiment: str
  agent: str
  quantity: str
  values: list[float]
  steps: int | None = None
  unchecked: bool = False


def collect(plan: plan_lib.Plan) -> list[Measurement]:
  """An agent counts once all its runs are finished, so none can be left out."""
  found: list[Measurement] = []
  for game in design.GAMES:
    for experiment in plan.design.experiments:
      for arm in plan.design.arms(experiment, game):
        jobs = plan.training(arm)
        if all(job.is_finished() for job in jobs):
          found += _marked(_scores(arm, [job.path for job in jobs]), jobs)
  if (tournament := plan.tournament()).is_finished():
    results = results_lib.read(tournament.path)
    found += _marked(_tournament(results), [tournament])
  if (options := plan.options()).is_finished():
    paths = sorted(options.path.rglob(option_profiles.FILE))
    counts = [_resources(option_profiles.read(path.parent)) for path in paths]
    measured = Measurement("rws", "options", "opre", "resources", counts)
    found += _marked([measured], [options])
  return found


def _marked(
  measured: Iterable[Measurement], jobs: Sequence[recipes.Recipe]
) -> list[Measurement]:
  steps = [
    steps
    for job in jobs
    for run in job.needs or [job]
    for path in run.path.glob("members/*")
    for steps in folder_lib.Member(path).snapshot_steps()[-1:]
  ]
  unchecked = any(job.is_unchecked() for job in jobs)
  return [
    each._replace(steps=min(steps, default=None), unchecked=unchecked)
    for each in measured
  ]


def _scores(
  arm: design.Arm, folders: list[pathlib.Path]
) -> Iterator[Measurement]:
  runs: list[dict[str, Any]] = []
  for folder in folders:
    path = folder / plan_lib.SCORE
    try:
      score = json.loads(path.read_bytes())
      # Members that learn from each other make one run between them.
      apart = folder_lib.Folder(folder).config().opponents != "self"
      for each in score["by_player"].values() if apart else [score]:
        kinds = each.get("by_resource", {}).items()
        runs.append(
          {name: each[name] for name in _SCORES}
          | {f"return_against_{k}": v["mean_return"] for k, v in kinds}
        )
    except (AttributeError, KeyError, OSError, TypeError, ValueError) as error:
      raise errors.UserError(
        f"{path} is missing or damaged. Delete job.json beside it, and the run "
        "is scored again."
      ) from error
  for name in runs[0]:
    values = [run[name] for run in runs]
    yield Measurement(arm.game, arm.experiment, arm.name, name, values)


def _tournament(results: results_lib.Results) -> Iterator[Measurement]:
  table, summary = results
  populations = np.array([table.populations[name] for name in table.names])
  trained = np.char.startswith(populations, "rws/generalise/")
  agents = np.array([table.architectures[name] for name in table.names])
  weights = np.array(list(summary.weights.values()))
  diversity = {p.name: p.effective_diversity for p in summary.populations}
  for agent in design.MAIN:
    own = trained & (agents == agent)
    names = sorted(set(populations[own]))
    against = table.payoffs[:, trained & ~own]
    for quantity, values in {
      "payoff": [against[populations == name].mean() for name in names],
      "diversity": [diversity.get(name, 0.0) for name in names],
      "nash_weight": [weights[own].sum()],
    }.items():
      values = list(map(float, values))
      yield Measurement("rws", "tournament", agent, quantity, values)


def _resources(analysis: option_profiles.Analysis) -> float:
  """Returns how many of the resources have an option that collects them."""
  rows: dict[int, list[list[float]]] = {}
  for profile in analysis.profiles:
    if profile.option is not None:
      means = [profile.measures[name].mean for name in rules.RESOURCES]
      rows.setdefault(profile.option, []).append(means)
  collected = np.array([np.mean(each, axis=0) for each in rows.values()])
  mostly = collected > _LEAST_SHARE * collected.sum(axis=1, keepdims=True)
  return float((mostly & (collected >= _LEAST_COLLECTED)).any(axis=0).sum())
