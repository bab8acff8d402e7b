"""Plans the episodes that a tournament lacks, and totals those that it has."""

import collections
from collections.abc import Iterator, Sequence
import itertools
import math
from typing import NamedTuple

import numpy as np

from opre.agents import shipped
from opre.analysis import tables
from opre.core import game as game_lib
from opre.core import labels
from opre.core import policy
from opre.core import seeding
from opre.core import settings
from opre.experiments.evaluation import match_log
from opre.play import episodes as episodes_lib
from opre.runs import reuse

# A job takes seconds: enough games to batch well, and little to lose to a kill.
_GAMES_IN_A_JOB = 1024
_MAX_EPISODES_IN_A_JOB = 4096

# Shipped opponents are set apart from the architecture whose network they have.
_OPPONENT_SETS = ("holdout", "validation", "suite", "twins")


class Job(NamedTuple):
  """Episodes from `start` onwards, for pairs of indices into the players."""

  pairs: tuple[tuple[int, int], ...]
  start: int
  episodes: int

  def members(self) -> list[int]:
    return sorted(set(itertools.chain(*self.pairs)))

  def size(self) -> int:
    return len(self.pairs) * self.episodes


def plan(
  players: Sequence[policy.Player], episodes: int, log: match_log.Log
) -> list[Job]:
  """Returns the jobs that bring every pair up to `episodes`, which is even.

  A job is a square tile of the table, so that few policies share many games.
  Tiles do not depend on the cores or on what is finished, and so a resumed
  tournament plays exactly the episodes that an unbroken one would.
  """
  side = max(1, math.isqrt(_GAMES_IN_A_JOB // episodes))
  who = [player.name for player in players]
  tiles = collections.defaultdict(list)
  for i, j in itertools.combinations(range(len(players)), 2):
    for run in _missing(log.parts(who[i], who[j]), episodes):
      tiles[i // side, j // side, run].append((i, j))
  jobs = [Job(tuple(pairs), *run) for (_, _, run), pairs in tiles.items()]
  return sorted(jobs, key=Job.size, reverse=True)


def _missing(
  parts: Sequence[match_log.Part], episodes: int
) -> Iterator[tuple[int, int]]:
  """Yields the start and length of each run of episodes not yet played."""
  played = [(part.start, part.episodes) for part in parts]
  done = 0
  for start, count in [*played, (episodes, 0)]:
    end = min(start, episodes)
    for first in range(done, end, _MAX_EPISODES_IN_A_JOB):
      yield first, min(_MAX_EPISODES_IN_A_JOB, end - first)
    done = start + count


def play(
  game: game_lib.Game, members: Sequence[policy.Player], job: Job, seed: int
) -> match_log.Batch:
  """Plays a job, given the players that `job.members()` lists.

  The two players of a pair take alternate seats, and swap them every episode.
  An episode's payoff is half the difference between their mean returns per
  seat, which in a zero-sum game for two is the first one's return.
  """
  pairs = np.searchsorted(job.members(), job.pairs)  # [pairs, 2]
  seats = np.arange(game.spec.num_players)
  sides = (np.arange(job.episodes)[:, None] + seats) % 2  # [episodes, P]
  lineups = pairs[:, sides].swapaxes(0, 1)  # [episodes, pairs, P]
  names = [members[i].name for i in pairs.ravel()]
  played = episodes_lib.play(
    game,
    members,
    lineups.reshape(-1, len(seats)),
    seeding.derive(seed, "tournament", job.start, *names),
  )
  returns = played.returns.reshape(lineups.shape)
  first, second = (
    returns.mean(axis=2, where=sides[:, None] == side) for side in (0, 1)
  )
  # A round is one episode from each side, in which a seat's advantage cancels.
  rounds = ((first - second) / 2).reshape(-1, 2, len(pairs)).mean(axis=1)
  means, squares = rounds.mean(axis=0), rounds.var(axis=0) * len(rounds)
  return match_log.Batch(
    players=[match_log.identity(player) for player in members],
    start=job.start,
    episodes=job.episodes,
    pairs=list(zip(*pairs.T.tolist(), means, squares, strict=True)),
    length=int(played.lengths.sum()),
  )


def table(
  game: game_lib.Game, players: Sequence[policy.Player], log: match_log.Log
) -> tables.Table:
  """Returns the payoffs over all the episodes that `log` has of each pair."""
  who = [player.name for player in players]
  payoffs, spread = np.zeros((2, len(players), len(players)))
  totals, unchecked = [], 0
  for i, j in itertools.combinations(range(len(players)), 2):
    parts = log.parts(who[i], who[j])
    n = sum(part.rounds for part in parts)
    mean = sum(part.mean * part.rounds for part in parts) / n
    squares = sum(p.squares + p.rounds * (p.mean - mean) ** 2 for p in parts)
    payoffs[i, j], spread[i, j] = mean, math.sqrt(squares / (n - 1) / n)
    totals.append(2 * n)
    unchecked += any(part.unchecked for part in parts)
  architectures, populations = {}, {}
  packaged = shipped.paths(game.spec.name)
  for player in players:
    name, info = player.name, player.info
    group = name.partition("/")[0] if name in packaged else None
    is_opponent = group in _OPPONENT_SETS
    architectures[name] = str(group if is_opponent else info.get("agent", name))
    if population := group or info.get("population"):
      populations[name] = str(population)
  note = f"Unchecked: {unchecked:,} of these pairs were {reuse.UNCHECKED}."
  return tables.Table(
    names=tuple(player.name for player in players),
    payoffs=payoffs - payoffs.T,
    standard_errors=spread + spread.T,
    architectures=architectures,
    populations=populations,
    notes=(note,) if unchecked else (),
    source={
      "episodes_per_pair": min(totals),
      "episodes": sum(totals),
      "unchecked_pairs": unchecked,
      "label": settings.to_json(labels.make(game.spec, players)),
    },
  )
