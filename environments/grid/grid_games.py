"""A batch of built-in games: the checked way into the kernel."""

from typing import Any

import dm_env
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
from opre.environments.grid import windows

_MAX_BYTES = 2**32  # Of the maps, sites and views in one batch.
# Quarter turns to the right from a player's facing, for each move.
_MOVES = {
  rules_lib.Action.FORWARD: 0,
  rules_lib.Action.STEP_RIGHT: 1,
  rules_lib.Action.BACKWARD: 2,
  rules_lib.Action.STEP_LEFT: 3,
}
_STEP_TYPES = tuple(dm_env.StepType)
_compiled: list[Any] = []


class GridGames:
  """Implements `game.GameBatch` and `dm_envs.Stepper` for any `Rules`."""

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
    seats = (num_games, rules.num_players)
    self._actions = np.zeros(seats, np.uint8)
    self._outputs = kernel.Outputs(
      step_type=np.zeros(seats, np.int8),
      reward=np.zeros(seats, np.float32),
      discount=np.zeros(seats, np.float32),
      views=np.zeros((*seats, *rules.view_shape), np.uint8),
    )

  def advance(
    self, actions: np.ndarray, restart: np.ndarray
  ) -> game.BatchedTimeStep:
    """See `game.GameBatch`. Bad arguments leave the games as they were."""
    outputs = self._play(*checks.step(self, actions, restart))
    step_type, reward, discount, view = (array.copy() for array in outputs)
    observation = {"view": view, "inventory": self._state.inventory.copy()}
    statistics = self._state.statistics.copy()
    return game.BatchedTimeStep(
      step_type, reward, discount, observation, statistics
    )

  def step_batch(
    self, actions: np.ndarray, over: np.ndarray
  ) -> dm_env.TimeStep:
    """See `dm_envs.Stepper`. A game's players begin and end together."""
    step_type, reward, discount, view = self._play(actions, over)
    return dm_env.TimeStep(
      step_type[:, 0].copy(),
      reward.copy(),
      discount[:, 0].copy(),
      {"view": view.copy(), "inventory": self._state.inventory.copy()},
    )

  def step_single(
    self, actions: np.ndarray, over: np.ndarray
  ) -> dm_env.TimeStep:
    """See `dm_envs.Stepper`."""
    step_type, reward, discount, view = self._play(actions, over)
    inventory = self._state.inventory[0].copy()
    observation = {"view": view[0].copy(), "inventory": inventory}
    kind = step_type.item(0)
    if kind == game.FIRST:
      return dm_env.restart(observation)
    return dm_env.TimeStep(
      _STEP_TYPES[kind], reward[0].copy(), discount[0, 0], observation
    )

  def _play(self, actions: np.ndarray, restart: np.ndarray) -> kernel.Outputs:
    """Returns arrays that the next step overwrites."""
    self._actions[...] = actions
    given = (self._tables, self._state, self._outputs, self._actions, restart)
    # numba's look at the types of so many arrays takes longer than a hundred
    # games do, and the types never change.
    if not _compiled:
      _compiled.append(kernel.advance.compile(tuple(map(numba.typeof, given))))
    _compiled[0](*given)
    return self._outputs

  def scene(self, g: int = 0) -> scenes.Scene:
    """Returns a copy of game g's state, which outlasts the episode's end."""
    checks.index(g, self.num_games)
    state = self._state
    players = state.players[g]
    if not players["cell"][0]:  # Cell 0 is a wall.
      raise errors.UserError(f"Game {g} has not begun: reset or restart it.")
    inside = slice(self._margin, -self._margin)
    cells = state.grid[g].reshape(self._map.shape)[inside, inside].copy()
    cells[cells >= kernel.PLAYER] = kernel.FLOOR
    view = np.zeros_like(self._outputs.views[g])
    for p in range(len(players)):
      kernel.observe(self._tables, state, int(g), p, view[p])
    return scenes.Scene(
      rules=self._rules,
      steps=int(state.games["steps"][g]),
      cells=cells,
      sites=self._coordinates(state.sites[g]),
      position=self._coordinates(players["cell"].astype(np.int32)),
      facing=players["facing"].astype(np.int32),
      inventory=state.inventory[g].copy(),
      frozen=players["frozen"].copy(),
      cooldown=players["cooldown"].copy(),
      fired=players["fired"].copy(),
      engaged=players["engaged"].copy(),
      moved=players["lost"] & (not self._rules.hit_ends_episode),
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
  moves = np.zeros((4, len(rules_lib.Action)), np.int64)
  for action, turns in _MOVES.items():
    moves[:, action] = np.roll(rules_lib.HEADINGS @ strides, -turns)
  views = np.array([rules.view_area(f) for f in range(4)]) @ strides
  is_window = rules.view_shape == (windows.SIDE, windows.SIDE)
  return kernel.Tables(
    grid=np.where(text == maps.WALL, kernel.WALL, kernel.FLOOR).astype("u1"),
    fixed_sites=fixed_sites,
    site_kinds=site_kinds,
    scatter_cells=np.flatnonzero(text == maps.FLOOR),
    start_cells=np.flatnonzero(text == start),
    open_cells=np.flatnonzero(text != maps.WALL),
    moves=moves.ravel(),
    view_offsets=views,
    view_corners=views.min(axis=1) if is_window else np.zeros(0, views.dtype),
    tag_offsets=np.array([rules.tag_area(f) for f in range(4)]) @ strides,
    tag_distances=np.square(rules.tag_area(0)).sum(axis=1),
    initial_inventory=np.array(rules.initial_inventory, np.int32),
    payoff=np.array(rules.payoff, np.float64, order="C"),
    width=padded_map.shape[1],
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
  games = np.zeros(num_games, kernel.GAME_RECORD)
  generator = np.random.PCG64(seeding.derive(seed, "games"))
  games["rng"] = generator.random_raw(num_games)
  return kernel.State(
    games=games,
    players=np.zeros(seats, kernel.PLAYER_RECORD),
    grid=np.zeros((num_games, len(tables.grid)), np.uint8),
    sites=np.zeros((num_games, len(tables.site_kinds)), np.int32),
    inventory=np.zeros((*seats, 3), np.int32),
    statistics=np.zeros((*seats, len(rules_lib.STATISTICS)), np.float32),
  )
