"""Eight float64 lanes as one value in compiled code. A processor with fewer takes them in parts.

Spelling vectors out fixes the order of every sum, so no result depends on the optimiser's choices, or on the
width of the processor's registers.
Nothing here checks bounds: arrays are contiguous, and padded with zeros to a whole number of lanes.
"""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 8
HALF = LANES // 2

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_INDEX = ir.IntType(32)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


register_model(_Lanes)(_LanesModel)
_lanes = _Lanes()
_instruction: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic


def _address(context: Any, builder: Any, signature: Any, arguments: Any, lanes: int = LANES) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    vector = ir.VectorType(context.get_data_type(signature.args[0].dtype), lanes)
    return builder.bitcast(builder.gep(data, [arguments[1]]), vector.as_pointer())


def _picked(builder: Any, first: Any, second: Any, lanes: Sequence[int]) -> Any:
    """The lanes are numbered through both vectors."""
    return builder.shuffle_vector(first, second, ir.VectorType(_INDEX, len(lanes))(list(lanes)))


@_instruction
def load(typing: Any, array: Any, start: Any) -> Any:
    """From an array of float64, or widened from one of float32."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        loaded = builder.load(_address(context, builder, signature, arguments), align=4)
        return loaded if loaded.type == _VECTOR else builder.fpext(loaded, _VECTOR)

    return _lanes(array, types.intp), emit


@_instruction
def load_twice(typing: Any, array: Any, start: Any) -> Any:
    """Four numbers, in each half."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        half = builder.load(_address(context, builder, signature, arguments, HALF), align=8)
        return _picked(builder, half, half, [*range(HALF)] * 2)

    return _lanes(array, types.intp), emit


@_instruction
def prefetch(typing: Any, array: Any, start: Any) -> Any:
    """Ask for numbers that will soon be loaded. It is harmless past the array's end."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INDEX, _INDEX, _INDEX])
        address = builder.bitcast(_address(context, builder, signature, arguments), cgutils.voidptr_t)
        to_read, to_keep, as_data = _INDEX(0), _INDEX(3), _INDEX(1)
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, to_read, to_keep, as_data])
        return context.get_dummy_value()

    return types.none(array, types.intp), emit


@_instruction
def store(typing: Any, array: Any, start: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)
        return context.get_dummy_value()

    return types.none(array, types.intp, _lanes), emit


@_instruction
def splat(typing: Any, number: Any) -> Any:
    """One number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(ir.Undefined), arguments[0], _INDEX(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, LANES)(None))

    return _lanes(types.float64), emit


@_instruction
def halves(typing: Any, low: Any, high: Any) -> Any:
    """One number in the first half, and another in the second."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        both = [builder.insert_element(_VECTOR(ir.Undefined), each, _INDEX(0)) for each in arguments]
        return _picked(builder, both[0], both[1], [0] * HALF + [LANES] * HALF)

    return _lanes(types.float64, types.float64), emit


@_instruction
def add(typing: Any, a: Any, b: Any) -> Any:
    return _lanes(_lanes, _lanes), lambda context, builder, signature, arguments: builder.fadd(*arguments)


@_instruction
def times(typing: Any, a: Any, b: Any) -> Any:
    return _lanes(_lanes, _lanes), lambda context, builder, signature, arguments: builder.fmul(*arguments)


@_instruction
def fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c, lane by lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.fmuladd.v8f64"), arguments
        )

    return _lanes(_lanes, _lanes, _lanes), emit


@_instruction
def fold(typing: Any, a: Any, b: Any) -> Any:
    """The sum of a's halves, and then that of b's."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lows = [*range(HALF), *range(LANES, LANES + HALF)]
        low, high = (
            _picked(builder, arguments[0], arguments[1], [at + by for at in lows]) for by in (0, HALF)
        )
        return builder.fadd(low, high)

    return _lanes(_lanes, _lanes), emit


@_instruction
def totals(typing: Any, value: Any) -> Any:
    """The sum of each half's lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums = arguments[0]
        for apart in (2, 1):
            sums = builder.fadd(sums, _picked(builder, sums, sums, [at ^ apart for at in range(LANES)]))
        both = [builder.extract_element(sums, _INDEX(at)) for at in (0, HALF)]
        return context.make_tuple(builder, signature.return_type, both)

    return types.UniTuple(types.float64, 2)(_lanes), emit
