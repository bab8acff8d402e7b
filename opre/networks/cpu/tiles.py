"""The inner loop of a matrix product, as LLVM vector code for this processor.

numba vectorises only loops, and would not keep a tile's sums in registers.

`wide(x, w, start, out, row, column, floor)` sets the tile of `out` at that row
and column to `max(start + x @ w, floor)`. `narrow` does so for half as many
columns, and leaves out those past the end of `out`. `unpack` makes w of bytes.

All are float32. x [N, K] has any strides, and w [K, COLUMNS] is C-contiguous.
The rows of `out` are contiguous, as are those of `start`, which may be `out`
itself or have one row for all. Nothing is checked.
"""

import functools
from typing import Any

from llvmlite import binding
from llvmlite import ir
from numba import extending
from numba import types
from numba.core import cgutils

# A wide tile's sums take 16 of AVX-512's 32 registers, or 12 of AVX2's 16.
ROWS, COLUMNS = (
  (8, 32) if binding.get_host_cpu_features().get("avx512f") else (6, 16)
)
NARROW = COLUMNS // 2

_FUSED = ["contract"]
_INT32 = ir.IntType(32)


def _intrinsic(width: int) -> Any:
  def tile(
    _: Any, x: Any, w: Any, start: Any, out: Any, row: Any, at: Any, floor: Any
  ) -> Any:
    kinds = x, w, start, out, types.intp, types.intp, types.float32
    return types.void(*kinds), functools.partial(_generate, width)

  tile.__name__ = f"tile_{width}"
  return extending.intrinsic(tile)


wide, narrow = _intrinsic(COLUMNS), _intrinsic(NARROW)


def _generate(
  width: int, context: Any, code: Any, signature: Any, arguments: Any
) -> None:
  x, w, start, out = (
    context.make_array(kind)(context, code, value)
    for kind, value in zip(signature.args[:4], arguments, strict=False)
  )
  row, column, floor = arguments[4:]
  number, vector = row.type, ir.VectorType(ir.FloatType(), width)

  def address(array: Any, i: Any, j: Any, kind: Any = vector) -> Any:
    down, across = cgutils.unpack_tuple(code, array.strides)
    offset = code.add(code.mul(i, down), code.mul(j, across))
    return cgutils.pointer_add(code, array.data, offset, kind.as_pointer())

  spread = functools.partial(_spread, code, width=width)

  def clamped(rows: list[Any], array: Any) -> list[Any]:
    last = code.sub(code.extract_value(array.shape, 0), number(1))
    return [code.select(code.icmp_signed("<", i, last), i, last) for i in rows]

  def masked(name: str, result: Any, *given: Any) -> Any:
    kind = ir.FunctionType(result, [each.type for each in given])
    name = f"llvm.masked.{name}.v{width}f32.p0"
    function = cgutils.get_or_insert_function(code.module, kind, name)
    return code.call(function, given)

  left = code.trunc(code.sub(code.extract_value(out.shape, 1), column), _INT32)
  lanes = ir.VectorType(_INT32, width)(list(range(width)))
  inside = code.icmp_signed("<", lanes, spread(left))
  # Past the end, the last row is computed again and stored again.
  rows = clamped([code.add(row, number(i)) for i in range(ROWS)], x)
  is_wide, sums = width == COLUMNS, []
  for i in clamped(rows, start):
    place = address(start, i, column)
    if is_wide:
      value = code.load(place, align=4)
    else:
      value = masked("load", vector, place, _INT32(4), inside, vector(None))
    sums.append(cgutils.alloca_once_value(code, value))
  half = number(0) if is_wide else code.urem(column, number(COLUMNS))
  with cgutils.for_range(code, code.extract_value(x.shape, 1)) as loop:
    weights = code.load(address(w, loop.index, half), align=4)
    for i, total in zip(rows, sums, strict=True):
      factor = code.load(address(x, i, loop.index, ir.FloatType()))
      product = code.fmul(spread(factor), weights, flags=_FUSED)
      code.store(code.fadd(code.load(total), product, flags=_FUSED), total)
  floor = spread(floor)
  for i, total in zip(rows, sums, strict=True):
    value, place = code.load(total), address(out, i, column)
    value = code.select(code.fcmp_ordered("<", value, floor), floor, value)
    if is_wide:
      code.store(value, place, align=4)
    else:
      masked("store", ir.VoidType(), value, place, _INT32(4), inside)


def _unpack(
  _: Any, words: Any, row: Any, out: Any, first: Any, scale: Any, shift: Any
) -> Any:
  """Scales the four bytes of a row of uint32 into four rows of `out`.

  Both arrays are flat, and their rows have COLUMNS values.
  """

  def generate(context: Any, code: Any, signature: Any, given: Any) -> None:
    integers = ir.VectorType(_INT32, COLUMNS)
    floats = ir.VectorType(ir.FloatType(), COLUMNS)

    def address(i: int, kind: Any, extra: int = 0) -> Any:
      array = context.make_array(signature.args[i])(context, code, given[i])
      index = code.add(given[i + 1], given[i + 1].type(extra))
      return code.gep(code.bitcast(array.data, kind.as_pointer()), [index])

    packed = code.load(address(0, integers), align=4)
    factor, offset = (_spread(code, x, COLUMNS) for x in given[4:])
    for i in range(4):
      byte = code.and_(code.lshr(packed, integers(8 * i)), integers(255))
      value = code.fadd(code.fmul(code.sitofp(byte, floats), factor), offset)
      code.store(value, address(2, floats, i), align=4)

  kinds = words, types.intp, out, types.intp, types.float32, types.float32
  return types.void(*kinds), generate


unpack: Any = extending.intrinsic(_unpack)


def _spread(code: Any, value: Any, width: int) -> Any:
  empty = ir.VectorType(value.type, width)(ir.Undefined)
  one = code.insert_element(empty, value, _INT32(0))
  return code.shuffle_vector(one, one, ir.VectorType(_INT32, width)(None))
