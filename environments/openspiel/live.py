"""Plays any OpenSpiel game, on states that are stepped one after another."""

from collections.abc import Sequence
import random

import numpy as np
import pyspiel

from opre.environments.openspiel import states as states_lib

_CHANCE = int(pyspiel.PlayerId.CHANCE)
_TERMINAL = int(pyspiel.PlayerId.TERMINAL)


class Walker:
  """A `batches.Walker`, with a game and a random generator for each episode."""

  def __init__(
    self, games: Sequence[pyspiel.Game], generators: Sequence[random.Random]
  ):
    self._games, self._uniforms = games, [each.random for each in generators]
    self._states: list[pyspiel.State] = [None] * len(games)
    self._movers = [_TERMINAL] * len(games)
    self._reader = states_lib.Reader(games[0], len(games))

  def state(self, g: int) -> pyspiel.State:
    return self._states[g]

  def move(
    self, games: np.ndarray, actions: np.ndarray, restart: np.ndarray
  ) -> states_lib.Positions:
    states, movers = self._states, self._movers
    indices, chosen, restarts = (
      games.tolist(),
      actions.tolist(),
      restart.tolist(),
    )
    for g in indices:
      state = states[g]
      if restarts[g]:
        state = states[g] = self._games[g].new_initial_state()
      elif movers[g] >= 0:
        state.apply_action(chosen[g][movers[g]])
      else:
        state.apply_actions(chosen[g])
      while (mover := state.current_player()) == _CHANCE:
        left = self._uniforms[g]()
        for outcome, probability in state.chance_outcomes():  # noqa: B007
          if (left := left - probability) < 0:
            break
        state.apply_action(outcome)
      movers[g] = mover
    self._reader.read(states, movers, indices)
    now = self._reader.positions
    observation = {
      name: array.copy() for name, array in now.observation.items()
    }
    return states_lib.Positions(observation, *(x.copy() for x in now[1:]))
