"""Plays a fixed list of episodes, each to its end."""

from collections.abc import Callable, Sequence
import math
from typing import NamedTuple

import numpy as np

from opre.core import game as game_lib
from opre.core import policy
from opre.core import seeding
from opre.play import loop as loop_lib
from opre.play import seating as seating_lib

_MAX_GAMES = 1024


class Episodes(NamedTuple):
  """N episodes, in the order of their lineups.

  Attributes:
    returns: float64 [N, P].
    lengths: int [N].
    statistics: float32 [N, P, len(spec.statistics)].
  """

  returns: np.ndarray
  lengths: np.ndarray
  statistics: np.ndarray


def play(
  game: game_lib.Game,
  players: Sequence[policy.Player],
  lineups: np.ndarray,
  seed: int,
  watch: Callable[[loop_lib.Loop, loop_lib.Step], None] | None = None,
) -> Episodes:
  """Plays one episode for each lineup, so short episodes are not favoured.

  Args:
    game: What to play.
    players: Who may play.
    lineups: int [N, P], indices into `players`. It is fastest when each player
      is spread evenly along the list.
    seed: Fixes the games and the players' choices.
    watch: Called after every step.
  """
  lineups = np.asarray(lineups)
  spec = game.spec
  if lineups.ndim != 2 or lineups.shape[1] != spec.num_players:
    raise ValueError(f"lineups must be [N, {spec.num_players}].")
  if not len(lineups) or not 0 <= lineups.min() <= lineups.max() < len(players):
    raise ValueError("lineups must hold indices into players.")
  used, pools = np.unique(lineups, return_inverse=True)
  pools = pools.reshape(lineups.shape)
  num_games = min(len(lineups), _MAX_GAMES)
  sizes = [
    min(count, math.ceil(1.2 * count * num_games / len(pools)) + pools.shape[1])
    for count in np.bincount(pools.ravel())
  ]
  drawn = 0

  def draw(count: int) -> np.ndarray:
    nonlocal drawn
    start, drawn = drawn, min(drawn + count, len(pools))
    return pools[start:drawn]

  seating = seating_lib.Seating(
    (num_games, spec.num_players),
    sizes,
    draw,
    np.random.default_rng(seeding.derive(seed, "seating")),
  )
  loop = loop_lib.Loop(
    game.batch(num_games, seeding.derive(seed, "games")),
    [
      loop_lib.PolicySeats(players[i], n)
      for i, n in zip(used, sizes, strict=True)
    ],
    seating,
    seed,
  )
  episodes = Episodes(
    returns=np.zeros(lineups.shape),
    lengths=np.zeros(len(lineups), np.int64),
    statistics=np.zeros((*lineups.shape, len(spec.statistics)), np.float32),
  )
  left = len(lineups)
  while left:
    row = loop.step()
    if watch:
      watch(loop, row)
    if (finished := row.finished) is not None:
      episodes.returns[finished.episode_id] = finished.returns
      episodes.lengths[finished.episode_id] = finished.lengths
      episodes.statistics[finished.episode_id] = finished.statistics
      left -= len(finished.episode_id)
  return episodes


class Results(NamedTuple):
  """One player's side of N episodes.

  Attributes:
    opponent: int [N], the index of the opponent in each.
    returns: float64 [N].
    lengths: int [N].
    statistics: float32 [N, len(spec.statistics)].
    seat: int [N], the player's seat in each.
  """

  opponent: np.ndarray
  returns: np.ndarray
  lengths: np.ndarray
  statistics: np.ndarray
  seat: np.ndarray


def against(
  game: game_lib.Game,
  player: policy.Player,
  opponents: Sequence[policy.Player],
  episodes: int,
  seed: int,
  watch: Callable[[loop_lib.Loop, loop_lib.Step], None] | None = None,
) -> Results:
  """Plays `player` from every seat equally often against each opponent.

  One opponent fills all the other seats of an episode. `episodes` is rounded up
  to a multiple of the seats times the opponents.
  """
  num_players = game.spec.num_players
  cycle = num_players * len(opponents)
  index = np.arange(math.ceil(episodes / cycle) * cycle)
  opponent = index % len(opponents)
  seat = index // len(opponents) % num_players
  lineups = np.repeat(1 + opponent[:, None], num_players, axis=1)
  lineups[index, seat] = 0
  played = play(game, [player, *opponents], lineups, seed, watch)
  return Results(
    opponent,
    played.returns[index, seat],
    played.lengths,
    played.statistics[index, seat],
    seat,
  )
