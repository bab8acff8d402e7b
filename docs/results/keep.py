"""Copies the finished jobs of `opre reproduce` into `laptop/`, made small.

What is kept is enough for `reproduce` to skip those jobs and to play their
tournament, and for `report` to draw their curves.

    python docs/results/keep.py runs/reproduce-laptop

Given a target too, it copies one run folder there in the same way.

    python docs/results/keep.py runs/long docs/results/long
"""

import json
import pathlib
import shutil
import sys

from opre.runs import folder as folder_lib
from opre.runs import records

_KEPT = pathlib.Path(__file__).parent / "laptop"
_METRICS_LINES = 40


def _write(path: pathlib.Path, lines: list[records.Record]) -> None:
  """Writes records to five decimals, without the score of each opponent."""
  short = json.loads(
    json.dumps(lines), parse_float=lambda x: round(float(x), 5)
  )
  for line in short:
    line.pop("by_opponent", None)
  path.write_text("".join(json.dumps(line) + "\n" for line in short))


def keep(source: pathlib.Path, target: pathlib.Path) -> None:
  target.mkdir(parents=True, exist_ok=True)
  run = folder_lib.Folder(source)
  for path in source.glob("*.json" if run.exists() else "**/*.*"):
    if path.suffix in (".json", ".csv") and not path.match("episode_*"):
      copy = target / path.relative_to(source)
      copy.parent.mkdir(exist_ok=True)
      if path.name == "options.json":  # Its traces fill thousands of lines.
        _write(copy, [json.loads(path.read_bytes())])
      else:
        shutil.copy(path, copy)
  for index, member in enumerate(run.members() if run.exists() else []):
    kept = folder_lib.Folder(target).member(index)
    last = member.snapshot_steps()[-1]
    kept.snapshot(last).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(member.snapshot(last), kept.snapshot(last))
    _write(kept.evaluation, records.read(member.evaluation))
    metrics = records.read(member.metrics)
    stride = max(1, len(metrics) // _METRICS_LINES)
    _write(kept.metrics, metrics[::-stride][::-1])


def keep_jobs(root: pathlib.Path) -> None:
  for receipt in root.rglob("job.json"):
    if not (_KEPT / receipt.relative_to(root)).exists():
      keep(receipt.parent, _KEPT / receipt.parent.relative_to(root))


if __name__ == "__main__":
  paths = [pathlib.Path(argument) for argument in sys.argv[1:]]
  if len(paths) == 1:
    keep_jobs(*paths)
  else:
    keep(*paths)
