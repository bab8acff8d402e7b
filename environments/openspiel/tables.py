"""Plays a small OpenSpiel game from a table of its whole tree.

All episodes then move in a few array look-ups, with no call to OpenSpiel.
"""

from collections.abc import Sequence
import random
from typing import NamedTuple

import numpy as np
import pyspiel

from opre.environments.openspiel import states as states_lib

_MAX_NODES = 20_000  # Leduc poker has 9,457.
_MAX_BYTES = 50e6


class Table(NamedTuple):
  """The N nodes of a game's tree. The first is its root.

  Attributes:
    states: OpenSpiel's own.
    movers: int [N], as `current_player` gives them.
    children: int [N, branches], by action, or at chance in order of outcome.
    thresholds: [N, outcomes], the running sum of the outcomes' probabilities.
      The last of them, and any padding, is infinite.
    positions: What the players have at each node that is not one of chance.
  """

  states: list[pyspiel.State]
  movers: np.ndarray
  children: np.ndarray
  thresholds: np.ndarray
  positions: states_lib.Positions


def tabulate(game: pyspiel.Game) -> Table | None:
  """Returns None for a game that is too large, or is not a plain tree."""
  kind = game.get_type()
  if (
    kind.dynamics != kind.Dynamics.SEQUENTIAL
    or kind.chance_mode == kind.ChanceMode.SAMPLED_STOCHASTIC
  ):
    return None
  width = max(game.num_distinct_actions(), game.max_chance_outcomes())
  size = states_lib.Observer(game).source.tensor.size
  node_bytes = game.num_players() * (4 * size + width) + 16 * width
  limit = min(_MAX_NODES, _MAX_BYTES / node_bytes)

  # Breadth first, so that a large game shows itself after few states are made.
  edges: list[tuple[int, int, int]] = []  # Parent, branch, and action.
  states, odds = [game.new_initial_state()], {}
  for node, state in enumerate(states):
    if state.is_chance_node():
      outcomes, odds[node] = zip(*state.chance_outcomes(), strict=True)
      edges += [(node, i, outcome) for i, outcome in enumerate(outcomes)]
    else:
      edges += [(node, action, action) for action in state.legal_actions()]
    if len(edges) >= limit:
      return None
    if node < len(edges):
      parent, _, action = edges[node]
      states.append(states[parent].child(action))

  parents, branches, _ = np.array(edges, int).reshape(-1, 3).T
  children = np.zeros((len(states), branches.max(initial=0) + 1), int)
  children[parents, branches] = 1 + np.arange(len(edges))
  most = max(map(len, odds.values()), default=1)
  thresholds = np.full((len(states), most), np.inf)
  for node, probabilities in odds.items():
    thresholds[node, : len(probabilities) - 1] = np.cumsum(probabilities[:-1])
  movers = [state.current_player() for state in states]
  reader = states_lib.Reader(game, len(states))
  reader.read(states, movers, [n for n in range(len(states)) if n not in odds])
  return Table(states, np.array(movers), children, thresholds, reader.positions)


class Walker:
  """A `batches.Walker` that plays the same episodes as `live.Walker`."""

  def __init__(self, table: Table, generators: Sequence[random.Random]):
    self._table, self._uniforms = table, [each.random for each in generators]
    self._is_chance = table.movers == int(pyspiel.PlayerId.CHANCE)
    self._nodes = np.zeros(len(generators), int)

  def state(self, g: int) -> pyspiel.State:
    return self._table.states[self._nodes[g]]

  def move(
    self, games: np.ndarray, actions: np.ndarray, restart: np.ndarray
  ) -> states_lib.Positions:
    table, nodes = self._table, self._nodes
    going = games[~restart[games]]
    at = nodes[going]
    nodes[going] = table.children[at, actions[going, table.movers[at]]]
    nodes[restart] = 0
    while len(games := games[self._is_chance[nodes[games]]]):
      at, drawn = nodes[games], [self._uniforms[g]() for g in games.tolist()]
      passed = np.array(drawn)[:, None] < table.thresholds.take(at, 0)
      nodes[games] = table.children[at, passed.argmax(axis=1)]
    observation, *rest = table.positions
    return states_lib.Positions(
      {name: array.take(nodes, 0) for name, array in observation.items()},
      *(array.take(nodes, 0) for array in rest),
    )
