"""What `opre.poker` measures, and its files."""

from collections.abc import Iterable
import dataclasses
import itertools
import pathlib
import statistics
from typing import Any

from opre.core import settings
from opre.io import columns
from opre.io import spreadsheets
from opre.runs import destinations
from opre.runs import versioned

NFSP = "nfsp"
AGENTS = ("opre", "baseline", "baseline_cc")
GAMES = ("kuhn", "leduc")

_VERSION = 1
_JOB, _TABLE = "result.json", "poker.csv"
_COLUMNS = ("game", "agent", "seed", "steps", "cpu_seconds", "nash_conv")
_JOB_KIND = destinations.json_kind("poker job", "format_version", "nash_conv")
_TABLE_KIND = destinations.Kind(
  "poker table", lambda path: ",".join(_COLUMNS) in path.read_text("utf-8")
)


@settings.frozen
class Job:
  """One agent's run on one game.

  Attributes:
    game: `kuhn` or `leduc`.
    agent: One of ours, or `nfsp`.
    seed: The run's.
    num_steps: The budget of our agents in this comparison.
    steps: The moves that it learned from.
    cpu_seconds: The user and system time of its process, start-up included.
    nash_conv: Of the final snapshot, or of NFSP's average policy.
    commit: Of opre, if it ran from a checkout.
    command: The one that made it.
  """

  game: str
  agent: str
  seed: int
  num_steps: int
  steps: int
  cpu_seconds: float
  nash_conv: float
  commit: str | None
  command: str


@dataclasses.dataclass(frozen=True)
class Comparison:
  """Our agents beside NFSP.

  Attributes:
    path: The folder.
    jobs: Every finished one there, by game, agent and seed.
  """

  path: pathlib.Path
  jobs: list[Job] = dataclasses.field(repr=False)

  def to_pandas(self) -> Any:
    """Returns a DataFrame with a row for each job."""
    return self._table().to_pandas()

  def __str__(self) -> str:
    header = ["game", "agent", "NashConv", "each run", "steps", "CPU seconds"]
    return columns.text(header, summary(self.jobs), left=2)

  def save(self) -> pathlib.Path:
    """Writes the jobs as CSV, under the commits and commands that made them."""
    made_by = dict.fromkeys(f"# {x.commit}: {x.command}\n" for x in self.jobs)
    rows = spreadsheets.to_csv(self._table()).decode().splitlines()
    text = "".join(made_by) + "".join(f"{row}\n" for row in rows)
    destinations.write(self.path / _TABLE, _TABLE_KIND, text)
    return self.path / _TABLE

  def _table(self) -> columns.Table:
    rows = [[getattr(job, name) for name in _COLUMNS] for job in self.jobs]
    return columns.Table(_COLUMNS, rows)


def summary(jobs: Iterable[Any]) -> list[list[str]]:
  """Returns a row of means for each game and agent, from `Job`s in order."""
  rows = []
  for who, group in itertools.groupby(jobs, lambda job: (job.game, job.agent)):
    scores, steps, seconds = zip(
      *((job.nash_conv, job.steps, job.cpu_seconds) for job in group),
      strict=True,
    )
    rows.append(
      [
        *who,
        f"{statistics.fmean(scores):.3f}",
        ", ".join(f"{score:.3f}" for score in scores),
        f"{statistics.fmean(steps) / 1e6:.2f}M",
        f"{statistics.fmean(seconds):.0f}",
      ]
    )
  return rows


def folder(
  root: pathlib.Path, game: str, agent: str, seed: int
) -> pathlib.Path:
  return root / game / agent / f"seed_{seed}"


def check(root: pathlib.Path) -> None:
  """Refuses a folder whose table is not ours to replace."""
  destinations.check(root / _TABLE, _TABLE_KIND)


def save(root: pathlib.Path, job: Job) -> None:
  path = folder(root, job.game, job.agent, job.seed) / _JOB
  destinations.write(path, _JOB_KIND, versioned.text(_VERSION, job))


def read(root: pathlib.Path) -> Comparison:
  """Returns the jobs that have finished in a folder, which may not exist."""
  damaged = "is damaged. Delete its folder, and that job runs again."
  jobs = []
  for game, agent in itertools.product(GAMES, (*AGENTS, NFSP)):
    paths = (root / game / agent).glob(f"seed_*/{_JOB}")
    found = [versioned.read(path, _VERSION, Job, damaged) for path in paths]
    jobs += sorted(found, key=lambda job: job.seed)
  return Comparison(root, jobs)
