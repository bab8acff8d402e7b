"""Forces each of a player's options in turn, and follows p(z) in an episode.

These are figures 12 and 5 of the paper.
"""

if __name__ == "__main__" and not __package__:
  import _checkout  # noqa: F401

import functools

from absl import flags

from opre.core import errors
from opre.launchers import command
from opre.launchers import game_flags


def define_flags(values: flags.FlagValues) -> None:
  string = functools.partial(flags.DEFINE_string, flag_values=values)
  integer = functools.partial(flags.DEFINE_integer, flag_values=values)
  string(
    "player",
    None,
    "A shipped player, a snapshot, a run folder (each member in turn) or"
    " package.module:name. One without options is measured as it plays.",
  )
  string(
    "opponents",
    "pure",
    "pure, holdout, validation, self or a list of players. Those trained to"
    " collect one resource are grouped by it. For a game that has no shipped"
    " sets the default is random.",
  )
  game_flags.define(values)
  integer(
    "episodes",
    200,
    "For each option against each group; rounded up so that every opponent and"
    " seat gets as many.",
    lower_bound=1,
    upper_bound=1_000_000,
  )
  integer(
    "traces",
    3,
    "For so many groups, one episode is drawn as a figure and a GIF.",
    lower_bound=0,
  )
  integer("seed", 0, "Fixes the episodes.")
  string(
    "output",
    None,
    "The folder for the results. Default: <run>/analysis for a run folder, and"
    " otherwise runs/analysis-<game>-<player>.",
  )


def main(values: flags.FlagValues) -> None:
  if not values.player:
    raise errors.UserError("Name a player, for example --player=RUN_FOLDER.")
  game = game_flags.load(values)
  from opre.experiments.evaluation import analyse_run

  effort = analyse_run.Effort(values.episodes, values.traces, values.seed)
  opponents = game_flags.opponents(values, game.spec)
  analyse_run.run(game, values.player, opponents, effort, values.output)


if __name__ == "__main__":
  command.run("analyse", __doc__, define_flags, main)
