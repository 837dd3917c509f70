"""A matrix product that compiled loops can call on tiles of the data, while they are in the cache.

BLAS first copies both matrices into its own layout, which for a thin product costs as much as the arithmetic.
It also has no quick way to skip a triangle. This product does neither: it holds a small block of the result
in vector registers, and reads the operands where they are.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from phasescope.numerics.compilation import on_disk

_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2]  # of the processor that Numba compiles for
# The size of a vector register, and the rows of a block, such that the block fits in the registers.
_VECTOR_BYTES, _ROWS = (64, 8) if "+avx512f" in _FEATURES else (32, 6) if "+avx" in _FEATURES else (16, 6)
COLUMNS = _VECTOR_BYTES // 4
"""The result and the right operand must have a multiple of this many columns, and contiguous rows."""

kernel = on_disk(fastmath={"reassoc", "contract"})


def padded(matrix: np.ndarray, precision: Any = np.float32) -> np.ndarray:
    """A copy with enough columns of zeros added."""
    rows, columns = matrix.shape
    result = np.zeros((rows, columns + -columns % COLUMNS), precision)
    result[:, :columns] = matrix
    return result


def _block(vectors: int) -> Any:
    """An instruction for result[i, j] += Σ left[i, t]·right[t, j], over t < depth.

    It covers `_ROWS` rows from `row` on, and `vectors` registers of columns from `column` on. Rows past the
    last one of `left` repeat that one.
    """

    @intrinsic
    def block(_: Any, result: Any, left: Any, right: Any, row: Any, column: Any, depth: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            kinds, (row, column, depth) = signature.args[:3], arguments[3:]
            arrays = [
                context.make_array(kind)(context, builder, a)
                for kind, a in zip(kinds, arguments[:3], strict=True)
            ]
            lanes = 8 * _VECTOR_BYTES // kinds[0].dtype.bitwidth
            vector = ir.VectorType(context.get_value_type(kinds[0].dtype), lanes)
            first_lane = ir.Constant(ir.VectorType(ir.IntType(32), lanes), None)

            def address(which: int, i: Any, j: Any) -> Any:
                return cgutils.get_item_pointer(context, builder, kinds[which], arrays[which], [i, j])

            def register(which: int, i: Any, index: int) -> Any:
                start = address(which, i, builder.add(column, column.type(index * lanes)))
                return builder.bitcast(start, vector.as_pointer())

            last = builder.sub(builder.extract_value(arrays[1].shape, 0), row.type(1))
            rows = [builder.add(row, row.type(offset)) for offset in range(_ROWS)]
            rows = [builder.select(builder.icmp_signed("<", i, last), i, last) for i in rows]
            targets = [[register(0, i, index) for index in range(vectors)] for i in rows]
            sums = [
                [cgutils.alloca_once_value(builder, builder.load(target, align=4)) for target in line]
                for line in targets
            ]
            with cgutils.for_range(builder, depth) as loop:
                loaded = [builder.load(register(2, loop.index, index), align=4) for index in range(vectors)]
                for i, line in zip(rows, sums, strict=True):
                    number = builder.load(address(1, i, loop.index))
                    spread = builder.insert_element(vector(None), number, ir.IntType(32)(0))
                    spread = builder.shuffle_vector(spread, spread, first_lane)
                    for total, other in zip(line, loaded, strict=True):
                        term = builder.fmul(spread, other, flags=["contract"])
                        builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
            for line, totals in zip(targets, sums, strict=True):
                for target, total in zip(line, totals, strict=True):
                    builder.store(builder.load(total), target, align=4)

        if result.dtype == left.dtype == right.dtype and result.layout == right.layout == "C":
            return types.void(result, left, right, types.intp, types.intp, types.intp), generate
        return None

    return block


_wide, _slim = _block(2), _block(1)

WHOLE, UPPER_RIGHT, UPPER_RESULT = range(3)
"""What a product may skip: nothing, the zeros below the diagonal of `right`, or that part of the result."""


@kernel
def add_product(result: np.ndarray, left: np.ndarray, right: np.ndarray, part: int) -> None:
    """result += left·right, over the rows and columns that `left` has. All three have one precision."""
    lanes, columns = _VECTOR_BYTES // result.itemsize, right.shape[1]
    column = 0
    while column < columns:
        # An odd register goes first, where the triangles are short.
        end = column + (lanes if (columns - column) % (2 * lanes) else 2 * lanes)
        rows = min(len(left), end) if part == UPPER_RESULT else len(left)
        depth = min(left.shape[1], end) if part == UPPER_RIGHT else left.shape[1]
        for row in range(0, rows, _ROWS):
            if end - column == lanes:
                _slim(result, left, right, row, column, depth)
            else:
                _wide(result, left, right, row, column, depth)
        column = end


@on_disk(fastmath={"reassoc", "contract"}, forceinline=True)
def dot(left: np.ndarray, right: np.ndarray) -> float:
    """Over the length of `left`, in the precision of `right`."""
    total = right.dtype.type(0)
    for j in range(left.size):
        total += left[j] * right[j]
    return total


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """left·right, for a padded `right`."""
    result = np.zeros((len(left), right.shape[1]), right.dtype)
    add_product(result, left, right, WHOLE)
    return result
