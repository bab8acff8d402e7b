"""The numba kernel that steps a batch of games under any rules.

Nothing here checks its input: `grid_games` does. A cell is an index into the
flattened map, which is padded with walls as far as a player can see or tag.
"""

from typing import NamedTuple

import numpy as np

from opre.core import game
from opre.core import jit
from opre.environments.grid import rules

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
_FORWARD = rules.Action.FORWARD.value
_STEP_RIGHT = rules.Action.STEP_RIGHT.value
_TURN_LEFT = rules.Action.TURN_LEFT.value
_TURN_RIGHT = rules.Action.TURN_RIGHT.value
_TAG = rules.Action.TAG.value
# Quarter turns to the right from a player's facing, for each of the four moves.
_MOVE_TURNS = (0, 2, 3, 1)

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
  step_offsets: np.ndarray  # [4]
  view_offsets: np.ndarray  # [4, view cells]
  tag_offsets: np.ndarray  # [4, tag cells]
  tag_distances: np.ndarray  # [tag cells], squared.
  initial_inventory: np.ndarray  # [3]
  payoff: np.ndarray  # [3, 3]
  l2_norm: bool
  hit_ends_episode: bool
  cut_off: bool
  regrow_probability: float
  freeze_steps: int
  tag_cooldown: int
  max_steps: int


class State(NamedTuple):
  """G games."""

  rng: np.ndarray  # uint64 [G]
  running: np.ndarray  # bool [G]
  steps: np.ndarray  # [G]
  grid: np.ndarray  # uint8 [G, cells]
  sites: np.ndarray  # [G, sites]
  cell: np.ndarray  # [G, P]
  facing: np.ndarray  # [G, P]
  frozen: np.ndarray  # [G, P]: steps left.
  cooldown: np.ndarray  # [G, P]: steps left.
  fired: np.ndarray  # bool [G, P]: tagged in the last step.
  engaged: np.ndarray  # bool [G, P]: took part in a hit in the last step.
  lost: np.ndarray  # bool [G, P]: was paid less than the other in that hit.
  inventory: np.ndarray  # int32 [G, P, 3]
  statistics: np.ndarray  # float32 [G, P, statistics]
  order: np.ndarray  # [P], scratch: who acts when.


@_jit
def _uniform(s: State, g: int) -> float:
  """Draws from [0, 1) with game g's own SplitMix64 generator."""
  s.rng[g] += np.uint64(0x9E3779B97F4A7C15)
  z = s.rng[g]
  z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
  z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
  top_53_bits = np.int64((z ^ (z >> np.uint64(31))) >> np.uint64(11))
  return float(top_53_bits) * 2.0**-53


@_jit
def _below(s: State, g: int, count: int) -> int:
  return int(_uniform(s, g) * count)


@_jit
def _free_cell(s: State, g: int, cells: np.ndarray) -> int:
  """Draws one of `cells` that is empty. The rules ensure that there is one."""
  while True:
    cell = cells[_below(s, g, len(cells))]
    if s.grid[g, cell] == FLOOR:
      return cell


@_jit
def _grow(t: Tables, s: State, g: int, site: int) -> None:
  kind = t.site_kinds[site]
  s.grid[g, s.sites[g, site]] = kind if kind else ROCK + _below(s, g, 3)


@_jit
def _regrow(t: Tables, s: State, g: int) -> None:
  """Gives each site its chance, by drawing the gaps between the lucky ones."""
  site = -1.0
  while True:
    gap = np.log(1 - _uniform(s, g)) / np.log1p(-t.regrow_probability)
    site += 1 + np.floor(gap)
    if site >= len(t.site_kinds):
      return
    if s.grid[g, s.sites[g, int(site)]] == FLOOR:
      _grow(t, s, g, int(site))


@_jit
def _place(s: State, g: int, p: int, cells: np.ndarray) -> None:
  s.cell[g, p] = _free_cell(s, g, cells)
  s.facing[g, p] = _below(s, g, 4)
  s.grid[g, s.cell[g, p]] = PLAYER + p


@_jit
def _reset_inventory(t: Tables, s: State, g: int, p: int) -> None:
  for kind in range(3):
    s.inventory[g, p, kind] = t.initial_inventory[kind]


@_jit
def _restart(t: Tables, s: State, g: int) -> None:
  s.running[g] = True
  s.steps[g] = 0
  for cell in range(len(t.grid)):
    s.grid[g, cell] = t.grid[cell]
  for site in range(len(t.site_kinds)):
    if site < len(t.fixed_sites):
      s.sites[g, site] = t.fixed_sites[site]
    else:
      s.sites[g, site] = _free_cell(s, g, t.scatter_cells)
    _grow(t, s, g, site)
  for p in range(len(s.order)):
    _place(s, g, p, t.start_cells)
    _reset_inventory(t, s, g, p)
    s.frozen[g, p] = s.cooldown[g, p] = 0
    s.fired[g, p] = s.engaged[g, p] = s.lost[g, p] = False
    for statistic in range(s.statistics.shape[2]):
      s.statistics[g, p, statistic] = 0


@_jit
def _act(t: Tables, s: State, g: int, p: int, action: int) -> None:
  """Moves or turns player p, or marks that it tags."""
  if _FORWARD <= action <= _STEP_RIGHT:
    heading = (s.facing[g, p] + _MOVE_TURNS[action - _FORWARD]) & 3
    target = s.cell[g, p] + t.step_offsets[heading]
    found = s.grid[g, target]
    if found == WALL or found >= PLAYER:
      return
    if found != FLOOR:
      s.inventory[g, p, found - ROCK] += 1
      s.statistics[g, p, found - ROCK] += 1
      if s.statistics[g, p, found - ROCK] > s.statistics[g, p, _MOST]:
        s.statistics[g, p, _MOST] += 1
    s.grid[g, s.cell[g, p]] = FLOOR
    s.grid[g, target] = PLAYER + p
    s.cell[g, p] = target
  elif action == _TURN_LEFT:
    s.facing[g, p] = (s.facing[g, p] + 3) & 3
  elif action == _TURN_RIGHT:
    s.facing[g, p] = (s.facing[g, p] + 1) & 3
  elif action == _TAG and not s.cooldown[g, p]:
    s.fired[g, p] = True
    s.statistics[g, p, _TAGS] += 1


@_jit
def _target(t: Tables, s: State, g: int, p: int) -> int:
  """Returns the nearest player that p's tag can hit, or -1."""
  target, nearest, ties = -1, 0, 0
  for i in range(len(t.tag_distances)):
    other = s.grid[g, s.cell[g, p] + t.tag_offsets[s.facing[g, p], i]] - PLAYER
    if other < 0 or s.frozen[g, other] or s.engaged[g, other]:
      continue
    if target < 0 or t.tag_distances[i] < nearest:
      target, nearest, ties = other, t.tag_distances[i], 1
    elif t.tag_distances[i] == nearest:
      ties += 1
      if _below(s, g, ties) == 0:
        target = other
  return target


@_jit
def _norm(t: Tables, s: State, g: int, p: int) -> float:
  total = 0.0
  for kind in range(3):
    count = float(s.inventory[g, p, kind])
    total += count * count if t.l2_norm else count
  return max(np.sqrt(total) if t.l2_norm else total, 1.0)  # Empty pays 0.


@_jit
def _payoff(t: Tables, s: State, g: int, p: int, other: int) -> float:
  """Returns what a hit with `other` pays p."""
  # M[a, b] and M[b, a] are summed as a pair, so that rounding cannot keep an
  # antisymmetric M from paying the two sides exact opposites.
  total = 0.0
  for a in range(3):
    for b in range(a + 1):
      ab = float(s.inventory[g, p, a]) * s.inventory[g, other, b]
      ba = float(s.inventory[g, p, b]) * s.inventory[g, other, a]
      total += t.payoff[a, b] * ab + (t.payoff[b, a] * ba if a != b else 0.0)
  return total / (_norm(t, s, g, p) * _norm(t, s, g, other))


@_jit
def _resolve_tags(t: Tables, s: State, g: int, reward: np.ndarray) -> bool:
  """Pays for this step's hits, and returns whether there was one."""
  hit = False
  for p in s.order:
    other = _target(t, s, g, p) if s.fired[g, p] and not s.engaged[g, p] else -1
    if other >= 0:
      hit = True
      for side, rival in ((p, other), (other, p)):
        payoff = _payoff(t, s, g, side, rival)
        reward[g, side] = payoff
        s.engaged[g, side] = True
        s.lost[g, side] = payoff < _payoff(t, s, g, rival, side)
        s.statistics[g, side, _CONFRONTATIONS] += 1
        s.statistics[g, side, _VICTORIES] += payoff > 0
  return hit


@_jit
def _step(
  t: Tables, s: State, g: int, actions: np.ndarray, reward: np.ndarray
) -> bool:
  """Plays one step of game g, and returns whether a hit ended it."""
  for p in range(len(s.order)):
    slot = _below(s, g, p + 1) if p else 0  # An inside-out shuffle.
    s.order[p] = s.order[slot]
    s.order[slot] = p
    s.fired[g, p] = s.engaged[g, p] = s.lost[g, p] = False
  for p in s.order:
    if not s.frozen[g, p]:
      _act(t, s, g, p, actions[g, p])
  hit = _resolve_tags(t, s, g, reward)
  s.steps[g] += 1
  if hit and t.hit_ends_episode:
    return True
  for p in s.order:
    waiting = max(s.cooldown[g, p] - 1, 0)
    s.cooldown[g, p] = t.tag_cooldown if s.fired[g, p] else waiting
    s.frozen[g, p] = max(s.frozen[g, p] - 1, 0)
    if s.engaged[g, p]:
      _reset_inventory(t, s, g, p)
    if s.lost[g, p]:
      s.frozen[g, p] = t.freeze_steps
      s.grid[g, s.cell[g, p]] = FLOOR
      _place(s, g, p, t.open_cells)
  if t.regrow_probability:
    _regrow(t, s, g)
  return False


@_jit
def observe(t: Tables, s: State, g: int, p: int, view: np.ndarray) -> bool:
  """Fills `view` for player p, and returns whether another player is in it."""
  cell, facing = s.cell[g, p], s.facing[g, p]
  seen = False
  for i in range(len(view)):
    code = s.grid[g, np.uint32(cell + t.view_offsets[facing, i])]
    if code >= PLAYER:
      other = code - PLAYER
      if other == p:
        code = FLOOR
      else:
        seen = True
        turns = (s.facing[g, other] - facing) & 3
        code = _FROZEN if s.frozen[g, other] else PLAYER + turns
    view[i] = code
  return seen


@_jit
def advance(
  t: Tables,
  s: State,
  actions: np.ndarray,
  restart: np.ndarray,
  step_type: np.ndarray,
  reward: np.ndarray,
  discount: np.ndarray,
  view: np.ndarray,
) -> None:
  """`game.GameBatch.advance`. The last four arguments come in zeroed."""
  for g in range(len(restart)):
    kind, ending = game.IDLE, False
    if restart[g]:
      _restart(t, s, g)
      kind = game.FIRST
    elif s.running[g]:
      ending = _step(t, s, g, actions, reward)
      timed_out = s.steps[g] >= t.max_steps
      s.running[g] = not (ending or timed_out)
      kind = game.MID if s.running[g] else game.LAST
      ending = ending or (timed_out and not t.cut_off)
    for p in range(len(s.order)):
      step_type[g, p] = kind
      if kind != game.IDLE:
        discount[g, p] = not ending
        if observe(t, s, g, p, view[g, p]) and kind != game.FIRST:
          s.statistics[g, p, _SCOUTED] += 1
