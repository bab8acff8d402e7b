"""`results.json`, and the tables that `reproduce` ends with."""

from collections.abc import Sequence
import functools
import statistics
from typing import Any

from opre.analysis import interquartile
from opre.analysis import intervals
from opre.core import labels
from opre.core import settings
from opre.experiments.paper import claims as claims_lib
from opre.experiments.paper import measurements as measurements_lib
from opre.experiments.paper import plan as plan_lib
from opre.io import columns
from opre.runs import destinations
from opre.runs import reuse
from opre.runs import versioned

FILE = "results.json"
_VERSION = 1
_SHOWN = ("mean_return", "victories", "payoff", "diversity", "nash_weight")


def check_output(plan: plan_lib.Plan) -> None:
  kind = destinations.json_kind("reproduction", "format_version", "claims")
  destinations.check(plan.root / FILE, kind)


class Outcome:
  """All that a folder's finished jobs show. It is read when first needed.

  Attributes:
    path: The folder.
    tier: The one that the folder holds.
  """

  def __init__(self, plan: plan_lib.Plan):
    self._plan, self.path, self.tier = plan, plan.root, plan.design.tier

  @functools.cached_property
  def measurements(self) -> list[measurements_lib.Measurement]:
    """Each quantity of each agent, with a value for each run."""
    return measurements_lib.collect(self._plan)

  @property
  def claims(self) -> list[claims_lib.Finding]:
    """The verdict on each of the paper's claims that the tier can test."""
    experiments = self._plan.design.experiments
    return list(claims_lib.judge(self.measurements, experiments))

  def to_pandas(self) -> Any:
    """Returns the measurements."""
    header = measurements_lib.Measurement._fields
    return columns.Table(header, self.measurements).to_pandas()

  def save(self) -> None:
    jobs = self._plan.jobs()
    stored = {
      "preset": self._plan.design.preset,
      "tier": self.tier,
      "labels": {k: settings.to_json(v) for k, v in self._labels().items()},
      "claims": [finding._asdict() for finding in self.claims],
      "measurements": list(map(_with_estimates, self.measurements)),
      "jobs": {job.name: job.receipt() for job in jobs if job.is_finished()},
    }
    versioned.write(self.path / FILE, _VERSION, stored)

  def __str__(self) -> str:
    lines = [f"Tier: {self.tier}"]
    lines += [label.text() for label in self._labels().values()]
    lines.append(_figures(self.measurements))
    if any(each.unchecked for each in self.measurements):
      lines.append(
        "Unchecked: those figures, and the verdicts on them, are from jobs "
        f"that were {reuse.UNCHECKED}."
      )
    rows = [[*each[:-1], _steps(each.steps)] for each in self.claims]
    verdicts = columns.text(claims_lib.Finding._fields, rows)
    return "\n".join([*lines, "", verdicts])

  def _labels(self) -> dict[str, labels.Label]:
    games = sorted({each.game for each in self.measurements})
    return {game: self._plan.label(game) for game in games}


def _with_estimates(each: measurements_lib.Measurement) -> dict[str, Any]:
  middle, interval = interquartile.estimate(each.values) or (None, None)
  return each._asdict() | {
    "ci95": intervals.student(each.values),
    "interquartile_mean": middle,
    "interquartile_ci95": interval,
  }


def _steps(steps: int | None) -> str:
  return f"{steps:,}" if steps else "-"


def _middle(values: Sequence[float]) -> str:
  found = interquartile.estimate(values)
  return columns.estimate(*found) if found else "-"


def _figures(measured: Sequence[measurements_lib.Measurement]) -> str:
  rows = [
    [
      *each[:4],
      str(len(each.values)),
      _steps(each.steps),
      columns.estimate(
        statistics.fmean(each.values), intervals.student(each.values)
      ),
      _middle(each.values),
      "unchecked" if each.unchecked else "",
    ]
    for each in measured
    if each.quantity in _SHOWN
  ]
  header = ["game", "experiment", "agent", "quantity", "runs", "steps"]
  return columns.text([*header, "mean [95%]", "IQM [95%]", ""], rows)
