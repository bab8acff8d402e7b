"""`results.json`, and the tables that `reproduce` ends with."""

from collections.abc import Sequence
import statistics

from opre.analysis import intervals
from opre.launchers import columns
from opre.launchers.experiments import claims
from opre.launchers.experiments import design
from opre.launchers.experiments import measurements
from opre.launchers.experiments import plan as plan_lib
from opre.runs import files

FILE = "results.json"
_VERSION = 1
_SHOWN = ("mean_return", "victories", "payoff", "diversity", "nash_weight")


def save(plan: plan_lib.Plan) -> str:
  """Writes all that the folder's finished jobs show, and returns it as text."""
  measured = measurements.collect(plan)
  findings = list(claims.judge(measured))
  jobs = plan.jobs(list(design.EXPERIMENTS), design.GAMES)
  files.write_json(
    plan.root / FILE,
    {
      "format_version": _VERSION,
      "preset": plan.preset,
      "claims": [finding._asdict() for finding in findings],
      "measurements": [
        each._asdict() | {"ci95": intervals.student(each.values)}
        for each in measured
      ],
      "jobs": {job.name: job.receipt() for job in jobs if job.is_finished()},
    },
  )
  return f"{_figures(measured)}\n\n" + columns.text(
    claims.Finding._fields, findings
  )


def _figures(measured: Sequence[measurements.Measurement]) -> str:
  rows = [
    [
      *each[:4],
      str(len(each.values)),
      columns.estimate(
        statistics.fmean(each.values), intervals.student(each.values)
      ),
    ]
    for each in measured
    if each.quantity in _SHOWN
  ]
  header = ["game", "experiment", "agent", "quantity", "runs", "mean [95%]"]
  return columns.text(header, rows)
