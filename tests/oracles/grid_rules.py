"""A plain, slow model of the built-in games, which shares no code with them.

It draws no random numbers. It lists everything that a step may lead to, and
checks that what a game did is on that list. `rules` is `spec.rules`.
"""

import copy
import dataclasses
import itertools
import math

KINDS = {"r": 2, "p": 3, "s": 4}
FORWARD = {0: (-1, 0), 1: (0, 1), 2: (1, 0), 3: (0, -1)}
# Action: (cells ahead, cells to the right).
MOVES = {1: (1, 0), 2: (-1, 0), 3: (0, -1), 4: (0, 1)}


@dataclasses.dataclass
class Player:
  cell: tuple
  facing: int
  inventory: list
  frozen: int = 0
  next_shot: int = 0  # The first step in which it may tag.
  collected: list = dataclasses.field(default_factory=lambda: [0, 0, 0])
  confrontations: int = 0
  victories: int = 0
  tags: int = 0
  scouted: int = 0
  reward: float = 0.0
  engaged: bool = False
  lost: bool = False

  def relative(self, ahead, right):
    forward, side = FORWARD[self.facing], FORWARD[(self.facing + 1) % 4]
    return tuple(
      self.cell[i] + ahead * forward[i] + right * side[i] for i in range(2)
    )


class Model:
  """Follows one episode from its first scene."""

  def __init__(self, rules, scene):
    self.rules = rules
    self.marks = {
      (row, column): mark
      for row, line in enumerate(rules["map"].split("\n"))
      for column, mark in enumerate(line)
      if mark != "#"
    }
    self.steps = 0
    self.ended_by_hit = False
    self.resources = _resources(scene)
    self.sites = set(self.resources)
    self.players = [
      Player(tuple(cell), facing, list(rules["initial_inventory"]))
      for cell, facing in zip(
        scene.position.tolist(), scene.facing.tolist(), strict=True
      )
    ]
    self._check_start()

  def _check_start(self):
    marked = {cell for cell, mark in self.marks.items() if mark in "rps?"}
    scattered = self.sites - marked
    assert marked <= self.sites
    assert len(scattered) == self.rules["scattered_sites"]
    assert all(self.marks[cell] == "." for cell in scattered)
    for cell, code in self.resources.items():
      assert code == KINDS.get(self.marks[cell], code)
    cells = {player.cell for player in self.players}
    assert len(cells) == self.rules["num_players"]
    assert not cells & self.sites
    start = "@" if "@" in self.rules["map"] else "."
    assert all(self.marks[cell] == start for cell in cells)

  @property
  def over(self):
    return self.ended_by_hit or self.steps == self.rules["max_steps"]

  @property
  def discount(self):
    cut_off = self.rules["cut_off"] and not self.ended_by_hit
    return float(cut_off or not self.over)

  def view(self, viewer):
    rules = self.rules
    return [
      [
        self._code(viewer, viewer.relative(ahead, right))
        for right in range(-rules["view_left"], rules["view_right"] + 1)
      ]
      for ahead in range(rules["view_ahead"], -rules["view_behind"] - 1, -1)
    ]

  def _code(self, viewer, cell):
    for other in self.players:
      if other.cell == cell and other is not viewer:
        return 9 if other.frozen else 5 + (other.facing - viewer.facing) % 4
    return self.resources.get(cell, 0) if cell in self.marks else 1

  def statistics(self, player):
    return [
      *player.collected,
      max(player.collected),
      player.confrontations,
      player.victories,
      player.tags,
      player.scouted,
    ]

  def follow(self, actions, scene, rewards):
    """Takes the step that leads to `scene`, which must be a legal outcome."""
    for order in itertools.permutations(range(len(self.players))):
      moved = self._copy()
      moved.steps += 1
      taggers = moved._move(order, actions)
      for outcome in moved._tag(taggers):
        if outcome._settle(scene, rewards):
          vars(self).update(vars(outcome))
          return
    raise AssertionError(
      f"{actions} cannot lead from {self.players} to {scene}, {rewards}"
    )

  def _copy(self):
    other = copy.copy(self)
    other.resources = dict(self.resources)
    other.players = [
      dataclasses.replace(
        p, inventory=list(p.inventory), collected=list(p.collected)
      )
      for p in self.players
    ]
    return other

  def _move(self, order, actions):
    taggers = []
    for seat in order:
      player, action = self.players[seat], actions[seat]
      player.reward, player.engaged, player.lost = 0.0, False, False
      if player.frozen:
        continue
      if action in MOVES:
        cell = player.relative(*MOVES[action])
        if cell in self.marks and all(p.cell != cell for p in self.players):
          player.cell = cell
          if cell in self.resources:
            kind = self.resources.pop(cell) - 2
            player.inventory[kind] += 1
            player.collected[kind] += 1
      elif action in (5, 6):
        player.facing = (player.facing + (1 if action == 6 else -1)) % 4
      elif action == 7 and self.steps >= player.next_shot:
        player.next_shot = self.steps + self.rules["tag_cooldown"] + 1
        player.tags += 1
        taggers.append(seat)
    return taggers

  def _covers(self, tagger, cell):
    length, side = self.rules["tag_ahead"], self.rules["tag_side"]
    for ahead in range(length + 1):
      for right in range(-side, side + 1):
        if tagger.relative(ahead, right) == cell:
          if self.rules["tag_shape"] == "box":
            return ahead > 0
          return 0 < ahead + abs(right) <= length
    return False

  def _tag(self, taggers):
    """Yields each way in which the taggers, in this order, find targets."""
    if not taggers:
      yield self
      return
    tagger = self.players[taggers[0]]
    distances = {
      seat: math.dist(tagger.cell, other.cell)
      for seat, other in enumerate(self.players)
      if not (tagger.engaged or other.engaged or other.frozen)
      and self._covers(tagger, other.cell)
    }
    if not distances:
      yield from self._tag(taggers[1:])
    for seat, distance in distances.items():
      if math.isclose(distance, min(distances.values())):
        branch = self._copy()
        branch._confront(branch.players[taggers[0]], branch.players[seat])
        yield from branch._tag(taggers[1:])

  def _confront(self, one, two):
    for own, other in ((one, two), (two, one)):
      total = sum(
        own.inventory[a] * self.rules["payoff"][a][b] * other.inventory[b]
        for a in range(3)
        for b in range(3)
      )
      own.reward = total and total / (self._norm(own) * self._norm(other))
      own.engaged = True
      own.confrontations += 1
      own.victories += own.reward > 0
    one.lost, two.lost = one.reward < two.reward, two.reward < one.reward

  def _norm(self, player):
    if self.rules["norm"] == "l1":
      return sum(player.inventory)
    return math.hypot(*player.inventory)

  def _settle(self, scene, rewards):
    """Ends the step with `scene`'s chance events, if they are legal."""
    hit = any(player.engaged for player in self.players)
    self.ended_by_hit = hit and self.rules["hit_ends_episode"]
    cells = [tuple(cell) for cell in scene.position.tolist()]
    if not self.ended_by_hit:
      for seat, player in enumerate(self.players):
        player.frozen = max(player.frozen - 1, 0)
        if player.engaged:
          player.inventory = list(self.rules["initial_inventory"])
        if player.lost:
          player.frozen = self.rules["freeze_steps"]
          player.cell, player.facing = cells[seat], int(scene.facing[seat])
          if player.cell not in self.marks or player.cell in self.resources:
            return False
      shown, chance = _resources(scene), self.rules["regrow_probability"]
      for cell in self.sites - set(self.resources) - set(cells):
        if chance == 1 or (chance and cell in shown):
          self.resources[cell] = KINDS.get(self.marks[cell], shown.get(cell))
    for player in self.players:
      player.scouted += any(c >= 5 for row in self.view(player) for c in row)
    return (
      len(set(cells)) == len(cells)
      and self.resources == _resources(scene)
      and all(
        player.cell == cells[seat]
        and player.facing == scene.facing[seat]
        and player.inventory == scene.inventory[seat].tolist()
        and player.frozen == scene.frozen[seat]
        and player.engaged == scene.engaged[seat]
        and math.isclose(player.reward, rewards[seat], rel_tol=1e-6)
        for seat, player in enumerate(self.players)
      )
    )


def _resources(scene):
  return {
    (row, column): code
    for row, line in enumerate(scene.cells.tolist())
    for column, code in enumerate(line)
    if code in KINDS.values()
  }
