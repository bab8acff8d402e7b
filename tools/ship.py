"""Ships the best late snapshot of a self-play run in the `pretrained` set.

The last five snapshots play `validation` on the same seed, and the one with the
highest return is kept, with the commit and the command that made it. Its name
is the agent's, unless one is given.

    python tools/ship.py RUN_FOLDER COMMIT "opre population ..." [NAME]
"""

import dataclasses
import pathlib
import sys

import threadpoolctl

from opre import environments
from opre.agents import players
from opre.experiments.evaluation import scoring
from opre.runs import folder as folder_lib
from opre.runs import snapshots

_TRAINED = pathlib.Path(__file__).parents[1] / "agents/trained"
_CANDIDATES, _SEATS = 5, 4800


def ship(
  run: folder_lib.Folder, commit: str, command: str, name: str = ""
) -> None:
  settings = run.config()
  name = name or settings.agent
  game = environments.make(settings.game)
  validation = players.load("validation", game.spec)
  returns, episodes = {}, _SEATS // game.spec.num_players
  for member in run.members():
    for path in map(member.snapshot, member.snapshot_steps()[-_CANDIDATES:]):
      player = players.load(str(path), game.spec)
      score = scoring.score(game, player, validation, episodes, seed=0)
      returns[path] = score["mean_return"]
      print(f"{path}: {returns[path]:+.1f}")
  best = snapshots.load(max(returns, key=returns.__getitem__))
  origin = best.header.origin | {
    "population": f"pretrained/{name}",
    "command": command,
    "commit": commit,
  }
  header = dataclasses.replace(best.header, origin=origin)
  target = _TRAINED / settings.game / "pretrained" / f"{name}.npz"
  snapshots.save(target, dataclasses.replace(best, header=header))


if __name__ == "__main__":
  threadpoolctl.threadpool_limits(1)
  ship(folder_lib.Folder(pathlib.Path(sys.argv[1])), *sys.argv[2:])
