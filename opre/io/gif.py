"""The one GIF encoder."""

from collections.abc import Iterable
import io

from PIL import Image


def encode(
  frames: Iterable[Image.Image],
  palette: Image.Image | None,
  milliseconds: int | list[int],
  comment: bytes = b"",
) -> bytes:
  """Returns a looping GIF, in which equal neighbours are merged.

  Args:
    frames: At least one, all of one size.
    palette: With one for all frames, only the pixels that change are stored.
      None gives each frame its own.
    milliseconds: For every frame, or for each.
    comment: Stored in the file.
  """
  images = (
    frame.quantize(palette=palette, dither=Image.Dither.NONE)
    for frame in frames
  )
  encoded = io.BytesIO()
  next(images).save(
    encoded,
    "GIF",
    save_all=True,
    append_images=images,
    duration=milliseconds,
    loop=0,
    comment=comment,
  )
  return encoded.getvalue()
