"""Every decision of a small OpenSpiel game, as its player comes to it."""

from collections.abc import Iterator
import dataclasses
import itertools
import math
import random
from typing import Any

import numpy as np
import pyspiel

from opre.core import errors
from opre.core import game as game_lib
from opre.environments.openspiel import states

MAX_HISTORIES = 1_000_000  # Leduc poker has 9,457, and liar's dice 294,883.

_MAX_NUMBERS = 250e6  # In the observations of all histories together.
_PROBES = 200
_LEEWAY = 3  # How many times too low the probes' estimate may turn out to be.
_ROWS = 4096
_NONE = (-1, -1)  # What comes before a player's first decision.

Key = tuple[int, str]  # A player, and OpenSpiel's information state string.


@dataclasses.dataclass(frozen=True)
class Decisions:
  """The S information states at which a player moves.

  Attributes:
    game: OpenSpiel's.
    keys: Each state's player and name.
    observation: Arrays [S, ...], as our policies get them.
    previous: int [S, 2], the same player's last decision and its action there,
      or -1.
    depth: int [S], how many decisions that player has made before.
  """

  game: pyspiel.Game
  keys: list[Key]
  observation: game_lib.Observation
  previous: np.ndarray
  depth: np.ndarray

  def histories(
    self,
  ) -> Iterator[tuple[np.ndarray, game_lib.Observation, np.ndarray]]:
    """Yields states [N], their turns [T, N, ...] and actions [T - 1, N]."""
    for depth in np.unique(self.depth):
      alike = np.flatnonzero(self.depth == depth)
      for rows in np.array_split(alike, math.ceil(len(alike) / _ROWS)):
        turns = [rows]
        for _ in range(depth):
          turns.insert(0, self.previous[turns[0], 0])
        path = np.array(turns)
        seen = {name: array[path] for name, array in self.observation.items()}
        yield rows, seen, self.previous[path[1:], 1]


def movers(state: pyspiel.State) -> list[int]:
  """Returns the players who choose an action in a state."""
  if state.is_simultaneous_node():
    return [p for p in range(state.num_players()) if state.legal_actions(p)]
  return [state.current_player()] if state.is_player_node() else []


def walk(game: pyspiel.Game, limit: int = MAX_HISTORIES) -> Decisions:
  """Visits every history of a game that has about `limit` of them at most.

  Raises:
    UserError: The game is larger, or has no best response that can be computed.
  """
  kind = game.get_type()
  if kind.chance_mode == kind.ChanceMode.SAMPLED_STOCHASTIC:
    raise errors.UserError("it does not list its chance outcomes")
  if not kind.provides_information_state_string:
    raise errors.UserError("OpenSpiel does not name its information states")
  observer = states.Observer(game)
  limit = min(limit, int(_MAX_NUMBERS / observer.source.tensor.size))
  too_large = errors.UserError(f"it has more than {limit:,} histories")
  if _seems_larger(game, limit):
    raise too_large

  index: dict[Key, int] = {}
  observations: list[game_lib.Observation] = []
  previous: list[tuple[int, int]] = []
  depth: list[int] = []
  stack = [(game.new_initial_state(), [_NONE] * game.num_players())]
  for _ in range(_LEEWAY * limit):
    if not stack:
      break
    state, last = stack.pop()
    now = {}
    for p in movers(state):
      seen = observer.observe(state, p)
      key = p, state.information_state_string(p)
      now[p] = s = index.setdefault(key, len(index))
      if s == len(previous):
        observations.append(seen)
        previous.append(last[p])
        depth.append(0 if last[p] == _NONE else depth[last[p][0]] + 1)
      elif previous[s] != last[p] or any(
        x.tobytes() != observations[s][k].tobytes() for k, x in seen.items()
      ):
        raise errors.UserError(
          "its information states leave out what a player has seen or done"
        )
    for actions in itertools.product(*_choices(state)):
      after = [
        (now[p], actions[p % len(actions)]) if p in now else before
        for p, before in enumerate(last)
      ]
      stack.append((_child(state, actions), after))
  if stack:
    raise too_large
  arrays = {
    name: np.array([each[name] for each in observations], spec.dtype)
    for name, spec in observer.spec.items()
  }
  return Decisions(
    game, list(index), arrays, np.array(previous, np.int32), np.array(depth)
  )


def _choices(state: pyspiel.State) -> list[list[int]]:
  """Returns the actions of whoever moves, or of every player if all do."""
  if not state.is_simultaneous_node():
    return [state.legal_actions()]
  return [state.legal_actions(p) or [0] for p in range(state.num_players())]


def _child(state: pyspiel.State, actions: Any) -> pyspiel.State:
  if not state.is_simultaneous_node():
    return state.child(actions[0])
  child = state.clone()
  child.apply_actions(list(actions))
  return child


def _seems_larger(game: pyspiel.Game, limit: int) -> bool:
  """Estimates the number of histories from random episodes (Knuth, 1975)."""
  rng, total = random.Random(0), 0
  for _ in range(_PROBES):
    state, width = game.new_initial_state(), 1
    while not state.is_terminal():
      choices = _choices(state)
      width *= math.prod(map(len, choices))
      if (total := total + width) > _PROBES * limit:
        return True
      state = _child(state, [rng.choice(each) for each in choices])
  return False
