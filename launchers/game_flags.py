"""`--game` and `--set game.NAME=VALUE`, for commands that do not train."""

from typing import Any

from absl import flags

from opre import environments
from opre.core import errors
from opre.launchers import run_flags

GAME: run_flags.Table = {
  "game": run_flags.RUN["game"],
  "set": ((), "A rule, as game.NAME=VALUE. May repeat."),
}


def arguments(values: flags.FlagValues) -> dict[str, Any]:
  """Returns the flags that were typed, with the game made by its rules."""
  typed, rules = run_flags.arguments(values), {}
  for name, value in typed.pop("settings", {}).items():
    if not name.startswith("game."):
      raise errors.UserError(
        f"Unknown setting {name!r}: this command takes only game.NAME=VALUE."
      )
    rules[name.removeprefix("game.")] = value
  return typed | {"game": environments.make(values.game, **rules)}
