"""A batch of built-in games: the checked way into the kernel."""

from typing import Any

import numba
import numpy as np

from opre.core import errors
from opre.core import game
from opre.core import seeding
from opre.environments import checks
from opre.environments import rendering
from opre.environments import scenes
from opre.environments.grid import kernel
from opre.environments.grid import maps
from opre.environments.grid import rules as rules_lib

_MAX_BYTES = 2**32  # Of the maps, sites and views in one batch.
_compiled: list[Any] = []


def _advance(*arguments: Any) -> None:
  """Calls the kernel without numba's look at the types of 34 arguments.

  That takes longer than a hundred games do, and the types never change.
  """
  if not _compiled:
    _compiled.append(
      kernel.advance.compile(tuple(map(numba.typeof, arguments)))
    )
  _compiled[0](*arguments)


class GridGames:
  """Implements `game.GameBatch` for any `Rules`."""

  def __init__(
    self, spec: game.GameSpec, rules: rules_lib.Rules, num_games: int, seed: int
  ):
    self.spec, self.num_games, self._rules = spec, num_games, rules
    areas = rules.view_area(0) + rules.tag_area(0)
    self._margin = int(np.abs(areas).max())
    text = np.array([list(row) for row in rules.map.split("\n")])
    self._map = np.pad(text, self._margin, constant_values=maps.WALL)
    self._tables = _tables(rules, self._map)
    views = rules.num_players * self._tables.view_offsets.shape[1]
    size = self._map.size + 4 * len(self._tables.site_kinds) + views
    checks.count(num_games, min(_MAX_BYTES // size, 1_000_000))
    if not checks.is_integer(seed):
      raise errors.UserError(f"seed must be an integer, not {seed!r}.")
    self._state = _state(self._tables, num_games, rules.num_players, seed)

  def advance(
    self, actions: np.ndarray, restart: np.ndarray
  ) -> game.BatchedTimeStep:
    """See `game.GameBatch`. Bad arguments leave the games as they were."""
    seats = self._state.cell.shape
    actions, restart = checks.step(self, actions, restart)
    step_type = np.zeros(seats, np.int8)
    reward = np.zeros(seats, np.float32)
    discount = np.zeros(seats, np.float32)
    view = np.zeros((*seats, *self._rules.view_shape), np.uint8)
    _advance(
      self._tables,
      self._state,
      # Copies have one type and layout, so the kernel is compiled once.
      actions.astype(np.int64, order="C"),
      restart,
      step_type,
      reward,
      discount,
      view.reshape(*seats, -1),
    )
    observation = {"view": view, "inventory": self._state.inventory.copy()}
    statistics = self._state.statistics.copy()
    return game.BatchedTimeStep(
      step_type, reward, discount, observation, statistics
    )

  def scene(self, g: int = 0) -> scenes.Scene:
    """Returns a copy of game g's state, which outlasts the episode's end."""
    checks.index(g, self.num_games)
    state = self._state
    if not state.cell[g, 0]:  # Cell 0 is a wall.
      raise errors.UserError(f"Game {g} has not begun: reset or restart it.")
    inside = slice(self._margin, -self._margin)
    cells = state.grid[g].reshape(self._map.shape)[inside, inside].copy()
    cells[cells >= kernel.PLAYER] = kernel.FLOOR
    players = self._rules.num_players
    view = np.zeros((players, *self._rules.view_shape), np.uint8)
    for p in range(players):
      kernel.observe(self._tables, state, int(g), p, view[p].reshape(-1))
    return scenes.Scene(
      rules=self._rules,
      steps=int(state.steps[g]),
      cells=cells,
      sites=self._coordinates(state.sites[g]),
      position=self._coordinates(state.cell[g]),
      facing=state.facing[g].copy(),
      inventory=state.inventory[g].copy(),
      frozen=state.frozen[g].copy(),
      cooldown=state.cooldown[g].copy(),
      fired=state.fired[g].copy(),
      engaged=state.engaged[g].copy(),
      moved=state.lost[g] & (not self._rules.hit_ends_episode),
      view=view,
    )

  def render(self, g: int = 0) -> np.ndarray:
    """Returns a picture of game g, uint8 [height, width, 3]."""
    return rendering.render(self.scene(g))

  def _coordinates(self, cells: np.ndarray) -> np.ndarray:
    return np.stack(divmod(cells, self._map.shape[1]), axis=1) - self._margin


def _tables(rules: rules_lib.Rules, padded_map: np.ndarray) -> kernel.Tables:
  text = padded_map.ravel()
  strides = np.array([padded_map.shape[1], 1])
  marks = [*maps.FIXED_SITES, maps.RANDOM_SITE]
  fixed_sites = np.flatnonzero(np.isin(text, marks))
  site_kinds = np.zeros(len(fixed_sites) + rules.scattered_sites, np.uint8)
  for kind, mark in enumerate(maps.FIXED_SITES, start=kernel.ROCK):
    site_kinds[np.flatnonzero(text[fixed_sites] == mark)] = kind
  start = maps.START if maps.START in rules.map else maps.FLOOR
  return kernel.Tables(
    grid=np.where(text == maps.WALL, kernel.WALL, kernel.FLOOR).astype("u1"),
    fixed_sites=fixed_sites,
    site_kinds=site_kinds,
    scatter_cells=np.flatnonzero(text == maps.FLOOR),
    start_cells=np.flatnonzero(text == start),
    open_cells=np.flatnonzero(text != maps.WALL),
    step_offsets=np.array(rules_lib.HEADINGS) @ strides,
    view_offsets=np.array([rules.view_area(f) for f in range(4)]) @ strides,
    tag_offsets=np.array([rules.tag_area(f) for f in range(4)]) @ strides,
    tag_distances=np.square(rules.tag_area(0)).sum(axis=1),
    initial_inventory=np.array(rules.initial_inventory, np.int32),
    payoff=np.array(rules.payoff, np.float64, order="C"),
    l2_norm=rules.norm == "l2",
    hit_ends_episode=rules.hit_ends_episode,
    cut_off=rules.cut_off,
    regrow_probability=float(rules.regrow_probability),
    freeze_steps=rules.freeze_steps,
    tag_cooldown=rules.tag_cooldown,
    max_steps=rules.max_steps,
  )


def _state(
  tables: kernel.Tables, num_games: int, num_players: int, seed: int
) -> kernel.State:
  seats = (num_games, num_players)
  return kernel.State(
    rng=np.random.PCG64(seeding.derive(seed, "games")).random_raw(num_games),
    running=np.zeros(num_games, bool),
    steps=np.zeros(num_games, np.int32),
    grid=np.zeros((num_games, len(tables.grid)), np.uint8),
    sites=np.zeros((num_games, len(tables.site_kinds)), np.int32),
    cell=np.zeros(seats, np.int32),
    facing=np.zeros(seats, np.int32),
    frozen=np.zeros(seats, np.int32),
    cooldown=np.zeros(seats, np.int32),
    fired=np.zeros(seats, bool),
    engaged=np.zeros(seats, bool),
    lost=np.zeros(seats, bool),
    inventory=np.zeros((*seats, 3), np.int32),
    statistics=np.zeros((*seats, len(rules_lib.STATISTICS)), np.float32),
    order=np.zeros(num_players, np.int64),
  )
