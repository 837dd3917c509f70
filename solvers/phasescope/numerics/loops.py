"""The two loops of linear algebra, for compiled code that runs them on many short vectors.

LLVM's own vectorised loops finish their last few elements one by one, which on a vector of a hundred takes
most of the time. These finish with a single masked step, if the processor has masks. The vectors must be
contiguous.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.registry import cpu_target

from phasescope.numerics.compilation import inline, on_disk

STRIDE = 32
"""Elements in one step."""
FEATURES = cpu_target.target_context.codegen().magic_tuple()[2]
"""Those of the processor that Numba compiles for."""

_MASKS = "+avx" in FEATURES
intrinsic: Callable[..., Any] = extending.intrinsic

_INDEX = ir.IntType(32)
_LOOSE = ["reassoc", "contract"]


def _spread(builder: Any, number: Any) -> Any:
    vector = builder.insert_element(ir.VectorType(number.type, STRIDE)(None), number, _INDEX(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INDEX, STRIDE)(None))


def _call(builder: Any, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments, **options)


class _Operand:
    """An array that is read and written `STRIDE` elements at a time. Elements outside a `mask` read as 0."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        self._builder, self._data = builder, context.make_array(kind)(context, builder, value).data
        self._vector = ir.VectorType(context.get_value_type(kind.dtype), STRIDE)
        self.name = f"v{STRIDE}f{kind.dtype.bitwidth}"

    def _address(self, start: Any) -> Any:
        return self._builder.bitcast(self._builder.gep(self._data, [start]), self._vector.as_pointer())

    def load(self, start: Any, mask: Any, number: Any) -> Any:
        """As a vector of this type of `number`, which may be wider than the array's."""
        builder, address, vector = self._builder, self._address(start), self._vector
        if mask is None:
            loaded = builder.load(address, align=4)
        else:
            name = f"llvm.masked.load.{self.name}.p0"
            loaded = _call(builder, name, vector, address, _INDEX(4), mask, vector(None))
        return builder.fpext(loaded, ir.VectorType(number, STRIDE))

    def store(self, start: Any, mask: Any, value: Any) -> None:
        builder, address = self._builder, self._address(start)
        if mask is None:
            builder.store(value, address, align=4)
        else:
            _call(
                builder, f"llvm.masked.store.{self.name}.p0", ir.VoidType(), value, address, _INDEX(4), mask
            )


def _sweep(builder: Any, size: Any, step: Callable[[Any, Any], None]) -> None:
    """Generate step(start, mask) over `size` elements. Without masks, the remainder is left out."""
    whole = builder.and_(size, size.type(-STRIDE))
    with cgutils.for_range_slice(builder, size.type(0), whole, size.type(STRIDE)) as (start, _):
        step(start, None)
    if not _MASKS:
        return
    with builder.if_then(builder.icmp_signed("<", whole, size)):
        left = _spread(builder, builder.trunc(builder.sub(size, whole), _INDEX))
        step(whole, builder.icmp_signed("<", left.type(list(range(STRIDE))), left))


@intrinsic
def _dot(_: Any, left: Any, right: Any, size: Any) -> Any:
    precision = max(left.dtype, right.dtype)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = [_Operand(context, builder, signature.args[k], arguments[k]) for k in (0, 1)]
        number = context.get_value_type(precision)
        sums = cgutils.alloca_once_value(builder, ir.VectorType(number, STRIDE)(None))

        def step(start: Any, mask: Any) -> None:
            terms = builder.fmul(*(each.load(start, mask, number) for each in operands), flags=_LOOSE)
            builder.store(builder.fadd(builder.load(sums), terms, flags=_LOOSE), sums)

        _sweep(builder, arguments[2], step)
        name = f"llvm.vector.reduce.fadd.v{STRIDE}f{precision.bitwidth}"
        return _call(builder, name, number, number(-0.0), builder.load(sums), fastmath=_LOOSE)

    return (precision(left, right, types.intp), generate) if left.layout == right.layout == "C" else None


@intrinsic
def _add(_: Any, total: Any, scale: Any, vector: Any, size: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        sums, terms = (_Operand(context, builder, signature.args[k], arguments[k]) for k in (0, 2))
        number, scales = arguments[1].type, _spread(builder, arguments[1])

        def step(start: Any, mask: Any) -> None:
            scaled = builder.fmul(scales, terms.load(start, mask, number), flags=_LOOSE)
            sums.store(start, mask, builder.fadd(sums.load(start, mask, number), scaled, flags=_LOOSE))

        _sweep(builder, arguments[3], step)

    contiguous = total.layout == vector.layout == "C"
    return (types.void(total, total.dtype, vector, types.intp), generate) if contiguous else None


@inline
def dot(left: np.ndarray, right: np.ndarray) -> float:
    """Over the length of `left`, in the higher of the two precisions."""
    total = _dot(left, right, left.size)
    if not _MASKS:
        for i in range(left.size & -STRIDE, left.size):
            total += left[i] * right[i]
    return total


@inline
def add(total: np.ndarray, scale: float, vector: np.ndarray) -> None:
    """total += scale·vector, over the shorter of the two. `total` may have the higher precision."""
    size = min(total.size, vector.size)
    _add(total, scale, vector, size)
    if not _MASKS:
        for i in range(size & -STRIDE, size):
            total[i] += scale * vector[i]


@on_disk()
def aligned_zeros(rows: int, columns: int, like: np.ndarray) -> np.ndarray:
    """A matrix with the precision of `like` that starts on a cache line, since stores across two are slow."""
    room = np.zeros(rows * columns + 64, like.dtype)
    start = -np.intp(room.ctypes.data) % 64 // room.itemsize
    return room[start : start + rows * columns].reshape(rows, columns)
