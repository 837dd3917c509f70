"""A Numba type that holds eight floats, for loops that work on eight values at a time.

The denoisers' loops are too short for LLVM's automatic vectoriser, so they are written on a vector type.
`Lanes` values take + − * / with each other and with numbers. LLVM lowers them to whatever the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

WIDTH = 8

intrinsic: Callable[..., Any] = extending.intrinsic

Lanes = Any  # in annotations; the type exists only in compiled code

_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_INDEX = ir.IntType(32)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, front_type: Any) -> None:
        super().__init__(manager, front_type, _VECTOR)


_LANES = _LanesType()


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INDEX, WIDTH), order))


def _vectors(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """The arguments as vectors: a number fills every lane."""
    vectors = []
    for value, kind in zip(arguments, signature.args, strict=True):
        if kind != _LANES:
            number = context.cast(builder, value, kind, types.float64)
            value = _shuffle(builder, builder.insert_element(_VECTOR(None), number, _INDEX(0)), [0] * WIDTH)
        vectors.append(value)
    return vectors


def _define(operation: Any, instruction: str) -> None:
    @type_callable(operation)
    def result_type(context: Any) -> Any:
        return lambda left, right: _LANES if _LANES in (left, right) else None

    @lower_builtin(operation, _LanesType, _LanesType)
    @lower_builtin(operation, _LanesType, types.Number)
    @lower_builtin(operation, types.Number, _LanesType)
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = _vectors(context, builder, signature, arguments)
        return getattr(builder, instruction)(*operands, flags=["contract"])


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), _instruction)
    _define(getattr(operator, "i" + _name), _instruction)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, arguments[0])
    index = [context.cast(builder, arguments[k], signature.args[k], types.intp) for k in (1, 2)]
    return builder.bitcast(
        cgutils.get_item_pointer(context, builder, kind, array, index), _VECTOR.as_pointer()
    )


@intrinsic
def load(typing: Any, array: Any, row: Any, column: Any) -> Any:
    """array[row, column : column + 8]"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8, typ=_VECTOR)

    return _LANES(array, types.intp, types.intp), generate


@intrinsic
def store(typing: Any, array: Any, row: Any, column: Any, value: Any) -> Any:
    """array[row, column : column + 8] = value"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _address(context, builder, signature, arguments), align=8)

    return types.none(array, types.intp, types.intp, _LANES), generate


@intrinsic
def fill(typing: Any, number: Any) -> Any:
    """The number in every lane."""
    return _LANES(number), lambda *call: _vectors(*call)[0]


@intrinsic
def if_less(typing: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """Lane by lane, `then if left < right else otherwise`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        a, b, *choices = _vectors(context, builder, signature, arguments)
        return builder.select(builder.fcmp_ordered("<", a, b), *choices)

    return _LANES(left, right, then, otherwise), generate


@intrinsic
def root(typing: Any, value: Any) -> Any:
    """The square root of each lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{WIDTH}f64")
        return builder.call(function, arguments)

    return _LANES(_LANES), generate


def _reduction(combine: Callable[[Any, Any, Any], Any]) -> Any:
    @intrinsic
    def reduce(typing: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            vector = arguments[0]
            for shift in (4, 2, 1):
                vector = combine(
                    builder, vector, _shuffle(builder, vector, [k ^ shift for k in range(WIDTH)])
                )
            return builder.extract_element(vector, _INDEX(0))

        return types.float64(_LANES), generate

    return reduce


total = _reduction(lambda builder, a, b: builder.fadd(a, b))
smallest = _reduction(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))


@intrinsic
def polynomial(typing: Any, x: Any, coefficients: Any) -> Any:
    """Σ coefficients[k] · x^k for a tuple of numbers, by Estrin's scheme, whose chains are short."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        numbers = cgutils.unpack_tuple(builder, arguments[1])
        terms = _vectors(context, builder, _LANES(*coefficients), numbers)
        power = arguments[0]
        while len(terms) > 1:
            products = [builder.fmul(odd, power, flags=["contract"]) for odd in terms[1::2]]
            pairs = [
                builder.fadd(a, b, flags=["contract"]) for a, b in zip(terms[::2], products, strict=False)
            ]
            terms = pairs + terms[2 * len(pairs) :]
            power = builder.fmul(power, power)
        return terms[0]

    return _LANES(_LANES, coefficients), generate
