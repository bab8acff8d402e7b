"""Acme loggers that write a member's metrics and TensorBoard events."""

import collections
import pathlib
import re
import time

from acme.utils import loggers
from tensorboard.compat.proto import event_pb2
from tensorboard.compat.proto import summary_pb2
from tensorboard.summary.writer import event_file_writer

from opre.agents import diagnostics
from opre.runs import folder
from opre.runs import records

_COUNT = re.compile(r"(option_\d+_)?episodes")


class JsonLines(loggers.Logger):
  """Appends each record to a file."""

  def __init__(self, path: pathlib.Path):
    self._path = path

  def write(self, data: loggers.LoggingData) -> None:
    records.append(self._path, data)

  def close(self) -> None:
    pass


class TensorBoard(loggers.Logger):
  """Writes each number of a record as a scalar at the record's `steps`."""

  def __init__(self, directory: pathlib.Path, prefix: str, after_steps: int):
    """TensorBoard discards what the folder holds past `after_steps`."""
    self._prefix = prefix
    self._writer = event_file_writer.EventFileWriter(str(directory))
    start = event_pb2.SessionLog(status=event_pb2.SessionLog.START)
    self._add(after_steps + 1, session_log=start)

  def write(self, data: loggers.LoggingData) -> None:
    values = [
      summary_pb2.Summary.Value(tag=self._prefix + name, simple_value=value)
      for name, value in data.items()
      if name != "steps" and isinstance(value, int | float)
    ]
    self._add(data["steps"], summary=summary_pb2.Summary(value=values))

  def close(self) -> None:
    self._writer.close()

  def _add(self, steps: int, **content: object) -> None:
    event = event_pb2.Event(wall_time=time.time(), step=steps, **content)
    self._writer.add_event(event)
    self._writer.flush()


class Averaging(loggers.Logger):
  """Passes on one record every few seconds, made from a learner's many.

  Counts are the latest, `episodes` is a sum, figures about episodes are means
  over them, and the rest are means over updates. `seconds` is the time spent
  training, and `steps` rises strictly.
  """

  def __init__(
    self, to: loggers.Logger, period: float, last: records.Record | None = None
  ):
    """Goes on from the record `last`, every `period` seconds."""
    self._to, self._period = to, period
    self._last = last or {"steps": 0, "seconds": 0.0}
    self._since = time.monotonic()
    self._counts = {"steps": self._last["steps"]}
    self._sums: dict[str, float] = collections.defaultdict(float)
    self._weights: dict[str, float] = collections.defaultdict(float)

  def write(self, data: loggers.LoggingData) -> None:
    for name, value in data.items():
      if name in ("steps", "updates", "stage", "found"):
        self._counts[name] = value
        continue
      count = diagnostics.count_behind(name)
      weight = data[count] if count else 1
      self._sums[name] += weight * value
      self._weights[name] += weight
    if data["updates"] == 1 or time.monotonic() - self._since >= self._period:
      self.flush()

  def flush(self) -> None:
    steps = self._counts["steps"] - self._last["steps"]
    if steps <= 0:
      return
    seconds = time.monotonic() - self._since
    self._since += seconds
    self._last = {
      **self._counts,
      "seconds": self._last["seconds"] + seconds,
      "steps_per_second": steps / seconds,
      **{name: s / self._weights[name] for name, s in self._sums.items()},
      **{n: int(s) for n, s in self._sums.items() if _COUNT.fullmatch(n)},
    }
    self._sums.clear()
    self._weights.clear()
    self._to.write(self._last)

  def close(self) -> None:
    self.flush()
    self._to.close()


def for_member(member: folder.Member, period: float) -> Averaging:
  """Returns a learner's logger, which goes on from the member's last record."""
  last = records.last(member.metrics)
  events = TensorBoard(member.events, "train/", last["steps"] if last else 0)
  both = loggers.Dispatcher([JsonLines(member.metrics), events])
  return Averaging(both, period, last)
