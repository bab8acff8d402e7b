"""Forces each of a player's options in turn, and follows p(z) in an episode.

These are figures 12 and 5 of the paper.
"""

if __name__ == "__main__" and not __package__:
  import _checkout  # noqa: F401

import pathlib

import opre
from opre.core import errors
from opre.launchers import command
from opre.launchers import game_flags

FLAGS: command.Table = {
  "player": (
    str,
    "A shipped player, a snapshot, a run folder (each member in turn) or"
    " package.module:name. One without options is measured as it plays.",
  ),
  "opponents": (
    "pure",
    "pure, holdout, validation, self or a list of players. Those trained to"
    " collect one resource are grouped by it. For a game that has no shipped"
    " sets the default is random.",
  ),
  **game_flags.GAME,
  "episodes": (
    200,
    "For each option against each group; rounded up so that every opponent and"
    " seat gets as many.",
  ),
  "traces": (
    3,
    "For so many groups, one episode is drawn as a figure and a GIF.",
  ),
  "seed": (0, "Fixes the episodes."),
  "output": (
    str,
    "The folder for the results. Default: <run>/analysis for a run folder, and"
    " otherwise runs/analysis-<game>-<player>.",
  ),
}


def main(given: command.Given) -> None:
  if not given.get("player"):
    raise errors.UserError("Name a player, for example --player=RUN_FOLDER.")
  arguments = game_flags.arguments(given)
  arguments["output"] = given.get("output") or _default(
    given["player"], given.get("game", "rws")
  )
  print(*opre.analyse(**arguments, verbose=True), sep="\n")


def _default(player: str, game: str) -> pathlib.Path:
  from opre.reports import exports
  from opre.runs import folder

  path = pathlib.Path(player).expanduser()
  if path.is_dir() and folder.Folder(path).exists():
    return path / "analysis"
  return pathlib.Path("runs", exports.slug(f"analysis-{game}-{player}"))


if __name__ == "__main__":
  command.run("analyse", __doc__, FLAGS, main)
