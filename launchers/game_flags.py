"""`--game` and `--set game.NAME=VALUE`, for commands that do not train."""

from opre import environments
from opre.core import errors
from opre.launchers import command
from opre.launchers import run_flags

GAME: command.Table = {
  "game": run_flags.RUN["game"],
  "set": ((), "A rule, as game.NAME=VALUE. May repeat."),
}


def arguments(given: command.Given) -> command.Given:
  """Returns the flags that were typed, with the game made by its rules."""
  typed, rules = dict(given), {}
  for name, value in typed.pop("settings", {}).items():
    if not name.startswith("game."):
      raise errors.UserError(
        f"Unknown setting {name!r}: this command takes only game.NAME=VALUE."
      )
    rules[name.removeprefix("game.")] = value
  return typed | {"game": environments.make(given.get("game", "rws"), **rules)}
