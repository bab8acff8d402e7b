"""Scores a player against opponents, from every seat equally often."""

if __name__ == "__main__" and not __package__:
  import _checkout  # noqa: F401

import functools

from absl import flags

import opre
from opre.core import errors
from opre.launchers import command
from opre.launchers import game_flags


def define_flags(values: flags.FlagValues) -> None:
  string = functools.partial(flags.DEFINE_string, flag_values=values)
  integer = functools.partial(flags.DEFINE_integer, flag_values=values)
  string(
    "player",
    None,
    "random, a shipped player, a snapshot, a run folder (its members together)"
    " or package.module:name. Arguments follow as ,key=value.",
  )
  string(
    "opponents",
    "holdout",
    "pure, holdout, validation, self or a list of players. For a game that"
    " has no shipped sets the default is random.",
  )
  game_flags.define(values)
  integer(
    "episodes",
    10_000,
    "Rounded up so that every opponent and seat gets as many.",
    lower_bound=1,
    upper_bound=10_000_000,
  )
  integer("seed", 0, "Fixes the episodes.")
  string("output", None, "A JSON file.")


def main(values: flags.FlagValues) -> None:
  if not values.player:
    raise errors.UserError("Name a player, for example --player=random.")
  print(opre.evaluate(**game_flags.arguments(values)))
  if values.output:
    print(f"Wrote {values.output}")


if __name__ == "__main__":
  command.run("evaluate", __doc__, define_flags, main)
