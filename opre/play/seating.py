"""Gives each game that is over a new lineup, and seats for it."""

from collections.abc import Callable, Sequence

import numpy as np

from opre.core import jit

# Returns at most that many lineups, int [n, P]: for each player of a game, the
# pool that its seat comes from.
Lineups = Callable[[int], np.ndarray]


@jit.cached
def _release(
  games: np.ndarray,
  lineup: np.ndarray,
  seats: np.ndarray,
  slot: np.ndarray,
  free: np.ndarray,
  num_free: np.ndarray,
) -> None:
  for g in games:
    for p in range(lineup.shape[1]):
      pool = lineup[g, p]
      free[pool, num_free[pool]] = seats[g, p]
      num_free[pool] += 1
      slot[seats[g, p]] = -1
      lineup[g, p] = seats[g, p] = -1


@jit.cached
def _empty(lineup: np.ndarray, first_step: np.ndarray, step: int) -> np.ndarray:
  """Returns the games that are due to play, and have no lineup."""
  games, count = np.empty(len(lineup), np.int64), 0
  for g in range(len(lineup)):
    if lineup[g, 0] < 0 and first_step[g] <= step:
      games[count] = g
      count += 1
  return games[:count]


@jit.cached
def _queue(
  empty: np.ndarray,
  drawn: np.ndarray,
  first_id: int,
  lineup: np.ndarray,
  seats: np.ndarray,
  episode_id: np.ndarray,
) -> np.ndarray:
  """Deals out new lineups. Returns the games that need seats, oldest first."""
  for i in range(len(drawn)):
    episode_id[empty[i]] = first_id + i
    for p in range(lineup.shape[1]):
      lineup[empty[i], p] = drawn[i, p]
  games, count = np.empty(len(lineup), np.int64), 0
  for g in range(len(lineup)):
    if lineup[g, 0] >= 0 and seats[g, 0] < 0:
      at = count
      while at and episode_id[games[at - 1]] > episode_id[g]:
        games[at] = games[at - 1]
        at -= 1
      games[at] = g
      count += 1
  return games[:count]


@jit.cached
def _fill(
  games: np.ndarray,
  uniforms: np.ndarray,
  reserve: np.ndarray,
  lineup: np.ndarray,
  seats: np.ndarray,
  slot: np.ndarray,
  free: np.ndarray,
  num_free: np.ndarray,
) -> np.ndarray:
  num_games, num_players = lineup.shape
  started = np.zeros(num_games, np.bool_)
  for i, g in enumerate(games):
    fits = True
    for pool in lineup[g]:
      num_free[pool] -= 1
      fits &= num_free[pool] >= reserve[pool]
    for pool in lineup[g]:
      num_free[pool] += 1
    if not fits:
      continue
    started[g] = True
    for p, pool in enumerate(lineup[g]):
      pick = int(uniforms[i, p] * num_free[pool])
      seats[g, p] = free[pool, pick]
      slot[seats[g, p]] = g * num_players + p
      num_free[pool] -= 1
      free[pool, pick] = free[pool, num_free[pool]]
  return started


class Seating:
  """Moves seats between waiting pools and games.

  A game holds a lineup until the pools that it names have seats to spare, and
  then takes them at random. Every lineup that is drawn is played.

  Attributes:
    lineup: int [G, P], the pools that each game's players come from, or -1.
    episode_id: int [G], how many lineups were drawn before each game's.
    seats: int [G, P], the seat of each player, or -1 while the game waits.
    slot: int [seats], `g * P + p` for each seat, or -1 while it waits.
  """

  def __init__(
    self,
    shape: tuple[int, int],
    pool_sizes: Sequence[int],
    lineups: Lineups,
    rng: np.random.Generator,
    reserve: Sequence[int] | None = None,
    spread: int = 0,
  ):
    """Starts with every seat waiting.

    Args:
      shape: G and P.
      pool_sizes: The seats in each pool. Seats are numbered pool by pool.
      lineups: Draws the next lineups.
      rng: Chooses among waiting seats.
      reserve: The seats that always stay in each pool. Without any, those of a
        game that ends would meet again at once.
      spread: The games first start evenly over this many steps, so that
        episodes of equal length do not all end together for ever.
    """
    self.lineup = np.full(shape, -1)
    self.episode_id = np.full(shape[0], -1)
    self.seats = np.full(shape, -1)
    self.slot = np.full(sum(pool_sizes), -1)
    self._lineups = lineups
    self._rng = rng
    self._drawn = 0
    self._steps = 0
    self._first_step = np.arange(shape[0]) * spread // shape[0]
    self._reserve = np.array(reserve or [0] * len(pool_sizes))
    num_free = np.array(pool_sizes)
    starts = np.cumsum(num_free) - num_free
    free = starts[:, None] + np.arange(max(pool_sizes))
    self._state = (self.lineup, self.seats, self.slot, free, num_free)

  def release(self, games: np.ndarray) -> None:
    """Returns the seats of these games to their pools."""
    _release(games, *self._state)

  def fill(self) -> np.ndarray:
    """Seats what it can, and returns bool [G]: the games that now start."""
    empty = _empty(self.lineup, self._first_step, self._steps)
    self._steps += 1
    drawn = self._lineups(len(empty)) if len(empty) else self.lineup[:0]
    waiting = _queue(
      empty, drawn, self._drawn, self.lineup, self.seats, self.episode_id
    )
    self._drawn += len(drawn)
    uniforms = self._rng.random((len(waiting), self.lineup.shape[1]))
    return _fill(waiting, uniforms, self._reserve, *self._state)
