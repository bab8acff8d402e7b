"""What has been measured so far, and its form in `benchmark.json`."""

from collections.abc import Iterable, Mapping
import dataclasses
import statistics
from typing import Any, NamedTuple

from opre.io import columns

_FORMAT_VERSION = 1


class Summary(NamedTuple):
  median: float
  min: float
  max: float

  @classmethod
  def of(cls, values: list[float]) -> "Summary":
    return cls(statistics.median(values), min(values), max(values))


@dataclasses.dataclass
class Results:
  """One run of the benchmark.

  Attributes:
    machine: The hardware and the versions.
    settings: The `parts`, `repeats` and `seconds`.
    samples: The values of each figure of each job, in the order measured.
    problems: Why a job has no samples, or fewer than the others.
    devices: What a job ran on, if it was free to use a GPU.
  """

  machine: Mapping[str, Any]
  settings: Mapping[str, Any]
  samples: dict[str, dict[str, list[float]]] = dataclasses.field(
    default_factory=dict
  )
  problems: dict[str, str] = dataclasses.field(default_factory=dict)
  devices: dict[str, str] = dataclasses.field(default_factory=dict)

  def add(self, job: str, samples: Iterable[Mapping[str, Any]]) -> None:
    for sample in samples:
      for name, value in sample.items():
        if name == "device":
          self.devices[job] = value
        else:
          self.samples.setdefault(job, {}).setdefault(name, []).append(value)

  def get(self, job: str, figure: str) -> Summary | None:
    values = self.samples.get(job, {}).get(figure)
    return Summary.of(values) if values else None

  def to_pandas(self) -> Any:
    """Returns each figure of each job."""
    rows = [
      [job, name, *Summary.of(values)]
      for job, figures in self.samples.items()
      for name, values in figures.items()
    ]
    return columns.Table(["job", "figure", *Summary._fields], rows).to_pandas()

  def to_json(self) -> dict[str, Any]:
    return {
      "format_version": _FORMAT_VERSION,
      "machine": self.machine,
      "settings": self.settings,
      "problems": self.problems,
      "devices": self.devices,
      "jobs": {
        job: {
          name: Summary.of(values)._asdict() | {"samples": values}
          for name, values in figures.items()
        }
        for job, figures in self.samples.items()
      },
    }
