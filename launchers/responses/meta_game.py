"""The game among a population's players, kept as an ordinary tournament."""

from collections.abc import Sequence
import contextlib
import dataclasses
import json
import pathlib

from opre.analysis import bootstrap
from opre.analysis import results
from opre.analysis import summaries
from opre.core import game as game_lib
from opre.core import policy
from opre.launchers import match_log
from opre.launchers import match_pool
from opre.launchers import progress_bar
from opre.launchers import round_robin
from opre.runs import files


def solve(
  game: game_lib.Game,
  players: Sequence[policy.Player],
  episodes: int,
  seed: int,
  workers: int,
  folder: pathlib.Path,
) -> results.Results:
  """Plays the pairs that `folder` lacks, and saves the equilibrium there."""
  spec = game.spec
  rules = json.loads(json.dumps(dict(spec.rules)))
  source = {
    "game": spec.name,
    "rules_version": spec.rules_version,
    "seed": seed,
  }
  folder.mkdir(exist_ok=True)
  log = match_log.Log(folder, source | {f"game.{k}": rules[k] for k in rules})
  jobs = round_robin.plan(players, episodes, log)
  with (
    progress_bar.show("Meta-game", sum(job.size() for job in jobs)) as done,
    contextlib.closing(
      match_pool.play(game, players, jobs, seed, workers)
    ) as p,
  ):
    for batch in p:
      log.add(batch)
      done(len(batch.pairs) * batch.episodes)
  table = round_robin.table(game, players, log)
  table = dataclasses.replace(
    table, source={**source, "rules": rules, **table.source}
  )
  draws = bootstrap.default_draws(len(players))
  solved = results.Results(table, summaries.summarise(table, draws, seed))
  for name, content in results.to_files(solved).items():
    files.write(folder / name, content)
  return solved
