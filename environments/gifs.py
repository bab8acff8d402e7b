"""Writes pictures of a built-in game as an animated GIF."""

from collections.abc import Iterable, Iterator
import os
import pathlib

import numpy as np
from PIL import Image

from opre.core import errors
from opre.environments import sprites
from opre.io import gif
from opre.runs import destinations

# Browsers slow down any GIF that is faster than 50 frames a second.
MIN_SPEED, SPEED, MAX_SPEED = 0.1, 10.0, 50.0

_MAX_PIXELS = 10**9  # Over all frames, since the encoder keeps them in memory.
_PAUSE_SECONDS = 1.5
_MARK = b"Made by opre.\n"  # How the comment of each of our GIFs begins.


def _is_ours(path: pathlib.Path) -> bool:
  with Image.open(path, formats=["GIF"]) as image:
    return image.info["comment"].startswith(_MARK)


KIND = destinations.Kind("recording", _is_ours)


def max_frames(frame: np.ndarray) -> int:
  """Returns how many pictures of this size a GIF may have."""
  return _MAX_PIXELS // (frame.shape[0] * frame.shape[1])


def write(
  path: str | os.PathLike[str],
  frames: Iterable[np.ndarray],
  speed: float = SPEED,
  any_colours: bool = False,
  label: str = "",
) -> None:
  """Writes what `encode` returns, over nothing but an earlier recording."""
  destinations.write(path, KIND, encode(frames, speed, any_colours, label))


def encode(
  frames: Iterable[np.ndarray],
  speed: float = SPEED,
  any_colours: bool = False,
  label: str = "",
) -> bytes:
  """Returns a looping GIF that rests on its last frame.

  Args:
    frames: Pictures of one size, from `rendering`.
    speed: Frames a second.
    any_colours: For pictures from elsewhere, which each get their own palette.
    label: What is shown, for the comment in the file.
  """
  if not MIN_SPEED <= speed <= MAX_SPEED:
    raise errors.UserError(
      f"A GIF's speed is from {MIN_SPEED} to {MAX_SPEED:g}, not {speed}."
    )
  palette = None if any_colours else sprites.palette()
  images = _images(frames, pause=round(_PAUSE_SECONDS * speed))
  comment = _MARK + label.encode()
  return gif.encode(images, palette, round(1000 / speed), comment)


def _images(frames: Iterable[np.ndarray], pause: int) -> Iterator[Image.Image]:
  image = None
  for index, frame in enumerate(frames):
    if index >= max_frames(frame):
      raise errors.UserError(
        f"A GIF of this size has at most {max_frames(frame):,} frames."
      )
    yield (image := Image.fromarray(frame))
  if image is None:
    raise errors.UserError("A GIF needs at least one frame.")
  yield from [image] * pause
