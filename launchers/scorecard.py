"""Scores a player against each family of the shipped suite.

A family's score is 0 for random play, and 1 for a response that was trained on
that family.
"""

if __name__ == "__main__" and not __package__:
  import _checkout  # noqa: F401


import opre
from opre.core import errors
from opre.launchers import command
from opre.launchers import evaluate

FLAGS: command.Table = {
  "player": evaluate.FLAGS["player"],
  "game": ("rws", "rws or arena."),
  "twins": (
    False,
    "Plays the suite's validation twins, to choose settings and snapshots by.",
  ),
  "episodes": (
    int,
    "For each family. Default: enough to fix its score within 0.05.",
  ),
  "seed": evaluate.FLAGS["seed"],
  "output": (str, "A folder for scorecard.json, .tex, .svg, .pdf and .csv."),
}


def main(given: command.Given) -> None:
  if not given.get("player"):
    raise errors.UserError("Name a player, for example --player=random.")
  print(opre.scorecard(**given, verbose=True))
  if given.get("output"):
    print(f"Wrote the scorecard's files to {given['output']}")


if __name__ == "__main__":
  command.run("scorecard", __doc__, FLAGS, main)
