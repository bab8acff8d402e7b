"""The numba kernel that steps a batch of games under any rules.

Nothing here checks its input: `grid_games` does. A cell is an index into the
flattened map, which is padded with walls as far as a player can see or tag.

A branch that the processor cannot predict costs as much as a player's move, so
what most steps do is looked up in tables. Indices are unsigned where they can
be, which spares numba's test for a negative one.
"""

from typing import Any, NamedTuple

from numba.cpython.unsafe import numbers
import numpy as np

from opre.core import game
from opre.core import jit
from opre.environments.grid import rules
from opre.environments.grid import windows

# What a cell of `State.grid` holds. Player p is PLAYER + p; whatever lay under
# a player has been collected.
FLOOR = rules.Cell.FLOOR.value
WALL = rules.Cell.WALL.value
ROCK = rules.Cell.ROCK.value
PLAYER = rules.Cell.FACING_SAME.value

_FROZEN = rules.Cell.FROZEN.value
_MOST = rules.STATISTICS.index("most_collected")
_CONFRONTATIONS = rules.STATISTICS.index("confrontations")
_VICTORIES = rules.STATISTICS.index("victories")
_TAGS = rules.STATISTICS.index("tags")
_SCOUTED = rules.STATISTICS.index("scouted")
_TAG = rules.Action.TAG.value
_AHEAD = 8  # The games by which `_prefetch` leads.
_ACTIONS = len(rules.Action)
# Each action's quarter turns to the right, in two bits.
_TURNS = 3 << 2 * rules.Action.TURN_LEFT | 1 << 2 * rules.Action.TURN_RIGHT

# A game and a player. Records are reached through one pointer, where an array
# for each field would leave the processor short of registers.
GAME_RECORD = np.dtype(
  [
    ("rng", np.uint64),
    ("order", np.int64),  # Who acts when in this step; see `_shuffled`.
    ("steps", np.int32),
    ("tags", np.uint16),  # A bit for each turn in which a player tagged.
    ("running", bool),
  ],
  align=True,
)
PLAYER_RECORD = np.dtype(
  [
    ("cell", np.uint32),
    ("frozen", np.int32),  # Steps left.
    ("cooldown", np.int32),  # Steps left.
    ("facing", np.uint8),
    ("fired", bool),  # Tagged in the last step.
    ("engaged", bool),  # Took part in a hit in the last step.
    ("lost", bool),  # Was paid less than the other in that hit.
  ],
  align=True,
)
Record = Any
_lowest_bit: Any = numbers.trailing_zeros

# The kernel allocates nothing, so it runs without numba's reference counting.
# Inlining saves copying `Tables` and `State` into every call.
_jit = jit.cached(error_model="numpy", forceinline=True, _nrt=False)


class Tables(NamedTuple):
  """`rules.Rules` as numbers. Offsets have a leading axis for the facing."""

  grid: np.ndarray  # uint8 [cells]: walls and floor.
  fixed_sites: np.ndarray  # The cells of the sites that the map marks.
  site_kinds: np.ndarray  # [sites]: a resource's code, or FLOOR for any.
  scatter_cells: np.ndarray  # Where the remaining sites may be.
  start_cells: np.ndarray
  open_cells: np.ndarray  # Every cell that is not a wall.
  moves: np.ndarray  # [4 * A]: the offset of each action, or 0.
  view_offsets: np.ndarray  # [4, view cells]
  view_corners: np.ndarray  # [4] if the view suits `windows`, else empty.
  tag_offsets: np.ndarray  # [4, tag cells]
  tag_distances: np.ndarray  # [tag cells], squared.
  initial_inventory: np.ndarray  # [3]
  payoff: np.ndarray  # [3, 3]
  width: int
  l2_norm: bool
  hit_ends_episode: bool
  cut_off: bool
  regrow_probability: float
  freeze_steps: int
  tag_cooldown: int
  max_steps: int


class State(NamedTuple):
  """G games."""

  games: np.ndarray  # GAME_RECORD [G]
  players: np.ndarray  # PLAYER_RECORD [G, P]
  grid: np.ndarray  # uint8 [G, cells]
  sites: np.ndarray  # [G, sites]
  inventory: np.ndarray  # int32 [G, P, 3]
  statistics: np.ndarray  # float32 [G, P, statistics]


class Outputs(NamedTuple):
  """The last step's part of `game.BatchedTimeStep` that is not in `State`."""

  step_type: np.ndarray
  reward: np.ndarray
  discount: np.ndarray
  views: np.ndarray


@_jit
def _uniform(this: Record) -> float:
  """Draws from [0, 1) with this game's own SplitMix64 generator."""
  this.rng += np.uint64(0x9E3779B97F4A7C15)
  z = this.rng
  z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
  z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
  top_53_bits = np.int64((z ^ (z >> np.uint64(31))) >> np.uint64(11))
  return float(top_53_bits) * 2.0**-53


@_jit
def _below(this: Record, count: int) -> int:
  return int(_uniform(this) * count)


@_jit
def _shuffled(this: Record, count: int) -> int:
  """Draws who acts when: up to 16 players, each in four bits of one integer."""
  order = 0
  for p in range(1, count):
    shift = 4 * _below(this, p + 1)  # An inside-out shuffle.
    moved = order >> shift & 15
    order = (order | moved << 4 * p) ^ (moved ^ p) << shift
  return order


@_jit
def _free_cell(this: Record, grid: np.ndarray, cells: np.ndarray) -> int:
  """Draws one of `cells` that is empty. The rules ensure that there is one."""
  while True:
    cell = cells[_below(this, len(cells))]
    if grid[cell] == FLOOR:
      return cell


@_jit
def _grow(this: Record, grid: np.ndarray, cell: int, kind: int) -> None:
  grid[cell] = kind if kind else ROCK + _below(this, 3)


@_jit
def _regrow(t: Tables, s: State, g: int, log_barren: float) -> None:
  """Gives each site its chance, by drawing the gaps between the lucky ones."""
  this, site = s.games[g], -1.0
  while True:
    site += 1 + np.floor(np.log(1 - _uniform(this)) / log_barren)
    if site >= len(t.site_kinds):
      return
    cell = s.sites[g, int(site)]
    if s.grid[g, cell] == FLOOR:
      _grow(this, s.grid[g], cell, t.site_kinds[int(site)])


@_jit
def _place(s: State, g: int, p: int, cells: np.ndarray) -> None:
  player = s.players[g, p]
  player.cell = _free_cell(s.games[g], s.grid[g], cells)
  player.facing = _below(s.games[g], 4)
  s.grid[g, player.cell] = PLAYER + p


@_jit
def _restart(t: Tables, s: State, g: int) -> None:
  this, grid = s.games[g], s.grid[g]
  this.running = True
  this.steps = 0
  for cell in range(len(grid)):
    grid[cell] = t.grid[cell]
  for site in range(len(t.site_kinds)):
    if site < len(t.fixed_sites):
      s.sites[g, site] = t.fixed_sites[site]
    else:
      s.sites[g, site] = _free_cell(this, grid, t.scatter_cells)
    _grow(this, grid, s.sites[g, site], t.site_kinds[site])
  for p in range(s.players.shape[1]):
    _place(s, g, p, t.start_cells)
    player = s.players[g, p]
    player.frozen = player.cooldown = 0
    player.fired = player.engaged = player.lost = False
    for kind in range(3):
      s.inventory[g, p, kind] = t.initial_inventory[kind]
    for statistic in range(s.statistics.shape[2]):
      s.statistics[g, p, statistic] = 0


@_jit
def _act(t: Tables, s: State, g: int, p: int, action: int) -> bool:
  """Moves or turns player p, and returns whether it tags."""
  player, grid = s.players[g, p], s.grid[g]
  action *= player.frozen == 0  # Or it waits.
  cell, facing = player.cell, player.facing
  offset = t.moves[np.uint32(facing * _ACTIONS + action)]
  found = grid[np.uint32(cell + offset)]  # Itself, if this is no move.
  if np.uint8(found - ROCK) < 3:
    kind = found - ROCK
    s.inventory[g, p, kind] += 1
    s.statistics[g, p, kind] += 1
    if s.statistics[g, p, kind] > s.statistics[g, p, _MOST]:
      s.statistics[g, p, _MOST] += 1
    found = np.uint8(FLOOR)
  target = np.uint32(cell + (offset & -np.int64(found == FLOOR)))
  grid[cell] = FLOOR
  grid[target] = PLAYER + p
  fired = (action == _TAG) & (player.cooldown == 0)
  player.cell = target
  player.facing = (facing + (_TURNS >> 2 * action)) & 3
  player.fired = fired
  player.engaged = player.lost = False
  return fired


@_jit
def _target(t: Tables, s: State, g: int, p: int) -> int:
  """Returns the nearest player that p's tag can hit, or -1."""
  player, grid = s.players[g, p], s.grid[g]
  offsets = t.tag_offsets[player.facing]
  target, nearest, ties = -1, 0, 0
  for i in range(len(offsets)):
    other = grid[np.uint32(player.cell + offsets[i])] - PLAYER
    if other < 0 or s.players[g, other].frozen or s.players[g, other].engaged:
      continue
    if target < 0 or t.tag_distances[i] < nearest:
      target, nearest, ties = other, t.tag_distances[i], 1
    elif t.tag_distances[i] == nearest:
      ties += 1
      if _below(s.games[g], ties) == 0:
        target = other
  return target


@_jit
def _norm(counts: np.ndarray, l2: bool) -> float:
  total = 0.0
  for kind in range(3):
    count = float(counts[kind])
    total += count * count if l2 else count
  return max(np.sqrt(total) if l2 else total, 1.0)  # Empty pays 0.


@_jit
def _payoff(
  matrix: np.ndarray, l2: bool, own: np.ndarray, other: np.ndarray
) -> float:
  """Returns what a hit between two inventories pays the first."""
  # M[a, b] and M[b, a] are summed as a pair, so that rounding cannot keep an
  # antisymmetric M from paying the two sides exact opposites.
  total = 0.0
  for a in range(3):
    for b in range(a + 1):
      ab = float(own[a]) * other[b]
      ba = float(own[b]) * other[a]
      total += matrix[a, b] * ab + (matrix[b, a] * ba if a != b else 0.0)
  return total / (_norm(own, l2) * _norm(other, l2))


@_jit
def _tag(t: Tables, s: State, g: int, p: int, reward: np.ndarray) -> bool:
  """Pays for p's tag if it hits, and returns whether it did."""
  s.statistics[g, p, _TAGS] += 1
  other = -1 if s.players[g, p].engaged else _target(t, s, g, p)
  if other < 0:
    return False
  ours, theirs = s.inventory[g, p], s.inventory[g, other]
  won = _payoff(t.payoff, t.l2_norm, ours, theirs)
  lost = _payoff(t.payoff, t.l2_norm, theirs, ours)
  for side, payoff, rivals in ((p, won, lost), (other, lost, won)):
    reward[g, side] = payoff
    s.players[g, side].engaged = True
    s.players[g, side].lost = payoff < rivals
    s.statistics[g, side, _CONFRONTATIONS] += 1
    s.statistics[g, side, _VICTORIES] += payoff > 0
  return True


@_jit
def _take_turns(
  t: Tables, s: State, g: int, count: int, actions: np.ndarray
) -> None:
  """Begins a step of game g, which has `count` players."""
  order, tags = s.games[g].order, 0
  for turn in range(count):
    p = order >> 4 * turn & 15
    tags |= _act(t, s, g, p, actions[g, p]) << turn
  s.games[g].tags = tags


@_jit
def _settle(
  t: Tables, s: State, g: int, count: int, reward: np.ndarray
) -> bool:
  """Ends that step, and returns whether a hit ended the game."""
  order, tags, hit = s.games[g].order, np.int64(s.games[g].tags), False
  while tags:
    hit |= _tag(t, s, g, order >> 4 * _lowest_bit(tags) & 15, reward)
    tags &= tags - 1
  s.games[g].steps += 1
  if hit and t.hit_ends_episode:
    return True
  for p in range(count):
    player = s.players[g, p]
    waiting = max(player.cooldown - 1, 0)  # It is 0 for one that fired.
    player.cooldown = waiting + t.tag_cooldown * player.fired
    player.frozen = max(player.frozen - 1, 0)
  for turn in range(count if hit else 0):
    p = order >> 4 * turn & 15
    player = s.players[g, p]
    for kind in range(3):
      if player.engaged:
        s.inventory[g, p, kind] = t.initial_inventory[kind]
    if player.lost:
      player.frozen = t.freeze_steps
      s.grid[g, player.cell] = FLOOR
      _place(s, g, p, t.open_cells)
  return False


@_jit
def observe(t: Tables, s: State, g: int, p: int, view: np.ndarray) -> bool:
  """Fills `view` for player p, and returns whether another player is in it."""
  cell, facing, grid = s.players[g, p].cell, s.players[g, p].facing, s.grid[g]
  offsets, codes = t.view_offsets[facing], view.flat
  if len(t.view_corners):
    corner = cell + t.view_corners[facing]
    seen = windows.copy(grid, corner, t.width, facing, PLAYER + p, PLAYER, view)
  else:
    highest = np.uint8(FLOOR)
    grid[cell] = FLOOR  # It does not see itself.
    for i in range(len(offsets)):
      code = codes[i] = grid[np.uint32(cell + offsets[i])]
      highest = max(highest, code)
    grid[cell] = PLAYER + p
    seen = highest >= PLAYER
  for i in range(len(offsets) if seen else 0):
    if codes[i] >= PLAYER:
      other = s.players[g, codes[i] - PLAYER]
      turns = (other.facing - facing) & 3
      codes[i] = _FROZEN if other.frozen else PLAYER + turns
  return seen


@_jit
def _prefetch(s: State, g: int, count: int) -> None:
  """Asks for the cells where game g's players are: a batch outgrows a cache."""
  if g < len(s.games):
    for p in range(count):
      windows.prefetch(s.grid[g], s.players[g, p].cell)


@_jit
def _advance(
  t: Tables,
  s: State,
  out: Outputs,
  count: int,
  actions: np.ndarray,
  restart: np.ndarray,
) -> None:
  """Makes four passes, each of which the processor can overlap across games.

  In one loop, it would lose its work on later games at every tag.
  """
  for g in range(len(restart)):
    if s.games[g].running and not restart[g]:
      s.games[g].order = _shuffled(s.games[g], count)
  for g in range(len(restart)):
    _prefetch(s, g + _AHEAD, count)
    if s.games[g].running and not restart[g]:
      _take_turns(t, s, g, count, actions)
  log_barren = np.log1p(-t.regrow_probability)
  out.reward.fill(0)
  for g in range(len(restart)):
    this, kind, ending = s.games[g], game.IDLE, True
    if restart[g]:
      _restart(t, s, g)
      kind, ending = game.FIRST, False
    elif this.running:
      ending = _settle(t, s, g, count, out.reward)
      if t.regrow_probability and not ending:
        _regrow(t, s, g, log_barren)
      timed_out = this.steps >= t.max_steps
      this.running = not (ending or timed_out)
      kind = game.MID if this.running else game.LAST
      ending = ending or (timed_out and not t.cut_off)
    restart[g] = not this.running
    out.step_type[g, 0], out.discount[g, 0] = kind, not ending
  for g in range(len(restart)):
    _prefetch(s, g + _AHEAD, count)
    kind, discount = out.step_type[g, 0], out.discount[g, 0]
    for p in range(count):
      out.step_type[g, p], out.discount[g, p] = kind, discount
      if kind == game.IDLE:
        out.views[g, p].fill(FLOOR)
      elif observe(t, s, g, p, out.views[g, p]) and kind != game.FIRST:
        s.statistics[g, p, _SCOUTED] += 1


@_jit
def advance(
  t: Tables, s: State, out: Outputs, actions: np.ndarray, restart: np.ndarray
) -> None:
  """`game.GameBatch.advance`. `restart` is left marking the games now over."""
  count = s.players.shape[1]
  if count == 2:  # The compiler unrolls this copy's loops.
    # As a literal, 2 would have numba compile every function a second time.
    _advance(t, s, out, np.int64(2), actions, restart)
  else:
    _advance(t, s, out, count, actions, restart)
