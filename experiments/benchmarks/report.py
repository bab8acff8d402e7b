"""Writes results as `benchmark.md` and `benchmark.json`."""

from collections.abc import Iterable, Sequence
import math
import pathlib
from typing import Any

from opre.experiments.benchmarks import processes
from opre.experiments.benchmarks import results as results_lib
from opre.experiments.benchmarks import rows as rows_lib
from opre.runs import destinations
from opre.runs import files

JSON, MARKDOWN = "benchmark.json", "benchmark.md"
KIND = destinations.json_kind("benchmark", "format_version", "machine", "jobs")
# When other programs use more cores than this, the table says so.
_BUSY_CORES = 0.2


def save(results: results_lib.Results, folder: pathlib.Path) -> None:
  files.write_json(folder / JSON, to_json(results))
  files.write(folder / MARKDOWN, markdown(results))


def to_json(results: results_lib.Results) -> dict[str, Any]:
  def figure(cell: rows_lib.Cell | None) -> dict[str, float] | None:
    return cell.value._asdict() if cell and cell.value else None

  table = [
    {
      "measure": row.measure,
      "ours": figure(row.ours),
      "peer": figure(row.peer),
      "ratio": row.ratio,
      "target": row.target and list(row.target),
      "verdict": row.verdict or None,
    }
    for row in rows_lib.of(results)
  ]
  return results.to_json() | {"table": table}


def markdown(results: results_lib.Results) -> str:
  machine, settings = results.machine, results.settings
  blocks = [
    f"{machine['processor']}, {machine['logical_cores']} cores, "
    f"{machine['memory_gb']} GB, Python {machine['python']}, {machine['date']}."
    f" Repeats: {settings['repeats']}. Seconds: {settings['seconds']:g}. A cell"
    " is a median (lowest to highest), and a ratio is of medians.",
    _table(
      ("measure", "ours", "peer", "ratio", "target", "result"),
      map(_line, rows_lib.of(results)),
    ),
    _by_job(
      results,
      "Start-up, from launch to first update, which the rates leave out:",
      {"seconds": "start_up_seconds", "CPU-seconds": "start_up_cpu_seconds"},
    ),
    _by_job(
      results,
      "Each kind of process's share of CPU time. Reverb runs in the learners.",
      {role: f"cpu_share_{role}" for role in processes.ROLES},
    ),
    _crowding(results),
    "\n".join(
      f"- {job}: `{problem.replace('`', '')}`"
      for job, problem in results.problems.items()
    ),
  ]
  return "\n\n".join(filter(None, blocks)) + "\n"


def number(value: float) -> str:
  """Returns three significant digits, without an exponent."""
  value = float(f"{value:.3g}")
  places = max(0, 2 - math.floor(math.log10(abs(value)))) if value else 0
  return f"{value:,.{places}f}"


def _line(row: rows_lib.Row) -> Sequence[str]:
  return (
    row.measure,
    _cell(row.ours),
    _cell(row.peer) if row.peer else "",
    "" if row.ratio is None else number(row.ratio),
    "{} {:g}".format(*row.target) if row.target else "",
    row.verdict,
  )


def _cell(cell: rows_lib.Cell) -> str:
  if not cell.value:
    return cell.problem
  median, low, high = map(number, cell.value)
  return median if low == high else f"{median} ({low} to {high})"


def _by_job(
  results: results_lib.Results, title: str, columns: dict[str, str]
) -> str:
  lines = []
  for job in results.samples:
    values = [results.get(job, figure) for figure in columns.values()]
    if all(values):
      lines.append([job, *(f"{each.median:.2f}" for each in values if each)])
  return f"{title}\n\n{_table(('job', *columns), lines)}" if lines else ""


def _crowding(results: results_lib.Results) -> str:
  loads = {job: results.get(job, "other_cores") for job in results.samples}
  busy = [job for job, load in loads.items() if load and load.max > _BUSY_CORES]
  if not busy:
    return ""
  return (
    f"The machine was not idle: other programs used over {_BUSY_CORES} cores "
    f"during {', '.join(busy)}."
  )


def _table(header: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
  lines = [header, ["---"] * len(header), *lines]
  return "\n".join(f"| {' | '.join(line)} |" for line in lines)
