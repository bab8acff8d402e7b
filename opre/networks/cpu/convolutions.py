"""Convolutions and ReLUs over bytes, with a gradient, as a `custom_op.Kernel`.

Images go through in blocks [H, W, C, lanes], one image to each lane of a
vector. A row of a window is then contiguous, so no patch is ever copied, and
few channels waste no lanes.
"""

from collections.abc import Sequence
import dataclasses

import numba
import numpy as np

from opre.core import jit
from opre.networks.cpu import aligned
from opre.networks.cpu import tiles

_LANES = tiles.COLUMNS
_RUN = 64  # Values of each image that are transposed at a time.

# The stride, and the padding above and to the left.
_Geometry = tuple[int, int, int]


@dataclasses.dataclass(frozen=True)
class Stack:
  """Its arguments are each layer's w and b, then uint8 images [N, H, W, C].

  Attributes:
    strides: Of each layer, which pads as TensorFlow's SAME does. 0 is a dense
      layer, whose w has the height and width of its input.
    scale: Multiplies the bytes.
    shift: Is then added.
  """

  strides: Sequence[int]
  scale: float
  shift: float = 0.0

  def forward(self, *arguments: np.ndarray) -> tuple[np.ndarray, ...]:
    """Returns the last layer's output [N, size], then every layer's blocks."""
    *weights, images = arguments
    layers = self._layers(weights, images)
    count = -(-len(images) // _LANES)
    outputs = [aligned.empty(count, *shape, _LANES) for _, shape in layers]
    result = aligned.empty(len(images), int(np.prod(layers[-1][1])))
    first = aligned.empty(*images.shape[1:], _LANES)
    for block in range(count):
      rows, x = slice(block * _LANES, (block + 1) * _LANES), first
      self._load(images[rows], x)
      for i, (geometry, _) in enumerate(layers):
        w, b = weights[2 * i : 2 * i + 2]
        _forward(x, w, b, geometry, x := outputs[i][block])
      result[rows] = x.reshape(-1, _LANES).T[: len(result[rows])]
    return result, *outputs

  def backward(
    self, d_result: np.ndarray, *arguments: np.ndarray
  ) -> tuple[np.ndarray, ...]:
    """Returns the gradient for each w and b."""
    depth = len(self.strides)
    *weights, images = arguments[:-depth]
    layers, outputs = self._layers(weights, images), arguments[-depth:]
    totals = [
      aligned.zeros(*a.shape[:-1], -(-a.shape[-1] // _LANES) * _LANES)
      for a in weights
    ]
    first = aligned.empty(*images.shape[1:], _LANES)
    d_outputs = [aligned.empty(*output.shape[1:]) for output in outputs]
    for block in range(len(outputs[0])):
      rows = slice(block * _LANES, (block + 1) * _LANES)
      self._load(images[rows], first)
      _to_lanes(d_result[rows], 1.0, 0.0, d_outputs[-1])
      for i in reversed(range(depth)):
        x, (geometry, _) = outputs[i - 1][block] if i else first, layers[i]
        d_out, (d_w, d_b) = d_outputs[i], totals[2 * i : 2 * i + 2]
        _weight_gradients(x, outputs[i][block], d_out, geometry, d_w, d_b)
        if i:
          _input_gradient(weights[2 * i], d_out, geometry, d_outputs[i - 1])
    return tuple(
      total[..., : a.shape[-1]]
      for total, a in zip(totals, weights, strict=True)
    )

  def _load(self, images: np.ndarray, block: np.ndarray) -> None:
    rows = images.reshape(len(images), -1)
    if rows.shape[1] % 4:
      _to_lanes(rows, self.scale, self.shift, block)
    else:
      _words_to_lanes(rows.view("<u4"), self.scale, self.shift, block)

  def _layers(
    self, weights: Sequence[np.ndarray], images: np.ndarray
  ) -> list[tuple[_Geometry, tuple[int, ...]]]:
    """Checks shapes, and returns each layer's geometry and output's shape."""
    shape, layers = images.shape[1:], []
    for stride, w, b in zip(
      self.strides, weights[::2], weights[1::2], strict=True
    ):
      sides = w.shape[:2] if stride else shape[:2]
      if w.shape != (*sides, shape[2], len(b)):
        raise ValueError("The shapes of a convolution do not match.")
      sizes = [-(-size // stride) if stride else 1 for size in shape[:2]]
      top, left = (
        max((sizes[i] - 1) * stride + sides[i] - shape[i], 0) // 2
        for i in range(2)
      )
      layers.append(((stride, top, left), shape := (*sizes, len(b))))
    return layers


@jit.cached
def _to_lanes(
  rows: np.ndarray, scale: float, shift: float, block: np.ndarray
) -> None:
  """Fills `block` with scaled rows, and its spare lanes with zeros."""
  source, out = rows.reshape(len(rows), -1), block.reshape(-1, _LANES)
  factor, offset = np.float32(scale), np.float32(shift)
  if len(rows) < _LANES:
    out[:] = 0
  for start in range(0, len(out), _RUN):
    part = out[start : start + _RUN]
    for lane in range(len(source)):
      run = source[lane, start:]
      for k in range(len(part)):
        part[k, lane] = run[k] * factor + offset


@jit.cached
def _words_to_lanes(
  rows: np.ndarray, scale: float, shift: float, block: np.ndarray
) -> None:
  """Transposes bytes four at a time. Spare lanes get `shift`."""
  out, words = block.reshape(-1), np.zeros(_RUN * _LANES, np.uint32)
  factor, offset = np.float32(scale), np.float32(shift)
  for start in range(0, rows.shape[1], _RUN):
    count = min(_RUN, rows.shape[1] - start)
    for lane in range(len(rows)):
      for k in range(count):
        words[_at(k * _LANES + lane)] = rows[lane, _at(start + k)]
    for k in range(count):
      tiles.unpack(words, k, out, 4 * (start + k), factor, offset)


@numba.njit(inline="always")
def _at(index: int) -> np.uint64:
  """numba tests a signed index, in case it counts from the end."""
  return np.uint64(index)


@numba.njit(inline="always")
def _overlap(start: int, side: int, size: int) -> tuple[int, int]:
  """Returns the offsets in a window between which it lies over the image."""
  return max(0, -start), min(side, size - start)


@numba.njit(inline="always")
def _add(x: np.ndarray, w: np.ndarray, out: np.ndarray, column: int) -> None:
  for row in range(0, len(x), tiles.ROWS):
    tiles.wide(x, w, out, out, row, column, -np.inf)


@jit.cached(_nrt=False)
def _forward(
  x: np.ndarray,
  w: np.ndarray,
  b: np.ndarray,
  geometry: _Geometry,
  out: np.ndarray,
) -> None:
  (stride, top, left), depth = geometry, x.shape[2]
  lines, taps = x.reshape(len(x), -1, _LANES), w.reshape(len(w), -1, len(b))
  for i, j in np.ndindex(out.shape[:2]):
    y, column, sums = i * stride - top, j * stride - left, out[i, j]
    for o in range(len(b)):
      for lane in range(_LANES):
        sums[o, lane] = b[o]
    low, high = _overlap(column, w.shape[1], x.shape[1])
    for dy in range(*_overlap(y, len(w), len(x))):
      line = lines[y + dy, (column + low) * depth :]
      _add(taps[dy, low * depth : high * depth].T, line, sums, 0)
    for o in range(len(b)):
      for lane in range(_LANES):
        sums[o, lane] = max(sums[o, lane], np.float32(0))


@jit.cached
def _weight_gradients(
  x: np.ndarray,
  out: np.ndarray,
  d_out: np.ndarray,
  geometry: _Geometry,
  d_w: np.ndarray,
  d_b: np.ndarray,
) -> None:
  """Takes `d_out` back through the ReLU, in place, and adds to the last two."""
  (stride, top, left), depth = geometry, x.shape[2]
  lines = x.reshape(len(x), -1, _LANES)
  d_taps = d_w.reshape(len(d_w), -1, len(d_b))
  turned = np.zeros((len(d_b) // _LANES, _LANES, _LANES), np.float32)
  for i, j in np.ndindex(out.shape[:2]):
    y, column = i * stride - top, j * stride - left
    for o in range(out.shape[2]):
      for lane in range(_LANES):
        d_out[i, j, o, lane] *= np.float32(out[i, j, o, lane] > 0)
      for lane in range(_LANES):
        turned[o // _LANES, lane, o % _LANES] = d_out[i, j, o, lane]
    low, high = _overlap(column, d_w.shape[1], x.shape[1])
    for part in range(len(turned)):
      d_part = d_b[part * _LANES :]
      for lane in range(_LANES):
        for u in range(_LANES):
          d_part[u] += turned[part, lane, u]
      for dy in range(*_overlap(y, len(d_w), len(x))):
        line = lines[y + dy, (column + low) * depth : (column + high) * depth]
        _add(line, turned[part], d_taps[dy, low * depth :], part * _LANES)


@jit.cached(_nrt=False)
def _input_gradient(
  w: np.ndarray, d_out: np.ndarray, geometry: _Geometry, d_x: np.ndarray
) -> None:
  (stride, top, left), depth = geometry, d_x.shape[2]
  d_lines = d_x.reshape(len(d_x), -1, _LANES)
  taps = w.reshape(len(w), -1, w.shape[3])
  d_x[:] = 0
  for i, j in np.ndindex(d_out.shape[:2]):
    y, column = i * stride - top, j * stride - left
    low, high = _overlap(column, w.shape[1], d_x.shape[1])
    for dy in range(*_overlap(y, len(w), len(d_x))):
      d_line = d_lines[y + dy, (column + low) * depth :]
      _add(taps[dy, low * depth : high * depth], d_out[i, j], d_line, 0)
