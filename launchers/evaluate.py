"""Scores a player against opponents, from every seat equally often."""

if __name__ == "__main__" and not __package__:
  import _checkout  # noqa: F401


import opre
from opre.core import errors
from opre.launchers import command
from opre.launchers import game_flags

FLAGS: command.Table = {
  "player": (
    str,
    "random, a shipped player, a snapshot, a run folder (its members together)"
    " or package.module:name. Arguments follow as ,key=value.",
  ),
  "opponents": (
    "holdout",
    "pure, holdout, validation, self or a list of players. For a game that"
    " has no shipped sets the default is random.",
  ),
  **game_flags.GAME,
  "episodes": (
    10_000,
    "Rounded up so that every opponent and seat gets as many.",
  ),
  "seed": (0, "Fixes the episodes."),
  "exact": (
    False,
    "Adds the NashConv, by OpenSpiel's best response, in its small games.",
  ),
  "output": (str, "A JSON file."),
}


def main(given: command.Given) -> None:
  if not given.get("player"):
    raise errors.UserError("Name a player, for example --player=random.")
  print(opre.evaluate(**game_flags.arguments(given)))
  if given.get("output"):
    print(f"Wrote {given['output']}")


if __name__ == "__main__":
  command.run("evaluate", __doc__, FLAGS, main)
