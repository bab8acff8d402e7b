"""`--game` and `--set game.NAME=VALUE`, for commands that do not train."""

from typing import Any

from absl import flags

from opre import environments
from opre.core import errors
from opre.core import game
from opre.core import values as values_lib


def define(values: flags.FlagValues) -> None:
  flags.DEFINE_string(
    "game",
    "rws",
    f"{', '.join(environments.NAMES)}, or package.module:name.",
    flag_values=values,
  )
  flags.DEFINE_multi_string(
    "set", [], "A rule, as game.NAME=VALUE. May repeat.", flag_values=values
  )


def load(values: flags.FlagValues) -> game.Game:
  rules = {}
  for name, value in values_lib.assignments(values.set).items():
    if not name.startswith("game."):
      raise errors.UserError(
        f"Unknown setting {name!r}: this command takes only game.NAME=VALUE."
      )
    rules[name.removeprefix("game.")] = value
  return environments.make(values.game, **rules)


def arguments(values: flags.FlagValues) -> dict[str, Any]:
  """Returns the flags that have a value as a call's arguments."""
  given = values.flag_values_dict() | {"game": load(values), "set": None}
  if "opponents" in given and not values["opponents"].present:
    given["opponents"] = None  # The call knows which sets this game has.
  return {name: value for name, value in given.items() if value is not None}
