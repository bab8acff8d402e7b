"""`results.json`, and the tables that `reproduce` ends with."""

from collections.abc import Sequence
import statistics

from opre.analysis import intervals
from opre.core import settings
from opre.experiments.paper import claims
from opre.experiments.paper import design
from opre.experiments.paper import measurements
from opre.experiments.paper import plan as plan_lib
from opre.io import columns
from opre.runs import destinations
from opre.runs import files
from opre.runs import reuse

FILE = "results.json"
_VERSION = 1
_SHOWN = ("mean_return", "victories", "payoff", "diversity", "nash_weight")


def check_output(plan: plan_lib.Plan) -> None:
  kind = destinations.json_kind("reproduction", "format_version", "claims")
  destinations.check(plan.root / FILE, kind)


def save(plan: plan_lib.Plan) -> str:
  """Writes all that the folder's finished jobs show, and returns it as text."""
  measured = measurements.collect(plan)
  findings = list(claims.judge(measured))
  jobs = plan.jobs(list(design.EXPERIMENTS), design.GAMES)
  labels = {
    game: plan.label(game) for game in sorted({m.game for m in measured})
  }
  files.write_json(
    plan.root / FILE,
    {
      "format_version": _VERSION,
      "preset": plan.preset,
      "labels": {game: settings.to_json(labels[game]) for game in labels},
      "claims": [finding._asdict() for finding in findings],
      "measurements": [
        each._asdict() | {"ci95": intervals.student(each.values)}
        for each in measured
      ],
      "jobs": {job.name: job.receipt() for job in jobs if job.is_finished()},
    },
  )
  lines = [*(label.text() for label in labels.values()), _figures(measured)]
  if any(each.unchecked for each in measured):
    lines.append(
      "Unchecked: those figures, and the verdicts on them, are from jobs that "
      f"were {reuse.UNCHECKED}."
    )
  return "\n".join([*lines, "", columns.text(claims.Finding._fields, findings)])


def _figures(measured: Sequence[measurements.Measurement]) -> str:
  rows = [
    [
      *each[:4],
      str(len(each.values)),
      f"{each.steps:,}" if each.steps else "-",
      columns.estimate(
        statistics.fmean(each.values), intervals.student(each.values)
      ),
      "unchecked" if each.unchecked else "",
    ]
    for each in measured
    if each.quantity in _SHOWN
  ]
  header = ["game", "experiment", "agent", "quantity", "runs", "steps"]
  return columns.text([*header, "mean [95%]", ""], rows)
