"""The two kinds of tournament, from their inputs to their files."""

from collections.abc import Iterator, Sequence
import contextlib
import dataclasses
import json
import os
import pathlib
import re
import time
from typing import NamedTuple

from opre.agents import players as players_lib
from opre.analysis import bootstrap
from opre.analysis import results
from opre.analysis import summaries
from opre.analysis import tables
from opre.core import cpu_count
from opre.core import errors
from opre.core import game as game_lib
from opre.core import policy
from opre.experiments import jobs as jobs_lib
from opre.experiments.evaluation import match_log
from opre.experiments.evaluation import match_pool
from opre.experiments.evaluation import round_robin
from opre.experiments.evaluation import standings
from opre.io import payoff_csv
from opre.io import progress_bar
from opre.runs import destinations
from opre.runs import files


class Analysis(NamedTuple):
  """The bootstrap's draws (None to suit the table's size), and the seed."""

  draws: int | None
  seed: int


def from_table(
  path: str,
  kind: tables.Kind,
  standard_errors: str | None,
  analysis: Analysis,
  output: str | None,
  out_of: float | None = None,
) -> None:
  """Analyses a CSV file, and saves the results if there is an `output`."""
  table = tables.read(path, kind, standard_errors, out_of=out_of)
  if table.standard_errors is None:
    note = (
      "The table's noise is unknown: for intervals, give --standard_errors."
    )
    table = dataclasses.replace(table, notes=(*table.notes, note))
  if not output:
    _conclude(table, analysis, None)
    return
  with _claim(output) as folder:
    if (folder / match_log.NAME).exists():
      raise errors.UserError(
        f"{folder} holds a played tournament. Choose another --output."
      )
    ours = {(folder / name).resolve() for name in results.FILES}
    for given in filter(None, (path, standard_errors)):
      if pathlib.Path(given).expanduser().resolve() in ours:
        raise errors.UserError(
          f"The results would replace {given}. Choose another --output."
        )
    _conclude(table, analysis, folder)


def from_players(
  game: game_lib.Game,
  names: str,
  episodes: int,
  workers: int | None,
  analysis: Analysis,
  output: str | None,
) -> None:
  """Plays whatever `output` lacks of `episodes` a pair, and analyses it all."""
  spec = game.spec
  if spec.num_players < 2:
    raise errors.UserError(f"{spec.name} has one player. Use `opre evaluate`.")
  players = players_lib.load(names, spec)
  if not 2 <= len(players) <= payoff_csv.MAX_PLAYERS:
    raise errors.UserError(
      f"A tournament takes 2 to {payoff_csv.MAX_PLAYERS:,} players, and --players"
      f" names {len(players):,}."
    )
  default = re.sub(r"[^\w.-]", "-", f"tournament-{spec.name}-{analysis.seed}")
  with _claim(output or f"runs/{default}") as folder:
    workers = workers or cpu_count.available()
    table = played(game, players, episodes, analysis.seed, workers, folder)
    _conclude(table, analysis, folder)


def played(
  game: game_lib.Game,
  players: Sequence[policy.Player],
  episodes: int,
  seed: int,
  workers: int,
  folder: pathlib.Path,
  quiet: bool = False,
) -> tables.Table:
  """Plays the episodes that `folder` lacks, and returns the whole table."""
  spec = game.spec
  source = {
    "game": spec.name,
    "rules_version": spec.rules_version,
    "seed": seed,
  }
  rules = json.loads(json.dumps(dict(spec.rules)))  # As they will read back.
  conditions = source | {f"game.{key}": rules[key] for key in rules}
  log = match_log.Log(folder, conditions, spec, players)
  jobs = round_robin.plan(players, episodes, log)
  again = [players[i].name for job in jobs for i in job.members()]
  for reason in dict.fromkeys(log.stale[n] for n in again if n in log.stale):
    print(f"Playing again, since {reason}.")
  pairs = len(players) * (len(players) - 1) // 2
  left = len({pair for job in jobs for pair in job.pairs})
  if not quiet:
    print(
      f"{'Resuming: ' if log.is_resumed else ''}{len(players)} players,"
      f" {episodes:,} episodes a pair, {left:,} of {pairs:,} pairs to play.",
      flush=True,
    )
  total, began = sum(job.size() for job in jobs), time.monotonic()
  batches = match_pool.play(game, players, jobs, seed, workers)
  with progress_bar.show("Games", total) as done, contextlib.closing(batches):
    for batch in batches:
      log.add(batch)
      done(len(batch.pairs) * batch.episodes)
  if jobs and not quiet:
    seconds = time.monotonic() - began
    print(
      f"Played {total:,} games in {seconds:.1f} s, {total / seconds:,.0f} a"
      " second.",
      flush=True,
    )
  table = round_robin.table(game, players, log)
  return dataclasses.replace(
    table, source={**source, "rules": rules, **table.source}
  )


def check_output(folder: pathlib.Path) -> None:
  """Refuses a folder where results would replace anything but their like."""
  kind = destinations.json_kind("tournament", "format_version", "weights")
  beside = (results.PAYOFFS, results.RANKING)
  destinations.check(folder / results.SUMMARY, kind, beside)
  destinations.check(
    folder / results.STANDARD_ERRORS,
    destinations.Kind("tournament", lambda _: results.has_errors(folder)),
  )


def save(found: results.Results, folder: pathlib.Path) -> None:
  contents = results.to_files(found)
  for name in set(results.FILES) - set(contents):
    (folder / name).unlink(missing_ok=True)  # Left by an earlier table.
  for name, content in contents.items():
    files.write(folder / name, content)


def _conclude(
  table: tables.Table, analysis: Analysis, folder: pathlib.Path | None
) -> None:
  draws = analysis.draws
  if draws is None:
    draws = bootstrap.default_draws(len(table.names))
  with progress_bar.show("Bootstrap", draws) as done:
    summary = summaries.summarise(table, draws, analysis.seed, lambda: done(1))
  text = standings.describe(summary)
  if folder:
    save(results.Results(table, summary), folder)
    text += f"\nThe results are in {folder}."
  print(text)


@contextlib.contextmanager
def _claim(output: str) -> Iterator[pathlib.Path]:
  """Holds a folder in which no file of the user's own would be replaced."""
  folder = pathlib.Path(os.path.expanduser(output))
  check_output(folder)
  with jobs_lib.locked(folder / ".tournament.lock") as is_ours:
    if not is_ours:
      raise errors.UserError(
        f"Another tournament is using {folder}. Stop it, or choose another"
        " --output."
      )
    yield folder
