"""Ranks a sweep's points, on screen and in `sweep.json` and `sweep.csv`."""

import dataclasses
import pathlib
import statistics
from typing import Any

from opre.analysis import intervals
from opre.core import labels
from opre.core import settings
from opre.experiments.sweep import grid
from opre.experiments.sweep import plan as plan_lib
from opre.io import columns
from opre.io import spreadsheets
from opre.runs import destinations
from opre.runs import files
from opre.runs import locks
from opre.runs import reuse
from opre.runs import versioned

JSON, CSV = "sweep.json", "sweep.csv"

_VERSION = 1


@dataclasses.dataclass(frozen=True)
class Row:
  """A point, with the means over its finished seeds.

  Attributes:
    rank: None until all its seeds are finished, since a setting that diverges
      on some seeds would be flattered by the rest.
    settings: What the point changes.
    folder: Where its runs are, within the sweep's folder.
    mean_return: None if no seed is finished, as are the rates.
    return_ci95: Student's interval over seeds; None for fewer than two.
    win_rate: Over all episodes.
    loss_rate: Likewise.
    returns: By seed.
    steps: The fewest that any of the scored weights learned from.
    label: The game, its rules and the opponents.
    unchecked: Whether any of the seeds was kept without fingerprints.
  """

  rank: int | None
  settings: dict[str, Any]
  folder: str
  mean_return: float | None
  return_ci95: intervals.Interval | None
  win_rate: float | None
  loss_rate: float | None
  returns: dict[int, float]
  steps: int | None
  label: labels.Label
  unchecked: bool


@dataclasses.dataclass(frozen=True)
class Ranking:
  """What a sweep has found.

  Attributes:
    path: Its folder.
    rows: The finished points, best first, and then the others.
    plan: Its jobs.
  """

  path: pathlib.Path
  rows: list[Row]
  plan: plan_lib.Plan = dataclasses.field(repr=False)

  def __str__(self) -> str:
    names, first = self._names(), self.plan.jobs[0]
    lines, any_unchecked = [], any(row.unchecked for row in self.rows)
    for row in self.rows:
      figures = ["-"] * 3
      if row.mean_return is not None:
        figures = [
          columns.estimate(row.mean_return, row.return_ci95),
          f"{row.win_rate:.1%}",
          f"{row.loss_rate:.1%}",
        ]
      lines.append(
        [
          str(row.rank or "-"),
          *(grid.show(row.settings.get(name, "-")) for name in names),
          f"{len(row.returns)}/{len(self.plan.seeds)}",
          f"{row.steps:,}" if row.steps else "-",
          *figures,
          *(["unchecked" if row.unchecked else ""] if any_unchecked else []),
        ]
      )
    title = f"Final return against {first.run.evaluation.opponents}"
    if len(self.plan.seeds) > 1:
      title += ", with Student's 95% interval over seeds:"
    else:
      title += ". One seed gives no interval:"
    header = ["rank", *names, "seeds", "steps", "return", "wins", "losses"]
    table = columns.text(header + [""] * any_unchecked, lines)
    if any_unchecked:
      table += f"\nUnchecked: some of those seeds were {reuse.UNCHECKED}."
    heading = dict.fromkeys(row.label.text() for row in self.rows)
    return "\n".join([*heading, title, table])

  def to_pandas(self) -> Any:
    """Returns the table of `sweep.csv`."""
    return self.table().to_pandas()

  def table(self) -> columns.Table:
    """Returns what `sweep.csv` holds."""

    def cell(value: Any) -> Any:
      return grid.show(value) if isinstance(value, list | dict) else value

    names = self._names()
    return columns.Table.of(
      {
        "rank": row.rank,
        **{name: cell(row.settings.get(name)) for name in names},
        "mean_return": row.mean_return,
        "return_low": row.return_ci95 and row.return_ci95[0],
        "return_high": row.return_ci95 and row.return_ci95[1],
        "win_rate": row.win_rate,
        "loss_rate": row.loss_rate,
        **{f"seed_{seed}": row.returns.get(seed) for seed in self.plan.seeds},
        "folder": row.folder,
        "steps": row.steps,
        "label": "; ".join(row.label.lines()),
        "unchecked": "yes" if row.unchecked else "no",
      }
      for row in self.rows
    )

  def _names(self) -> list[str]:
    return list({name: 0 for each in self.plan.points for name in each.changes})


def rows(plan: plan_lib.Plan) -> list[Row]:
  """Returns the finished points, best first, and then the others."""
  found = [_row(plan, index) for index in range(len(plan.points))]
  whole = [row for row in found if len(row.returns) == len(plan.seeds)]
  whole.sort(key=lambda row: row.mean_return or 0, reverse=True)
  return [
    *(dataclasses.replace(row, rank=n) for n, row in enumerate(whole, start=1)),
    *(row for row in found if len(row.returns) < len(plan.seeds)),
  ]


def _row(plan: plan_lib.Plan, index: int) -> Row:
  scores = {
    job.run.seed: score for job in plan.jobs_of(index) if (score := job.score())
  }
  done = [job for job in plan.jobs_of(index) if job.run.seed in scores]
  first = plan.jobs[index]

  def mean(name: str) -> float | None:
    values = [score[name] for score in scores.values()]
    return statistics.fmean(values) if values else None

  returns = {seed: score["mean_return"] for seed, score in scores.items()}
  return Row(
    rank=None,
    settings=dict(plan.points[index].changes),
    folder=plan.points[index].folder(),
    mean_return=mean("mean_return"),
    return_ci95=intervals.student(list(returns.values())),
    win_rate=mean("win_rate"),
    loss_rate=mean("loss_rate"),
    returns=returns,
    steps=min((job.steps() for job in done), default=None),
    label=labels.make(first.game.spec, opponents=first.opponents),
    unchecked=any(job.is_unchecked() for job in done),
  )


def check_output(logdir: pathlib.Path) -> None:
  kind = destinations.json_kind("sweep", "format_version", "ranking", "base")
  destinations.check(logdir / JSON, kind, beside=[CSV])


def save(plan: plan_lib.Plan, logdir: pathlib.Path) -> Ranking:
  """Ranks under a lock, so the last process to write has seen every score."""
  with locks.locked(logdir / ".sweep.lock", wait=True):
    ranked = Ranking(logdir, rows(plan), plan)
    stored = {
      "opponents": plan.jobs[0].run.evaluation.opponents,
      "episodes": plan.jobs[0].episodes,
      "seeds": list(plan.seeds),
      "ranking": [dataclasses.asdict(row) for row in ranked.rows],
      "base": settings.to_json(plan.base),
    }
    versioned.write(logdir / JSON, _VERSION, stored)
    files.write(logdir / CSV, spreadsheets.to_csv(ranked.table()))
  return ranked
