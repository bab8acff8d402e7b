"""Draws a scene: the map above, and each player's view and inventory below."""

from collections.abc import Sequence

import numpy as np
from PIL import Image
from PIL import ImageDraw

from opre.environments import scenes
from opre.environments import sprites
from opre.environments.grid import rules

_CELL = 20  # Pixels, unless the map or the view would grow past the next two.
_MAX_MAP = 1040
_MAX_VIEW = 130
_GAP = 10
_LINE = 20
_TEXT = 13
_COUNTS = 84  # The width of an inventory.


def render(
  scene: scenes.Scene,
  names: Sequence[str] = (),
  returns: Sequence[float] | np.ndarray = (),
) -> np.ndarray:
  """Returns uint8 [height, width, 3]. The size depends only on the rules.

  Args:
    scene: What to draw.
    names: The players' names, if they are to be shown.
    returns: Their returns so far, likewise.
  """
  board = Image.fromarray(render_map(scene))
  num_players = len(scene.facing)
  views = [Image.fromarray(render_view(scene, p)) for p in range(num_players)]
  least = views[0].width + _COUNTS + _GAP
  width = max(board.width, least + _GAP)
  columns = min(num_players, (width - _GAP) // least)
  panel_width = (width - _GAP) // columns
  panel_height = _LINE + 4 + max(views[0].height, 4 * _LINE) + _GAP
  top = board.height + _LINE + _GAP
  height = top + -(-num_players // columns) * panel_height
  image = Image.new("RGB", (width, height), sprites.BACKGROUND)
  image.paste(board, ((width - board.width) // 2, 0))
  clock = f"step {scene.steps} of {scene.rules.max_steps}"
  _write(image, (_GAP, board.height + 4), clock, sprites.FROZEN)
  for p, view in enumerate(views):
    panel = Image.new(
      "RGB", (panel_width - _GAP, panel_height), sprites.BACKGROUND
    )
    panel.paste(sprites.player_colour(p), (0, 0), sprites.player(0, str(p), 20))
    _write(panel, (_LINE + 4, 0), names[p] if names else f"player {p}")
    panel.paste(view, (0, _LINE + 4))
    x, y = view.width + 6, _LINE + 4
    for kind, count in enumerate(scene.inventory[p]):
      mask = sprites.resource(kind, _LINE)
      panel.paste(sprites.RESOURCES[kind], (x, y + kind * _LINE), mask)
      _write(panel, (x + _LINE + 4, y + kind * _LINE), str(count))
    if len(returns):
      _write(panel, (x, y + 3 * _LINE), f"total {returns[p]:+z.4g}")
    row, column = divmod(p, columns)
    image.paste(panel, (_GAP + column * panel_width, top + row * panel_height))
  return np.array(image)


def render_map(scene: scenes.Scene) -> np.ndarray:
  """Returns the map alone, with what players see lit and what they tag gold."""
  ground = np.full((*scene.cells.shape, 3), sprites.FLOOR, np.uint8)
  for p in range(len(scene.facing)):
    ground[scene.in_view(p)] = sprites.IN_VIEW
  ground[scene.tagged] = sprites.TAGGED
  cells = np.pad(scene.cells, 1, constant_values=rules.Cell.WALL)
  size = min(_CELL, _MAX_MAP // max(cells.shape))
  image = _terrain(cells, np.pad(ground, ((1, 1), (1, 1), (0, 0))), size)
  for p, (row, column) in enumerate((scene.position + 1).tolist()):
    facing = None if scene.frozen[p] else int(scene.facing[p])
    colour = sprites.FROZEN if scene.frozen[p] else sprites.player_colour(p)
    mask = sprites.player(facing, str(p), size)
    image.paste(colour, (column * size, row * size), mask)
  return np.array(image)


def render_view(scene: scenes.Scene, player: int) -> np.ndarray:
  """Returns what `player` observes, with itself drawn in, facing up."""
  view = scene.view[player]
  size = min(_CELL, _MAX_VIEW // max(view.shape))
  ground = np.full((*view.shape, 3), sprites.IN_VIEW, np.uint8)
  image = _terrain(view, ground, size)
  for row, column in np.argwhere(view >= rules.Cell.FACING_SAME).tolist():
    code = int(view[row, column])
    frozen = code == rules.Cell.FROZEN
    facing = None if frozen else code - rules.Cell.FACING_SAME
    # A view does not say who another player is.
    mask = sprites.player(facing, "", size)
    image.paste(sprites.FROZEN, (column * size, row * size), mask)
  own = (scene.rules.view_left * size, scene.rules.view_ahead * size)
  mask = sprites.player(None if scene.frozen[player] else 0, str(player), size)
  image.paste(sprites.player_colour(player), own, mask)
  return np.array(image)


def _terrain(cells: np.ndarray, ground: np.ndarray, size: int) -> Image.Image:
  """Draws the walls and resources of `cells` over a colour for each cell."""
  pixels = ground.repeat(size, axis=0).repeat(size, axis=1)
  pixels[::size] = pixels[:, ::size] = sprites.BACKGROUND
  image = Image.fromarray(pixels)
  solid = (cells >= rules.Cell.WALL) & (cells <= rules.Cell.SCISSORS)
  for row, column in np.argwhere(solid).tolist():
    box = (column * size, row * size, (column + 1) * size, (row + 1) * size)
    kind = int(cells[row, column]) - rules.Cell.ROCK
    if kind < 0:
      image.paste(sprites.WALL, box)
    else:
      image.paste(sprites.RESOURCES[kind], box, sprites.resource(kind, size))
  return image


def _write(
  image: Image.Image,
  corner: tuple[int, int],
  text: str,
  colour: sprites.Colour = sprites.TEXT,
) -> None:
  """Writes one line. If it is too long, its end is kept."""
  font = sprites.font(_TEXT)
  text = " ".join(text[-80:].split())
  while len(text) > 4 and font.getlength(text) > image.width - corner[0]:
    text = "..." + text[4:]
  position = (corner[0], corner[1] + _LINE // 2)
  ImageDraw.Draw(image).text(position, text, colour, font, "lm")
