"""Writes pictures of a built-in game as an animated GIF."""

from collections.abc import Iterable
import io
import os
import pathlib

import numpy as np
from PIL import Image

from opre.core import errors
from opre.environments import sprites

# The encoder keeps every frame in memory, at a byte a pixel.
MAX_FRAMES = 2001
# Browsers slow down any GIF that is faster than 50 frames a second.
MIN_SPEED, MAX_SPEED = 0.1, 50.0

_PAUSE_MS = 1500


def write(
  path: str | os.PathLike[str], frames: Iterable[np.ndarray], speed: float = 10
) -> None:
  """Writes a looping GIF that rests on its last frame.

  Args:
    path: The file. It is untouched unless every frame could be encoded.
    frames: Pictures of one size, from `rendering`.
    speed: Frames a second.
  """
  if not MIN_SPEED <= speed <= MAX_SPEED:
    raise errors.UserError(
      f"A GIF's speed is from {MIN_SPEED} to {MAX_SPEED:g}, not {speed}."
    )
  images: list[Image.Image] = []
  for frame in frames:
    if len(images) == MAX_FRAMES:
      raise errors.UserError(f"A GIF has at most {MAX_FRAMES:,} frames.")
    # With one palette, only the pixels that change are stored.
    images.append(
      Image.fromarray(frame).quantize(
        palette=sprites.palette(), dither=Image.Dither.NONE
      )
    )
  if not images:
    raise errors.UserError("A GIF needs at least one frame.")
  durations = [round(1000 / speed)] * len(images)
  durations[-1] += _PAUSE_MS
  encoded = io.BytesIO()
  images[0].save(
    encoded,
    "GIF",
    save_all=True,
    append_images=images[1:],
    duration=durations,
    loop=0,
  )
  pathlib.Path(path).write_bytes(encoded.getvalue())
