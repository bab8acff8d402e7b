"""Draws a scene as characters, two a cell."""

from typing import NamedTuple

import numpy as np

from opre.environments import scenes
from opre.environments.grid import rules

_POINTERS = "^>v<"
_FROZEN = "*"


class Glyph(NamedTuple):
  """A cell. Its first character is enough where space is short."""

  text: str
  style: str  # A resource, "floor", "seen", "tagged", "wall", "own" or "other".


_TERRAIN = (
  Glyph(". ", "floor"),
  Glyph("##", "wall"),
  *(Glyph(f"{name[0].upper()} ", name) for name in rules.RESOURCES),
)
_SEEN = Glyph(". ", "seen")
_TAGGED = Glyph("+ ", "tagged")


def whole_map(scene: scenes.Scene, player: int) -> list[list[Glyph]]:
  """Returns the map with its walls, and with `player`'s view marked."""
  cells = np.pad(scene.cells, 1, constant_values=rules.Cell.WALL)
  glyphs = [[_TERRAIN[code] for code in row] for row in cells]
  floor = scene.cells == rules.Cell.FLOOR
  for area, glyph in ((scene.in_view(player), _SEEN), (scene.tagged, _TAGGED)):
    for row, column in np.argwhere(area & floor) + 1:
      glyphs[row][column] = glyph
  for p, (row, column) in enumerate(scene.position + 1):
    pointer = _FROZEN if scene.frozen[p] else _POINTERS[scene.facing[p]]
    style = "own" if p == player else "other"
    glyphs[row][column] = Glyph(f"{pointer}{p:x}", style)
  return glyphs


def own_view(scene: scenes.Scene, player: int) -> list[list[Glyph]]:
  """Returns only what `player` observes, with itself drawn in, facing up."""
  others = [Glyph(f"{pointer} ", "other") for pointer in _POINTERS + _FROZEN]
  by_code = [_SEEN, *_TERRAIN[1:], *others]
  glyphs = [[by_code[code] for code in row] for row in scene.view[player]]
  top, left = scene.rules.view_ahead, scene.rules.view_left
  if scene.fired[player] and not scene.moved[player]:
    reach = scene.rules.tag_area(0)
    for row, column in np.argwhere(scene.view[player] == rules.Cell.FLOOR):
      if (row - top, column - left) in reach:
        glyphs[row][column] = _TAGGED
  pointer = _FROZEN if scene.frozen[player] else _POINTERS[0]
  glyphs[top][left] = Glyph(f"{pointer}{player:x}", "own")
  return glyphs
