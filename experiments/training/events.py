"""Hands a run's new metrics and scores to the user's callback."""

from collections.abc import Callable, Iterator
import pathlib
import typing
from typing import Literal, NamedTuple

from opre.runs import checkpoints
from opre.runs import folder as folder_lib
from opre.runs import records

Kind = Literal["metrics", "evaluation"]


class Event(NamedTuple):
  """A new line in one of a member's files.

  Attributes:
    member: Counting from 0.
    kind: `metrics` for training's diagnostics, `evaluation` for a score.
    steps: Those that the member had learned from.
    values: The whole line, such as `episode_return` or `mean_return`.
  """

  member: int
  kind: Kind
  steps: int
  values: records.Record


Callback = Callable[[Event], object]


class Reader:
  """Reads the folder, so it does not matter where the nodes run."""

  def __init__(self, folder: folder_lib.Folder):
    self._seen: dict[tuple[int, Kind, pathlib.Path], tuple[int, int]] = {}
    for index, member in enumerate(folder.members()):
      saved = int((checkpoints.load(member) or {}).get("steps", -1))
      for kind in typing.get_args(Kind):
        path = getattr(member, kind)
        steps = (records.last(path) or {}).get("steps", -1)
        # A resume cuts the lines back to the checkpoint.
        self._seen[index, kind, path] = _size(path), min(steps, saved)

  def news(self) -> Iterator[Event]:
    for (index, kind, path), (size, steps) in self._seen.items():
      if (now := _size(path)) != size:
        for line in records.read(path):
          if line["steps"] > steps:
            steps = line["steps"]
            yield Event(index, kind, steps, line)
        self._seen[index, kind, path] = now, steps


def _size(path: pathlib.Path) -> int:
  return path.stat().st_size if path.exists() else 0
