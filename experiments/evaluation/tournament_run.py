"""`opre.tournament`: all pairs played, or a table read, and then analysed."""

from collections.abc import Iterator, Sequence
import contextlib
import dataclasses
import json
import operator
import os
import pathlib
import tempfile
import time
import typing
from typing import Any

from opre.agents import players as players_lib
from opre.analysis import bootstrap as bootstrap_lib
from opre.analysis import results
from opre.analysis import summaries
from opre.analysis import tables
from opre.core import cpu_count
from opre.core import errors
from opre.core import fingerprints
from opre.core import game as game_lib
from opre.core import layers
from opre.core import narration
from opre.core import policy
from opre.core import values
from opre.core import world
from opre.experiments.evaluation import arguments
from opre.experiments.evaluation import match_log
from opre.experiments.evaluation import match_pool
from opre.experiments.evaluation import round_robin
from opre.experiments.evaluation import standings
from opre.io import payoff_csv
from opre.io import progress_bar
from opre.runs import destinations
from opre.runs import files
from opre.runs import locks


def tournament(
  players: players_lib.Players | None = None,
  *,
  game: arguments.Game = "rws",
  episodes: int = 200,
  workers: int | None = None,
  payoffs: layers.Path | None = None,
  kind: tables.Kind = "auto",
  out_of: float | None = None,
  standard_errors: layers.Path | None = None,
  bootstrap: int | None = None,
  seed: int = 0,
  output: layers.Path | None = None,
  verbose: bool = False,
) -> standings.Tournament:
  """Plays all pairs, or reads a table, and gives payoffs, Nash and diversity.

  Args:
    players: Two to 1,000: names, paths, runs (all their members), and policies
      or their classes.
    game: What `players` play, as for `opre.evaluate`.
    episodes: For each pair; rounded up to an even number, at least 4.
    workers: Processes that play; by default one a core. If a policy or a game
      exists only as an object, this process plays alone.
    payoffs: A CSV table, square or one pair a line, in place of `players`.
    kind: What the numbers in `payoffs` are.
    out_of: What the wins in `payoffs` are out of, draws included.
    standard_errors: A CSV table of those of `payoffs`.
    bootstrap: Draws for the intervals. By default 200, or fewer for over 200
      players.
    seed: Fixes the episodes and the bootstrap.
    output: A folder for the results, from which a tournament resumes. Pairs
      with an object in them are played again, since it has no fingerprint.
    verbose: Whether to show progress.
  """
  if (players is None) == (payoffs is None):
    raise errors.UserError(
      "Give either --players=A,B,... to play, or --payoffs=FILE.csv to analyse"
      " a table."
    )
  episodes, seed = values.whole("episodes", episodes, 1), operator.index(seed)
  workers = cpu_count.available() if workers is None else workers
  workers = values.whole("workers", workers, 1)
  if bootstrap is not None:
    bootstrap = values.whole("bootstrap", bootstrap, 0, 100_000)
  fingerprints.renew()
  with narration.on(verbose):
    if payoffs is not None:
      table = _read(payoffs, kind, standard_errors, out_of)
      with _claim(output) as folder:
        _spare(folder, payoffs, standard_errors)
        return _solved(table, bootstrap, seed, folder)
    game = arguments.game(game)
    entrants = _entrants(players, game)
    episodes = max(4, episodes + episodes % 2)
    workers = workers if _has_name(game) else 1
    with _claim(output) as folder:
      return solve(game, entrants, episodes, seed, workers, folder, bootstrap)


def _read(
  path: layers.Path,
  kind: tables.Kind,
  standard_errors: layers.Path | None,
  out_of: float | None,
) -> tables.Table:
  if kind not in (kinds := typing.get_args(tables.Kind)):
    raise errors.unknown("kind", kind, kinds)
  table = tables.read(path, kind, standard_errors, out_of=out_of)
  if table.standard_errors is not None:
    return table
  note = "The table's noise is unknown: for intervals, give --standard_errors."
  return dataclasses.replace(table, notes=(*table.notes, note))


def _spare(folder: pathlib.Path, *inputs: layers.Path | None) -> None:
  """Refuses to put a table's results over its files, or over played games."""
  if (folder / match_log.NAME).exists():
    raise errors.UserError(
      f"{folder} holds a played tournament. Choose another --output."
    )
  ours = {(folder / name).resolve() for name in results.FILES}
  for given in filter(None, inputs):
    if pathlib.Path(given).expanduser().resolve() in ours:
      raise errors.UserError(
        f"The results would replace {given}. Choose another --output."
      )


def _entrants(given: Any, game: game_lib.Game) -> list[policy.Player]:
  spec, most = game.spec, payoff_csv.MAX_PLAYERS
  if spec.num_players < 2:
    raise errors.UserError(f"{spec.name} has one player. Use `opre evaluate`.")
  players = players_lib.load(given, spec)
  if not 2 <= len(players) <= most:
    raise errors.UserError(
      f"A tournament takes 2 to {most:,} players, and --players names"
      f" {len(players):,}."
    )
  # In a game that has no fingerprint they count as objects, and play again.
  return players if _has_name(game) else players_lib.load(players, spec)


def _has_name(game: game_lib.Game) -> bool:
  """Returns whether another process could make `game`, and fingerprint it."""
  is_ours = type(world.exposed(game)).__module__.startswith("opre.")
  return is_ours and not game.spec.name.startswith("__main__:")


def solve(
  game: game_lib.Game,
  players: Sequence[policy.Player],
  episodes: int,
  seed: int,
  workers: int,
  folder: pathlib.Path,
  draws: int | None = None,
  quiet: bool = False,
) -> standings.Tournament:
  """Plays the episodes that `folder` lacks, and saves the results there."""
  _check_output(folder)
  spec = game.spec
  source: dict[str, Any] = {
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
    narration.say(f"Playing again, since {reason}.")
  pairs = len(players) * (len(players) - 1) // 2
  left = len({pair for job in jobs for pair in job.pairs})
  if not quiet:
    narration.say(
      f"{'Resuming: ' if log.is_resumed else ''}{len(players)} players,"
      f" {episodes:,} episodes a pair, {left:,} of {pairs:,} pairs to play."
    )
  total, began = sum(job.size() for job in jobs), time.monotonic()
  batches = match_pool.play(game, players, jobs, seed, workers)
  with progress_bar.show("Games", total) as done, contextlib.closing(batches):
    for batch in batches:
      log.add(batch)
      done(len(batch.pairs) * batch.episodes)
  if jobs and not quiet:
    seconds = time.monotonic() - began
    narration.say(
      f"Played {total:,} games in {seconds:.1f} s, {total / seconds:,.0f} a"
      " second."
    )
  table = round_robin.table(game, players, log)
  source |= {"rules": rules, **table.source}
  return _solved(dataclasses.replace(table, source=source), draws, seed, folder)


def _check_output(folder: pathlib.Path) -> None:
  """Refuses a folder where results would replace anything but their like."""
  kind = destinations.json_kind("tournament", "format_version", "weights")
  beside = (results.PAYOFFS, results.RANKING)
  destinations.check(folder / results.SUMMARY, kind, beside)
  destinations.check(
    folder / results.STANDARD_ERRORS,
    destinations.Kind("tournament", lambda _: results.has_errors(folder)),
  )


def _solved(
  table: tables.Table, draws: int | None, seed: int, folder: pathlib.Path
) -> standings.Tournament:
  """Analyses `table`, and saves the results."""
  if draws is None:
    draws = bootstrap_lib.default_draws(len(table.names))
  with progress_bar.show("Bootstrap", draws) as done:
    summary = summaries.summarise(table, draws, seed, lambda: done(1))
  solved = standings.Tournament(table, summary)
  contents = results.to_files(solved)
  for name in set(results.FILES) - set(contents):
    (folder / name).unlink(missing_ok=True)  # Left by an earlier table.
  for name, content in contents.items():
    files.write(folder / name, content)
  return solved


@contextlib.contextmanager
def _claim(output: layers.Path | None) -> Iterator[pathlib.Path]:
  """Holds a folder in which no file of the user's own would be replaced."""
  with tempfile.TemporaryDirectory() as scratch:
    folder = pathlib.Path(os.path.expanduser(output or scratch))
    _check_output(folder)
    with locks.claim(folder / ".tournament.lock", "tournament", "--output"):
      yield folder
