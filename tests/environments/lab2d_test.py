"""`rws_lab2d` beside the `running_with_scissors` level of DeepMind Lab2D.

Lab2D's state cannot be set, so ours is copied from it at each episode's start.
From there both take the same actions.
"""

import collections
import importlib.util
import unittest

from absl.testing import absltest
import numpy as np

from opre import environments
from opre.core import game as game_lib
from tests.oracles import grid_states

_ROWS, _COLUMNS = 13, 21
# Our actions as Lab2D's (move, turn, fireZap).
_ACTIONS = [
  (0, 0, 0),
  (1, 0, 0),
  (3, 0, 0),
  (4, 0, 0),
  (2, 0, 0),
  (0, -1, 0),
  (0, 1, 0),
  (0, 0, 1),
]
# A cell of a layer is 0 or `1 + 4 * sprite + facing`.
_SELF, _OTHER = 21, 25
_CODES = np.zeros(45, np.uint8)
_CODES[[9, 41, 29, 17, 33]] = [1, 1, 2, 3, 4]  # Outside, wall, resources.
_CODES[_OTHER : _OTHER + 4] = [5, 6, 7, 8]


class _Lab2d:
  """Lab2D's first player sees the whole map, and its second the usual view."""

  def __init__(self):
    import dmlab2d
    from dmlab2d import runfiles_helper

    settings = {"levelName": "running_with_scissors", "numPlayers": "2"}
    for side in ("left", "right", "forward", "backward"):
      reach = _COLUMNS if side in ("left", "right") else _ROWS
      settings[f"avatars.player.1.view.{side}"] = str(reach)
    names = [
      f"{player}.{name}"
      for player in (1, 2)
      for name in ("LAYER", "REWARD", "INVENTORY")
    ]
    engine = dmlab2d.Lab2d(runfiles_helper.find(), settings)
    self._env = dmlab2d.Environment(engine, names, seed=0)

  def reset(self):
    self._read(self._env.reset())

  def step(self, actions):
    fields = ("move", "turn", "fireZap")
    command = {
      f"{player}.{field}": value
      for player, action in enumerate(actions, start=1)
      for field, value in zip(fields, _ACTIONS[action], strict=True)
    }
    self._read(self._env.step(command))

  def _read(self, timestep):
    seen = timestep.observation
    self.last = timestep.last()
    self.reward = np.array([seen["1.REWARD"], seen["2.REWARD"]])
    self.inventory = [
      seen["1.INVENTORY"].tolist(),
      seen["2.INVENTORY"].tolist(),
    ]
    self.second_view = _CODES[seen["2.LAYER"][..., :2].max(axis=2)]
    layer = seen["1.LAYER"]
    top, left = divmod(np.argmax(layer[..., 1] == 41), layer.shape[1])
    floor = layer[top + 1 : top + 1 + _ROWS, left + 1 : left + 1 + _COLUMNS]
    self.cells = _CODES[floor[..., 0]]
    pieces = floor[..., 1].ravel()
    found = sorted(np.flatnonzero(pieces).tolist(), key=pieces.__getitem__)
    self.position = [list(divmod(cell, _COLUMNS)) for cell in found]
    self.facing = (pieces[found] - [_SELF, _OTHER]).tolist()

  def agrees(self, scene):
    return (
      scene.position.tolist() == self.position
      and scene.facing.tolist() == self.facing
      and scene.inventory.tolist() == self.inventory
      and np.array_equal(scene.cells, self.cells)
    )


def _towards(scene, player):
  """Returns the move that brings `player` nearest to the other one."""
  rows, columns = (scene.position[1 - player] - scene.position[player]).tolist()
  if abs(rows) > abs(columns):
    heading = 2 if rows > 0 else 0
  else:
    heading = 1 if columns > 0 else 3
  return (1, 4, 2, 3)[(heading - scene.facing[player]) % 4]


@unittest.skipUnless(importlib.util.find_spec("dmlab2d"), "needs dmlab2d")
class Lab2dTest(absltest.TestCase):
  def test_matches_step_by_step(self):
    theirs = _Lab2d()
    ours = environments.make("rws_lab2d").batch(1, seed=0)
    rng = np.random.default_rng(0)
    counts = collections.Counter()
    while counts["steps"] < 50_000:
      self._episode(theirs, ours, rng, counts)
    print(dict(counts))
    least = {
      "pick-ups": 2000,
      "walls": 1000,
      "collisions": 1000,
      "other order": 50,
      "hits": 200,
      "paid hits": 100,
      "mutual hits": 2,
      "shots refused": 500,
      "time-outs": 2,
      "views": 5000,
    }
    for name, count in least.items():
      self.assertGreaterEqual(counts[name], count, name)

  def _episode(self, theirs, ours, rng, counts):
    theirs.reset()
    grid_states.step(ours, [0, 0], restart=True)
    rows = ours.spec.rules["map"].split("\n")
    for row, column in theirs.position:
      self.assertEqual(rows[row][column], "@")
    marks = np.array([list(row) for row in rows])
    fixed = marks != "?"
    np.testing.assert_array_equal(
      theirs.cells[fixed], ours.scene().cells[fixed]
    )
    self.assertTrue(theirs.cells[~fixed].all())
    grid_states.arrange(
      ours, theirs.position, theirs.facing, cells=theirs.cells
    )
    # Random players seldom meet, so in most episodes they also give chase.
    chase = rng.choice([0, 0.2, 0.5], p=[0.04, 0.48, 0.48])
    scene = ours.scene()
    while True:
      actions = [
        _towards(scene, p) if rng.random() < chase else int(rng.integers(8))
        for p in range(2)
      ]
      theirs.step(actions)
      before = scene
      frame, scene = self._follow(theirs, ours, before, actions, counts)
      self._count(before, actions, scene, counts)
      if theirs.facing[1] == 0:  # Lab2D's layers always face north.
        self.assertEqual(scene.view[1].tolist(), theirs.second_view.tolist())
        counts["views"] += 1
      mutual = all(
        scene.fired[p] and scene.in_reach(p)[tuple(scene.position[1 - p])]
        for p in range(2)
      )
      # The first known difference: Lab2D pays a mutual tag twice.
      error = theirs.reward - frame.reward[0] * (1 + mutual)
      self.assertLess(abs(error).max(), 1e-6)
      over = frame.step_type[0, 0] == game_lib.LAST
      if scene.engaged.any():
        counts["hits"] += 1
        counts["paid hits"] += bool(frame.reward.any())
        counts["mutual hits"] += bool(mutual and frame.reward.any())
        if not theirs.last:  # The second: it runs one step more.
          theirs.step([0, 0])
      else:
        counts["time-outs"] += int(over)
      self.assertEqual(over, theirs.last)
      if over:
        return

  def _follow(self, theirs, ours, before, actions, counts):
    """Steps our game, again if need be until it draws Lab2D's move order."""
    apart = abs(before.position[0] - before.position[1]).sum()
    order_matters = apart <= 2 and all(1 <= a <= 4 for a in actions)
    restore = order_matters and grid_states.save(ours)
    for attempt in range(40 if order_matters else 1):
      if attempt:
        restore()
      frame, scene = grid_states.step(ours, actions), ours.scene()
      if theirs.agrees(scene):
        counts["other order"] += attempt > 0
        return frame, scene
    self.fail(f"{actions} from {before}: {scene} is not {vars(theirs)}")

  def _count(self, before, actions, scene, counts):
    counts["steps"] += 1
    counts["pick-ups"] += int((scene.inventory - before.inventory).sum())
    for p, action in enumerate(actions):
      counts["shots refused"] += action == 7 and not scene.fired[p]
      row, column = scene.position[p].tolist()
      if 1 <= action <= 4 and [row, column] == before.position[p].tolist():
        heading = (scene.facing[p] + (0, 2, 3, 1)[action - 1]) % 4
        at_wall = (
          row == 0,
          column == _COLUMNS - 1,
          row == _ROWS - 1,
          not column,
        )
        counts["walls" if at_wall[heading] else "collisions"] += 1


if __name__ == "__main__":
  absltest.main()
