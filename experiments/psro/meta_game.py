"""The game among a population's players, kept as an ordinary tournament."""

from collections.abc import Sequence
import pathlib

from opre.analysis import bootstrap
from opre.analysis import results
from opre.analysis import summaries
from opre.core import game as game_lib
from opre.core import policy
from opre.experiments.evaluation import tournament_run


def solve(
  game: game_lib.Game,
  players: Sequence[policy.Player],
  episodes: int,
  seed: int,
  workers: int,
  folder: pathlib.Path,
) -> results.Results:
  """Plays the pairs that `folder` lacks, and saves the equilibrium there."""
  tournament_run.check_output(folder)
  table = tournament_run.played(
    game, players, episodes, seed, workers, folder, quiet=True
  )
  draws = bootstrap.default_draws(len(players))
  solved = results.Results(table, summaries.summarise(table, draws, seed))
  tournament_run.save(solved, folder)
  return solved
