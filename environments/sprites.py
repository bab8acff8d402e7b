"""The colours and shapes of the pictures.

The hues are Okabe and Ito's, which suit colour-blind readers, and nothing is
told apart by hue alone: resources differ in shape, and players carry numbers.
"""

import functools

from PIL import Image
from PIL import ImageDraw
from PIL import ImageFont

Colour = tuple[int, int, int]

BACKGROUND = (16, 20, 24)
FLOOR = (32, 36, 44)
IN_VIEW = (60, 68, 80)
TAGGED = (104, 84, 16)
WALL = (96, 104, 116)
TEXT = (236, 236, 236)
FROZEN = (152, 160, 168)
RESOURCES = ((213, 94, 0), (86, 180, 233), (240, 228, 66))
PLAYERS = ((255, 255, 255), (204, 121, 167), (0, 158, 115), (230, 159, 0))

_SIDE = 96  # Shapes are drawn this large, and shrunk for smooth edges.


def player_colour(seat: int) -> Colour:
  """Seat 0 has a colour to itself, and the rest share the others."""
  return PLAYERS[seat and 1 + (seat - 1) % (len(PLAYERS) - 1)]


@functools.cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
  return ImageFont.load_default(size)


@functools.cache
def resource(kind: int, size: int) -> Image.Image:
  """Returns the mask of a stone, a sheet or a pair of scissors."""
  mask = Image.new("L", (_SIDE, _SIDE))
  draw = ImageDraw.Draw(mask)
  if kind == 0:
    draw.ellipse((16, 16, 80, 80), 255)
  elif kind == 1:
    draw.polygon([(22, 12), (56, 12), (74, 30), (74, 84), (22, 84)], 255)
  else:
    for tip, handle in ((22, 68), (74, 28)):
      draw.line((tip, 10, handle, 66), 255, 12)
    for handle in (28, 68):
      draw.ellipse((handle - 16, 58, handle + 16, 90), 0, 255, 9)
  return mask.resize((size, size), Image.Resampling.BOX)


@functools.cache
def player(facing: int | None, label: str, size: int) -> Image.Image:
  """Returns the mask of a pointer, or with no facing of a frozen block."""
  mask = Image.new("L", (_SIDE, _SIDE))
  if facing is None:
    ImageDraw.Draw(mask).rounded_rectangle((8, 8, 88, 88), 14, 255)
  else:
    outline = [(48, 0), (86, 48), (86, 88), (10, 88), (10, 48)]
    ImageDraw.Draw(mask).polygon(outline, 255)
    mask = mask.rotate(-90 * facing)
  ImageDraw.Draw(mask).text((48, 50), label, 0, font(52), "mm", stroke_width=2)
  return mask.resize((size, size), Image.Resampling.BOX)


@functools.cache
def palette() -> Image.Image:
  """Returns every ink blended into every ground, as a palette for GIFs."""
  colours = [WALL, BACKGROUND, FLOOR, IN_VIEW, TAGGED]
  for ink in (TEXT, FROZEN, *RESOURCES, *PLAYERS):
    colours.append(ink)
    for ground in (BACKGROUND, FLOOR, IN_VIEW, TAGGED):
      for part in range(1, 7):
        red, green, blue = (
          low + (high - low) * part // 7
          for low, high in zip(ground, ink, strict=True)
        )
        colours.append((red, green, blue))
  image = Image.new("P", (1, 1))
  image.putpalette([value for colour in colours for value in colour])
  return image
