"""The inner loop of a matrix product, as LLVM vector code for this processor.

numba vectorises only loops, and would not keep a tile's sums in registers.
"""

from typing import Any

from llvmlite import binding
from llvmlite import ir
from numba import extending
from numba import types
from numba.core import cgutils

# A tile's sums take twelve vector registers.
ROWS = 6
COLUMNS = 32 if binding.get_host_cpu_features().get("avx512f") else 16

_VECTOR = ir.VectorType(ir.FloatType(), COLUMNS)
_FUSED = ["contract"]


def _accumulate(_: Any, x: Any, w: Any, out: Any, row: Any, column: Any) -> Any:
  """Adds `x[row:][:ROWS] @ w` to the tile of `out` at that row and column.

  All are float32. x [N, K] has any strides, w [K, COLUMNS] is C-contiguous, and
  each row of `out` is contiguous. Nothing is checked.
  """
  return types.void(x, w, out, types.intp, types.intp), _generate


accumulate: Any = extending.intrinsic(_accumulate)  # Called without the `_`.


def _generate(context: Any, code: Any, signature: Any, arguments: Any) -> None:
  x, w, out = (
    context.make_array(kind)(context, code, value)
    for kind, value in zip(signature.args[:3], arguments, strict=False)
  )
  row, column = arguments[3:]
  number = row.type

  def address(array: Any, i: Any, j: Any, kind: Any) -> Any:
    down, across = cgutils.unpack_tuple(code, array.strides)
    offset = code.add(code.mul(i, down), code.mul(j, across))
    return cgutils.pointer_add(code, array.data, offset, kind.as_pointer())

  def spread(value: Any) -> Any:
    lane = ir.IntType(32)
    vector = code.insert_element(_VECTOR(ir.Undefined), value, lane(0))
    return code.shuffle_vector(
      vector, vector, ir.VectorType(lane, COLUMNS)(None)
    )

  num_rows, depth = cgutils.unpack_tuple(code, x.shape)
  last = code.sub(num_rows, number(1))
  rows = [code.add(row, number(i)) for i in range(ROWS)]
  # Past the end, the last row is computed again and stored again.
  rows = [code.select(code.icmp_signed("<", i, last), i, last) for i in rows]
  places = [address(out, i, column, _VECTOR) for i in rows]
  sums = [
    cgutils.alloca_once_value(code, code.load(place, align=4))
    for place in places
  ]
  with cgutils.for_range(code, depth) as loop:
    weights = code.load(address(w, loop.index, number(0), _VECTOR), align=4)
    for i, total in zip(rows, sums, strict=True):
      factor = code.load(address(x, i, loop.index, ir.FloatType()))
      product = code.fmul(spread(factor), weights, flags=_FUSED)
      code.store(code.fadd(code.load(total), product, flags=_FUSED), total)
  for place, total in zip(places, sums, strict=True):
    code.store(code.load(total), place, align=4)
