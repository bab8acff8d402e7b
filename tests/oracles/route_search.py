"""Finds a way through a platformer level by trying every action."""

import heapq

import numpy as np

from opre.core import jit
from opre.core import transfer
from opre.environments.platformer import levels
from opre.environments.platformer import physics
from opre.environments.platformer import zones


def route(name, version, actions=tuple(range(8)), forwards_only=False):
  """Returns actions that finish the level if none sticks, or else None."""
  mechanics = np.array(zones.get(levels.zone_index(name)).mechanics, np.int32)
  tiles = levels.tiles(name, version).copy()
  found = _search(tiles, mechanics, np.array(actions), forwards_only)
  return found[::-1] or None


@jit.cached
def _search(tiles, mechanics, actions, forwards_only):
  """Always goes on from the rightmost state. Similar states count as one."""
  first = np.zeros(physics.BODY_SIZE, np.int32)
  physics.start(first)
  bodies, parents, taken = [first], [-1], [-1]
  frontier, seen = [(0, 0)], {-1}
  while frontier:
    node = heapq.heappop(frontier)[1]
    for action in actions:
      body, outcome = bodies[node].copy(), physics.ALIVE
      for _ in range(transfer.FRAME_SKIP):
        if outcome == physics.ALIVE:
          outcome = physics.advance(body, tiles, mechanics, action)
      if outcome == physics.FINISHED:
        path = [action]
        while node:
          path.append(taken[node])
          node = parents[node]
        return path
      if forwards_only and body[physics.X] < bodies[node][physics.X]:
        continue
      key = 0
      for value, grain in zip(body, (32, 32, 4, 16, 1, 4, 1)):  # noqa: B905
        key = key * 509 + value // grain
      if outcome == physics.ALIVE and key not in seen:
        seen.add(key)
        heapq.heappush(frontier, (-np.int64(body[physics.X]), len(bodies)))
        bodies.append(body)
        parents.append(node)
        taken.append(action)
  return taken[:0]
