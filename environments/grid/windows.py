"""Quick ways to read the map around a player, as LLVM code.

A view of 4 x 4 cells, the paper's size, is one vector of 16 bytes.
"""

from typing import Any

from llvmlite import ir
from numba import extending
from numba import types
import numpy as np

SIDE = 4

_WORD = ir.IntType(32)  # A row.
_CELLS = ir.VectorType(ir.IntType(8), SIDE * SIDE)
_INDICES = ir.VectorType(_WORD, _CELLS.count)
_SQUARE = np.arange(_CELLS.count).reshape(SIDE, SIDE)


def _copy(
  _: Any,
  grid: Any,
  corner: Any,
  width: Any,
  facing: Any,
  own: Any,
  limit: Any,
  view: Any,
) -> Any:
  """Fills `view`, and returns whether any code in it is `limit` or more.

  Args:
    grid: uint8: the flattened map. Nothing is checked.
    corner: The north-west cell of the square that is seen.
    width: The length of the map's rows.
    facing: The side of the square, clockwise from north, that comes on top.
    own: A code that is replaced by 0.
    limit: A code.
    view: uint8 [16], contiguous.
  """
  index, byte = types.intp, types.uint8
  return types.boolean(grid, index, index, byte, byte, byte, view), _generate


copy: Any = extending.intrinsic(_copy)  # Called without the `_`.


def _generate(context: Any, code: Any, signature: Any, arguments: Any) -> Any:
  grid, view = (
    context.make_array(signature.args[i])(context, code, arguments[i]).data
    for i in (0, -1)
  )
  corner, width, facing, own, limit = arguments[1:-1]

  def spread(byte: Any) -> Any:
    vector = code.insert_element(_CELLS(None), byte, _WORD(0))
    return code.shuffle_vector(vector, vector, _INDICES(None))

  rows = ir.VectorType(_WORD, SIDE)(None)
  for row in range(SIDE):
    start = code.bitcast(code.gep(grid, [corner]), _WORD.as_pointer())
    rows = code.insert_element(rows, code.load(start, align=1), _WORD(row))
    corner = code.add(corner, width)
  cells = code.bitcast(rows, _CELLS)
  for turns in (1, 2):  # Each bit of the facing, without a branch.
    order = _INDICES(np.rot90(_SQUARE, turns).ravel().tolist())
    bit = code.and_(spread(facing), _CELLS([turns] * _CELLS.count))
    is_set = code.icmp_unsigned("!=", bit, _CELLS(None))
    cells = code.select(is_set, code.shuffle_vector(cells, cells, order), cells)
  is_own = code.icmp_unsigned("==", cells, spread(own))
  cells = code.select(is_own, _CELLS(None), cells)
  code.store(cells, code.bitcast(view, _CELLS.as_pointer()), align=1)
  is_high = code.icmp_unsigned(">=", cells, spread(limit))
  bits = code.bitcast(is_high, ir.IntType(_CELLS.count))
  return code.icmp_unsigned("!=", bits, bits.type(0))


def _prefetch(_: Any, grid: Any, cell: Any) -> Any:
  """Begins to bring `grid[cell]` into the nearest cache."""

  def generate(context: Any, code: Any, signature: Any, arguments: Any) -> None:
    start = context.make_array(signature.args[0])(context, code, arguments[0])
    hints = map(_WORD, (0, 3, 1))  # To be read, kept close, and not code.
    given = [code.gep(start.data, [arguments[1]]), *hints]
    kind = ir.FunctionType(ir.VoidType(), [value.type for value in given])
    code.call(code.module.declare_intrinsic("llvm.prefetch", (), kind), given)

  return types.void(grid, types.intp), generate


prefetch: Any = extending.intrinsic(_prefetch)
