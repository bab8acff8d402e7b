"""Trains a game's suite by `experiments/suite/recipes.py`, and measures it.

The same command resumes. A finished run of a recipe's settings that is copied
to `<logdir>/runs/<name>` is used as it is.
"""

import argparse
import pathlib
import shutil
import sys

import threadpoolctl

from opre import environments
from opre.core import errors
from opre.core import narration
from opre.experiments.suite import anchors
from opre.experiments.suite import families
from opre.experiments.suite import making
from opre.experiments.suite import recipes

_TRAINED = pathlib.Path(__file__).parents[1] / "agents/trained"
_EPISODES = {"rws": 7200, "arena": 1800}
_SETS = (*families.Side, "responses")


def build(workshop: making.Workshop, only: str | None, episodes: int) -> None:
  for recipe in workshop.needs(only or ",".join(_SETS)):
    workshop.make(recipe)
  game = environments.make(workshop.game)
  for side in () if only else families.Side:
    narration.say(f"Measuring the anchors of the {side}.")
    with threadpoolctl.threadpool_limits(1):
      found = anchors.measure(
        game, side, workshop.version, episodes, workshop.located
      )
    anchors.save(workshop.players, side, found)


def main() -> None:
  parser = argparse.ArgumentParser(description=__doc__)
  parser.add_argument("game", choices=recipes.RECIPES)
  parser.add_argument("--logdir", help="Default: runs/suite-<game>.")
  parser.add_argument(
    "--episodes",
    type=int,
    help=f"For each end of a scale. Default: {_EPISODES}",
  )
  scope = parser.add_mutually_exclusive_group()
  scope.add_argument(
    "--only", help="Makes these players or sets, and those that they need."
  )
  scope.add_argument(
    "--ship", action="store_true", help="Copies the suite into the package."
  )
  flags = parser.parse_args()
  episodes = _EPISODES[flags.game] if flags.episodes is None else flags.episodes
  if episodes < 2:
    parser.error("--episodes must be 2 or more.")
  workshop = making.Workshop(
    flags.game,
    recipes.VERSIONS[flags.game],
    recipes.RECIPES[flags.game],
    pathlib.Path(flags.logdir or f"runs/suite-{flags.game}"),
  )
  try:
    with narration.on():
      build(workshop, flags.only, episodes)
  except (errors.UserError, errors.RunError) as error:
    sys.exit(f"Error: {error}")
  for name in _SETS if flags.ship else ():
    target = _TRAINED / flags.game / name
    shutil.rmtree(target, ignore_errors=True)
    shutil.copytree(workshop.players / name, target)
  print(f"The players are in {workshop.players}.")


if __name__ == "__main__":
  main()
