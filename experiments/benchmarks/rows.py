"""The rows of the table: which figures are compared, and with what target."""

from collections.abc import Iterator
import dataclasses
import operator
from typing import NamedTuple

from opre import environments
from opre.experiments.benchmarks import parts as parts_lib
from opre.experiments.benchmarks import results as results_lib

_RATE = "steps_per_cpu_second"
_TESTS = {"at least": operator.ge, "at most": operator.le, "under": operator.lt}
_FLAT = ("at most", 1.1)
_GAMES = {"rws batched": ("at least", 200), "rws single": ("at least", 2)}
_TRAINERS = {
  "sample_factory": ("Sample Factory", None),
  "sample_factory patched": ("Sample Factory, LSTM patched", ("at least", 2.2)),
  "sb3_contrib patched": ("RecurrentPPO, LSTM patched", None),
  "pufferlib": ("PufferLib, which never resets its LSTM", None),
}


class Cell(NamedTuple):
  """A figure, or why there is none."""

  value: results_lib.Summary | None
  problem: str = "not measured"


@dataclasses.dataclass(frozen=True)
class Row:
  """A line of the table.

  Attributes:
    measure: What is measured, and in what unit.
    ours: Our figure.
    peer: What it is compared with, if anything.
    target: One of `_TESTS` and a number: for the ratio if there is a peer, and
      otherwise for our figure.
  """

  measure: str
  ours: Cell
  peer: Cell | None = None
  target: tuple[str, float] | None = None

  @property
  def ratio(self) -> float | None:
    """Our median over the peer's."""
    if not (self.ours.value and self.peer and self.peer.value):
      return None
    return self.ours.value.median / self.peer.value.median

  @property
  def verdict(self) -> str:
    """Is `met`, `missed`, `not judged`, or empty where there is no target."""
    if not self.target:
      return ""
    ours = self.ours.value.median if self.ours.value else None
    value = self.ratio if self.peer else ours
    if value is None:
      return "not judged"
    test, bound = self.target
    return "met" if _TESTS[test](value, bound) else "missed"


def of(results: results_lib.Results) -> list[Row]:
  """Returns the rows of the parts that were asked for."""
  parts = results.settings["parts"]
  return [row for part in parts for row in getattr(_Parts(results), part)()]


class _Parts:
  """Has a method for each of `parts.Plan`."""

  def __init__(self, results: results_lib.Results):
    self._results = results

  def _cell(self, job: str, figure: str = _RATE) -> Cell:
    value = self._results.get(job, figure)
    if problem := self._results.problems.get(job):
      return Cell(value, problem.partition(":")[0])
    return Cell(value)

  def _highest(self, job: str, figure: str) -> Cell:
    cell = self._cell(job, figure)
    return (
      Cell(results_lib.Summary.of([cell.value.max])) if cell.value else cell
    )

  def games(self) -> Iterator[Row]:
    for form in ("batched", "single"):
      for name in environments.NAMES:
        yield Row(
          f"{form} `{name}` against `dmlab2d`, steps per CPU-second",
          self._cell(f"{name} {form}"),
          self._cell("dmlab2d"),
          _GAMES.get(f"{name} {form}"),
        )

  def training(self) -> Iterator[Row]:
    for job, (name, target) in _TRAINERS.items():
      yield Row(
        f"`baseline` against {name}, steps per CPU-second",
        self._cell("baseline"),
        self._cell(job),
        target,
      )

  def limit(self) -> Iterator[Row]:
    limit = rate = self._highest("products", "gflops")
    work = self._cell("paper", "flops_acting")
    learning = self._results.get("paper", "flops_learning")
    if work.value and learning:
      flops = work.value.median + learning.median
      work = Cell(results_lib.Summary.of([flops / 1e6]))
      if rate.value:
        limit = Cell(results_lib.Summary.of([rate.value.max * 1e9 / flops]))
    else:
      limit = work
    yield Row(
      "OPRE, `paper` preset, against the limit, steps per CPU-second",
      self._cell("paper"),
      limit,
      ("at least", 0.6),
    )
    yield Row("the core's best float32 matrix product, GFLOPS", rate)
    yield Row("the paper's network, acting and learning, MFLOP a step", work)

  def default(self) -> Iterator[Row]:
    yield Row("the default run, steps per CPU-second", self._cell("one core"))
    yield Row(
      "two cores against one, steps per second",
      self._cell("two cores", "steps_per_second"),
      self._cell("one core", "steps_per_second"),
      ("at least", 1.9),
    )
    yield Row(
      "highest policy lag on two cores against its bound, updates",
      self._highest("two cores", "policy_lag"),
      self._cell("two cores", "policy_lag_bound"),
      ("at most", 1),
    )

  def learner(self) -> Iterator[Row]:
    for preset in parts_lib.NETWORKS:
      job = f"{preset} learner"
      device = self._results.devices.get(job)
      where = f", on the {device}" if device else ""
      yield Row(
        f"the `{preset}` learner alone{where}, steps per second",
        self._cell(job, "steps_per_second"),
      )

  def members(self) -> Iterator[Row]:
    yield Row(
      "6 members against 1, plain recipe, steps per CPU-second",
      self._cell("6 members"),
      self._cell("1 member"),
      ("at least", 0.8),
    )

  def memory(self) -> Iterator[Row]:
    yield Row(
      "14 members, plain recipe, highest summed PSS, GB",
      self._highest("14 members", "memory_gb"),
      target=("at most", 12),
    )

  def scaling(self) -> Iterator[Row]:
    time = ("at most", 11)
    for unit, figure, target in (
      ("CPU-seconds", "cpu_seconds", time),
      ("summed PSS, GB", "memory_gb", _FLAT),
    ):
      cells = [self._cell("steps", f"{figure}_x{n}") for n in (10, 1)]
      yield Row(f"ten times the steps, {unit}", cells[0], cells[1], target)
    for name, unit, figure, limit in (
      ("games", "CPU-seconds a call", "cpu_seconds_per_call", time),
      ("games", "PSS, GB", "memory_gb", None),
      ("episodes", "CPU-seconds", "cpu_seconds", time),
      ("episodes", "peak RSS, GB", "memory_gb", _FLAT),
    ):
      cells = [self._cell(f"{name} x{n}", figure) for n in (10, 1)]
      yield Row(f"ten times the {name}, {unit}", cells[0], cells[1], limit)

  def start(self) -> Iterator[Row]:
    yield Row(
      "the default run, launch to first update, seconds",
      self._cell("launch", "start_up_seconds"),
      target=("under", 20),
    )
    jobs = [*self._results.samples, *self._results.problems]
    slowest = max(
      (self._cell(job, "seconds") for job in jobs if job.startswith("help ")),
      key=lambda cell: cell.value.median if cell.value else float("inf"),
      default=Cell(None),
    )
    yield Row(
      "`--help` of the slowest command, seconds", slowest, target=("under", 1)
    )
