"""Ships the best late snapshot of a self-play run in the `pretrained` set.

The last five snapshots play on the same seed, and one is kept, with the commit
and the command that made it. That is the one whose worst family of the `twins`
is highest. Its name is the agent's, unless one is given.

    python tools/ship.py RUN_FOLDER COMMIT "opre population ..." [NAME]
"""

import dataclasses
import pathlib
import sys

import opre
from opre.runs import folder as folder_lib
from opre.runs import snapshots

_TRAINED = pathlib.Path(__file__).parents[1] / "agents/trained"
_CANDIDATES = 5


def _merit(path: pathlib.Path, game: str) -> float:
  summary = opre.scorecard(path, game=game, twins=True).summary
  assert summary
  return summary.worst_score


def ship(
  run: folder_lib.Folder, commit: str, command: str, name: str = ""
) -> None:
  settings = run.config()
  name = name or settings.agent
  merits = {}
  for member in run.members():
    for path in map(member.snapshot, member.snapshot_steps()[-_CANDIDATES:]):
      merits[path] = _merit(path, settings.game)
      print(f"{path}: {merits[path]:+.2f}")
  best = snapshots.load(max(merits, key=merits.__getitem__))
  origin = best.header.origin | {
    "population": f"pretrained/{name}",
    "command": command,
    "commit": commit,
  }
  header = dataclasses.replace(best.header, origin=origin)
  target = _TRAINED / settings.game / "pretrained" / f"{name}.npz"
  snapshots.save(target, dataclasses.replace(best, header=header))


if __name__ == "__main__":
  ship(folder_lib.Folder(pathlib.Path(sys.argv[1])), *sys.argv[2:])
