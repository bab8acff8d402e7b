"""Groups runs that differ only in seed, and groups that can share axes."""

import collections
from collections.abc import Mapping, Sequence
import dataclasses
import json
import math
from typing import Any

import numpy as np

from opre.core import config
from opre.core import labels
from opre.core import settings
from opre.reports import curves
from opre.reports import sources
from opre.runs import records

# These settings do not change what a run has learned after so many steps.
_IGNORED = ("seed", "launch", "num_steps", "preset", "saving.")


@dataclasses.dataclass(frozen=True)
class Group:
  """Runs of one experiment, with different seeds.

  Attributes:
    label: The agent, and what sets the group apart from others of that agent.
    differences: Every setting in which the groups of its comparison differ.
    runs: At least one.
  """

  label: str
  differences: str
  runs: Sequence[sources.RunRecords]

  @property
  def budget(self) -> int:
    return max(map(_budget, self.runs))

  def scores(self, key: str) -> curves.Curve | None:
    """Returns the curve of a key of `evaluation.jsonl`. Dots go deeper."""
    period = min(run.config.saving.snapshot_steps for run in self.runs)
    runs = self._independent([run.scores for run in self.runs], key)
    return curves.of_scores(runs, period, self.budget) if runs else None

  def metric(self, key: str) -> curves.Curve | None:
    """Returns the curve of a key of `metrics.jsonl`."""
    runs = self._independent([run.metrics for run in self.runs], key)
    return curves.of_rates(runs, self.budget) if runs else None

  def _independent(
    self, runs: Sequence[Sequence[Sequence[records.Record]]], key: str
  ) -> list[curves.Replicate]:
    """Members that play each other count as one run, others as one each."""
    series = [[_series(lines, key) for lines in members] for members in runs]
    if self.runs[0].config.opponents != "self":
      series = [[member] for members in series for member in members]
    return [run for run in series if all(len(each.steps) for each in run)]


@dataclasses.dataclass(frozen=True)
class Comparison:
  """Groups with one game, one kind of training and one way of scoring."""

  title: str
  game: str
  description: str
  groups: Sequence[Group]
  notes: Sequence[str]


def compare(runs: Sequence[sources.RunRecords]) -> list[Comparison]:
  kinds = collections.defaultdict(list)
  for run in runs:
    each = run.config
    scored = each.evaluation.opponents if each.evaluation.episodes else ""
    rules = _listed(dict(sorted(each.rules.items())))
    kinds[each.game, rules, each.opponents == "self", scored].append(run)
  return [
    _comparison(*kind, alike)
    for kind in sorted(kinds)
    for alike in _scored_alike(kinds[kind])
  ]


def _budget(run: sources.RunRecords) -> int:
  """Returns `num_steps`, unless the run has gone on past its last batch."""
  each = run.config
  batch = each.learner.batch_size * each.learner.unroll_length
  return run.steps if run.steps >= each.num_steps + batch else each.num_steps


def _scored_alike(
  runs: Sequence[sources.RunRecords],
) -> list[list[sources.RunRecords]]:
  """Parts the runs whose opponents or rules share no more than a name."""
  alike = collections.defaultdict(list)
  for run in runs:
    alike[_conditions(line) if (line := _last_score([run])) else ""].append(run)
  unscored = alike.pop("", [])
  first, *others = [alike[key] for key in sorted(alike)] or [[]]
  return [first + unscored, *others]


def _last_score(runs: Sequence[sources.RunRecords]) -> records.Record:
  return next((lines[-1] for run in runs for lines in run.scores if lines), {})


def _conditions(line: records.Record) -> str:
  """A shipped set is known by its version, and other weights by digest."""
  versions = line.get("opponents_version") or {}
  sets = [f"{name} v{version}" for name, version in versions.items()]
  digests = [
    each["fingerprint"]
    for each in _at(line, "label.opponents") or []
    if each["fingerprint"] and each["source"] not in sets
  ]
  return json.dumps([line.get("rules_version"), sets, digests])


def _comparison(
  game: str,
  rules: str,
  self_play: bool,
  scored: str,
  runs: Sequence[sources.RunRecords],
) -> Comparison:
  notes = []
  seeds: dict[str, dict[int, sources.RunRecords]] = {}
  for run in sorted(runs, key=lambda run: -run.steps):
    experiment = json.dumps(_settings(run.config), sort_keys=True)
    by_seed = seeds.setdefault(experiment, {})
    if (first := by_seed.setdefault(run.config.seed, run)) is not run:
      notes.append(
        f"Left out: {run.name} has the settings and seed of {first.name}, and"
        " so is not an independent run."
      )
  versions = {
    json.dumps([line.get("rules_version"), line.get("opponents_version")])
    for run in runs
    for lines in run.scores
    for line in lines
  }
  if len(versions) > 1:
    notes.append(
      "These scores come from different versions of the rules or the opponents,"
      " and may not be comparable."
    )
  members = [
    [seeds[k][seed] for seed in sorted(seeds[k])] for k in sorted(seeds)
  ]
  values = [_settings(group[0].config) for group in members]
  groups = []
  for own, group in zip(values, members, strict=True):
    kin = [each for each in values if each["agent"] == own["agent"]]
    label = ", ".join(filter(None, [own["agent"], _differences(own, kin)]))
    groups.append(Group(label, _differences(own, values), group))
  training = "self-play" if self_play else "against frozen opponents"
  if discovers := sum(each["recipe"] == "discovery" for each in values):
    training += ", some" * (discovers < len(values)) + " with discovery"
  title = f"{game}{f' ({rules})' if rules else ''}, {training}"
  if scored:
    title += f", scored on {scored}"
  description = (
    "One independent run is one population, with its members averaged."
    if self_play
    else "Members do not meet each other, so each is one independent run. They"
    f" train against {'; '.join(sorted({v['opponents'] for v in values}))}."
  )
  if stored := _last_score(runs).get("label"):
    description += labels.sentences(labels.Label(**stored | {"players": []}))
  return Comparison(title, game, description, groups, notes)


def _settings(run: config.Run) -> dict[str, Any]:
  """Returns the settings that make an experiment, by dotted name."""
  values = settings.to_json(run)
  names = (n for n in settings.names(run) if not n.startswith(_IGNORED))
  return {name: _at(values, name) for name in names}


def _differences(
  own: Mapping[str, Any], others: Sequence[Mapping[str, Any]]
) -> str:
  differing = [k for k in own if any(each[k] != own[k] for each in others)]
  return _listed({k: own[k] for k in differing if k != "agent"})


def _listed(values: Mapping[str, Any]) -> str:
  return ", ".join(f"{name}={value}" for name, value in values.items())


def _at(value: Any, key: str) -> Any:
  for part in key.split("."):
    value = value.get(part) if isinstance(value, dict) else None
  return value


def _series(lines: Sequence[records.Record], key: str) -> curves.Series:
  points = [
    (line["steps"], value)
    for line in lines
    if isinstance(value := _at(line, key), int | float) and math.isfinite(value)
  ]
  return curves.Series(*np.reshape(points, (-1, 2)).T)
