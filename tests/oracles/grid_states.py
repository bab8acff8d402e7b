"""Puts built-in games into chosen states, which their interface does not do."""

import numpy as np

from opre import environments
from opre.environments.grid import kernel


def arrange(games, position, facing, inventory=None, cells=None):
  """Gives every game of a batch the same players, and the same map if given."""
  state, margin = games._state, games._margin
  grid = state.grid.reshape(games.num_games, *games._map.shape)
  grid[grid >= kernel.PLAYER] = kernel.FLOOR
  if cells is not None:
    grid[:, margin:-margin, margin:-margin] = cells
  rows, columns = np.transpose(position) + margin
  grid[:, rows, columns] = kernel.PLAYER + np.arange(len(rows))
  state.players["cell"] = rows * grid.shape[2] + columns
  state.players["facing"] = facing
  if inventory is not None:
    state.inventory[:] = inventory


def staged(name, position, facing, inventory=None, num_games=1, **settings):
  """Returns a batch whose games have just begun with the players so placed."""
  game = environments.make(name, num_players=len(position), **settings)
  games = game.batch(num_games, seed=0)
  step(games, [0] * len(position), restart=True)
  arrange(games, position, facing, inventory)
  return games


def step(games, actions, restart=False):
  """Plays the same actions in every game."""
  actions = np.tile(actions, (games.num_games, 1))
  return games.advance(actions, np.full(games.num_games, restart))


def save(games):
  """Returns a function that undoes later steps, except for the random draws."""
  arrays = games._state._asdict()
  saved = {name: array.copy() for name, array in arrays.items()}

  def restore():
    saved["games"]["rng"] = arrays["games"]["rng"]
    for name, array in saved.items():
      arrays[name][...] = array

  return restore
