"""A matrix product that compiled loops can call on tiles of the data, while they are in the cache.

BLAS first copies both matrices into its own layout, which for a thin product costs as much as the arithmetic.
It also has no quick way to skip a triangle. This product does neither: it holds a small block of the result
in vector registers, and reads the operands where they are.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from phasescope.networks.sampling import Singles
from phasescope.numerics.compilation import on_disk
from phasescope.numerics.loops import FEATURES

# The size of a vector register, and the rows of a block, such that the block fits in the registers.
_VECTOR_BYTES, _ROWS = (64, 8) if "+avx512f" in FEATURES else (32, 6) if "+avx" in FEATURES else (16, 6)
_RESULT, _LEFT, _RIGHT = range(3)
COLUMNS = 8
"""The result and the right operand must have a multiple of this many columns, and contiguous rows."""

kernel = on_disk(fastmath={"reassoc", "contract"}, no_cfunc_wrapper=True)


def padded(matrix: np.ndarray, precision: Any = np.float32) -> np.ndarray:
    """A copy with enough columns of zeros added."""
    rows, columns = matrix.shape
    result = np.zeros((rows, columns + -columns % COLUMNS), precision)
    result[:, :columns] = matrix
    return result


class _Emitter:
    """Emits the instructions of result[i, j] += Σ left[i, t]·right[t, j], over i < rows and t < depth.

    Each of its two methods covers a few columns from `column` on, `_ROWS` registers' worth of rows at a time.
    """

    def __init__(self, context: Any, builder: Any, kinds: Any, arguments: Any) -> None:
        self._context, self._builder, self._kinds = context, builder, kinds
        self._arrays = [context.make_array(kinds[k])(context, builder, arguments[k]) for k in range(3)]
        self._column, self._rows, self._depth = arguments[3:]
        self._number = context.get_value_type(kinds[0].dtype)
        self._lanes = 8 * _VECTOR_BYTES // kinds[0].dtype.bitwidth

    def registers(self, count: int) -> None:
        """The columns that fill `count` registers. Each number of `left` is spread over a register."""
        lanes, columns = self._lanes, [self._plus(self._column, k * self._lanes) for k in range(count)]
        with self._row_blocks(1) as rows:
            sums = [[self._variable(self._load(_RESULT, i, j, lanes)) for j in columns] for i in rows]
            with self._range(self._depth, 1) as t:
                factors = [self._load(_RIGHT, t, j, lanes) for j in columns]
                for i, line in zip(rows, sums, strict=True):
                    spread = self._pick(self._load(_LEFT, i, t, 1), [0] * lanes)
                    for total, factor in zip(line, factors, strict=True):
                        self._add_product(total, spread, factor)
            for i, line in zip(rows, sums, strict=True):
                for j, total in zip(columns, line, strict=True):
                    self._store(i, j, self._builder.load(total))

    def half_register(self) -> None:
        """`COLUMNS` columns, where they fill only half a register. `rows` and `depth` must be even.

        The register holds each column twice, for two neighbouring numbers of `left`. They are neighbours in t
        if its rows are contiguous, and else in i.
        """
        builder, column = self._builder, self._column
        places = [(j, k) for j in range(COLUMNS) for k in (0, 1)]
        height, stride = (1, 2) if self._kinds[_LEFT].layout == "C" else (2, 1)
        with self._row_blocks(height) as rows:
            sums = [self._variable(ir.VectorType(self._number, len(places))(None)) for _ in rows]
            with self._range(self._depth, stride) as t:
                first, last = (self._load(_RIGHT, self._plus(t, k), column, COLUMNS) for k in (0, stride - 1))
                factor = self._pick(first, [k * COLUMNS + j for j, k in places], last)
                for i, total in zip(rows, sums, strict=True):
                    spread = self._pick(self._load(_LEFT, i, t, 2), [k for _, k in places])
                    self._add_product(total, spread, factor)
            results = []
            for row, total in zip(rows, sums, strict=True):
                halves = [self._pick(builder.load(total), range(k, len(places), 2)) for k in (0, 1)]
                for k, terms in enumerate(halves if height == 2 else [builder.fadd(*halves)]):
                    i = self._plus(row, k)
                    results.append((i, builder.fadd(self._load(_RESULT, i, column, COLUMNS), terms)))
            for i, value in results:
                self._store(i, column, value)

    @contextmanager
    def _row_blocks(self, height: int) -> Iterator[list[Any]]:
        """A loop over blocks of rows that are `height` apart. Those past the end repeat the last one."""
        builder, last = self._builder, self._plus(self._rows, -height)
        with self._range(self._rows, _ROWS * height) as first:
            rows = [self._plus(first, k * height) for k in range(_ROWS)]
            yield [builder.select(builder.icmp_signed("<", i, last), i, last) for i in rows]

    @contextmanager
    def _range(self, stop: Any, step: int) -> Iterator[Any]:
        with cgutils.for_range_slice(self._builder, stop.type(0), stop, stop.type(step)) as (index, _):
            yield index

    def _plus(self, index: Any, offset: int) -> Any:
        return self._builder.add(index, index.type(offset))

    def _address(self, which: int, i: Any, j: Any, count: int) -> Any:
        start = cgutils.get_item_pointer(
            self._context, self._builder, self._kinds[which], self._arrays[which], [i, j]
        )
        return self._builder.bitcast(start, ir.VectorType(self._number, count).as_pointer())

    def _load(self, which: int, i: Any, j: Any, count: int) -> Any:
        return self._builder.load(self._address(which, i, j, count), align=4)

    def _store(self, i: Any, j: Any, value: Any) -> None:
        self._builder.store(value, self._address(_RESULT, i, j, value.type.count), align=4)

    def _variable(self, value: Any) -> Any:
        return cgutils.alloca_once_value(self._builder, value)

    def _pick(self, vector: Any, lanes: Sequence[int], more: Any = None) -> Any:
        order = ir.VectorType(ir.IntType(32), len(lanes))(list(lanes))
        return self._builder.shuffle_vector(vector, more or vector, order)

    def _add_product(self, total: Any, left: Any, right: Any) -> None:
        builder = self._builder
        term = builder.fmul(left, right, flags=["contract"])
        builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)


def _instruction(emit: Callable[[_Emitter], None]) -> Any:
    @intrinsic
    def columns(_: Any, result: Any, left: Any, right: Any, column: Any, rows: Any, depth: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            emit(_Emitter(context, builder, signature.args, arguments))

        contiguous = result.layout == right.layout == "C" and left.layout != "A"
        if contiguous and result.dtype == left.dtype == right.dtype:
            return types.void(result, left, right, types.intp, types.intp, types.intp), generate
        return None

    return columns


_wide = _instruction(lambda emitter: emitter.registers(2))
_slim = _instruction(lambda emitter: emitter.registers(1))
_half = _instruction(_Emitter.half_register)

WHOLE, UPPER_RIGHT, UPPER_RESULT = np.arange(3)  # Numba would compile anew for each plain integer
"""What a product may skip: nothing, the zeros below the diagonal of `right`, or that part of the result."""


@kernel
def add_product(result: np.ndarray, left: np.ndarray, right: np.ndarray, part: int) -> None:
    """result += left·right, over the rows and columns that `left` has. All three have one precision."""
    lanes, columns = _VECTOR_BYTES // result.itemsize, right.shape[1]
    column = 0
    while column < columns:
        # The odd columns go first, where the triangles are short.
        odd = (columns - column) % (2 * lanes)
        end = column + (odd % lanes or odd or 2 * lanes)
        rows = min(len(left), end) if part == UPPER_RESULT else len(left)
        depth = min(left.shape[1], end) if part == UPPER_RIGHT else left.shape[1]
        if not odd:
            _wide(result, left, right, column, rows, depth)
        elif odd % lanes == 0:
            _slim(result, left, right, column, rows, depth)
        else:
            even_rows, even_depth = rows - rows % 2, depth - depth % 2
            _half(result, left, right, column, even_rows, even_depth)
            for i in range(0 if even_depth < depth else even_rows, rows):
                for t in range(even_depth if i < even_rows else 0, depth):
                    for j in range(COLUMNS):
                        result[i, column + j] += left[i, t] * right[t, column + j]
        column = end


@kernel
def reweigh(basis: Singles, weights: Singles, columns: Singles, result: Singles) -> None:
    """result += basisᵀ·(weights ∘ (basis·columns)): the coordinates along the rows of `basis` are scaled."""
    coordinates = np.zeros(weights.shape, np.float32)
    add_product(coordinates, basis, columns, WHOLE)
    for i in range(len(weights)):
        for j in range(weights.shape[1]):
            coordinates[i, j] *= weights[i, j]
    add_product(result, basis.T, coordinates, WHOLE)
