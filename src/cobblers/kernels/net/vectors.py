"""Vectors of float32, in portable LLVM.

Every operation is rounded as IEEE 754 says, and none is an estimate, so each processor gives the
same bits. Loads and stores take an offset into the flattened array.
"""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

import numpy as np
from llvmlite import ir
from numpy.typing import NDArray

from cobblers.kernels.jit import step
from cobblers.kernels.jit.registry import ALIKE, INT32, INT64, operation
from cobblers.kernels.jit.signatures import Array
from cobblers.kernels.simd import larger, smaller

if TYPE_CHECKING:
    from cobblers.kernels.jit.codegen import Call

Floats32: TypeAlias = Annotated[NDArray[np.float32], Array(np.float32)]
Floats32x2D: TypeAlias = Annotated[NDArray[np.float32], Array(np.float32, 2)]
Vector: TypeAlias = Any

SHORT, LONG = 16, 64  # lanes

_SHORT, _LONG = ir.VectorType(ir.FloatType(), SHORT), ir.VectorType(ir.FloatType(), LONG)
_TO_WHOLE = 1.5 * 2.0**23  # adding and subtracting this rounds a number
_LN2, _TURN = math.log(2), 2 * math.pi


def _intrinsic(call: "Call", name: str, *vectors: Any) -> Any:
    kind, module = vectors[0].type, call.ir.module
    name = f"llvm.{name}.v{kind.count}f32"
    signature = ir.FunctionType(kind, [kind] * len(vectors))
    return call.ir.call(module.globals.get(name) or ir.Function(module, signature, name), vectors)


def _loader(kind: Any) -> Callable[..., Vector]:
    return operation(kind)(lambda call: call.ir.load(call.address(kind.count), align=1))


def _filler(kind: Any) -> Callable[..., Vector]:
    def fill(call: "Call") -> Any:
        first = call.ir.insert_element(kind(None), call.scalar(0, "float32"), INT32(0))
        return call.shuffle(first, [0] * kind.count)

    return operation(kind)(fill)


load_short, load_long = _loader(_SHORT), _loader(_LONG)  # (array, offset)
fill_short, fill_long = _filler(_SHORT), _filler(_LONG)  # (x): x in every lane


@operation(ALIKE)
def fma(call: "Call") -> Any:
    """fma(a, b, c): a * b + c, rounded once."""
    return _intrinsic(call, "fma", *map(call.vector, range(3)))


@operation(ALIKE)
def sqrt(call: "Call") -> Any:
    """sqrt(vector)."""
    return _intrinsic(call, "sqrt", call.values[0])


@operation(_SHORT)
def lane_numbers(_: "Call") -> Any:
    """lane_numbers(): 0, 1, 2..."""
    return _SHORT([float(lane) for lane in range(SHORT)])


@operation("float32")
def lane_sum(call: "Call") -> Any:
    """lane_sum(vector)."""
    return call.fold(call.ir.fadd)


@operation("float32")
def lane_max(call: "Call") -> Any:
    """lane_max(vector)."""
    return call.fold(lambda a, b: call.extreme(">", a, b))


@operation(_SHORT)
def _power_of_two(call: "Call") -> Any:
    """_power_of_two(vector): 2**x for whole x from -126 to 127."""
    words = ir.VectorType(INT32, SHORT)
    biased = call.ir.fadd(call.values[0], _SHORT([2.0**23 + 127] * SHORT))
    shifted = call.ir.shl(call.ir.bitcast(biased, words), words([23] * SHORT))
    return call.ir.bitcast(shifted, _SHORT)


@operation("none")
def transpose_block(call: "Call") -> None:
    """transpose_block(source, offset, (stride, target, offset, stride)): 16 rows of 16."""
    code = call.ir
    stride, target, start, target_stride = (code.extract_value(call.values[2], k) for k in range(4))
    rows = [
        code.load(call.address(SHORT, code.mul(stride, INT64(row))), align=1)
        for row in range(SHORT)
    ]
    half = SHORT // 2
    zipped = [lane // 2 + lane % 2 * SHORT for lane in range(SHORT)]
    for _ in range(4):  # each perfect shuffle moves one bit from the row's number to the lane's
        rows = [
            call.shuffle(
                rows[row // 2], [k + row % 2 * half for k in zipped], rows[row // 2 + half]
            )
            for row in range(SHORT)
        ]
    data = call.context.make_array(call.types[2][1])(call.context, code, target).data
    for row, vector in enumerate(rows):
        address = code.gep(data, [code.add(start, code.mul(target_stride, INT64(row)))])
        code.store(vector, code.bitcast(address, _SHORT.as_pointer()), align=1)


@step
def clamp(x: Vector, low: float, high: float) -> Vector:
    return smaller(larger(x, low), high)


@step
def exp(x: Vector) -> Vector:
    """x is held within 30 of 0, which keeps later products clear of slow subnormal numbers."""
    x = clamp(x, -30.0, 30.0)
    whole = fma(x, 1 / _LN2, _TO_WHOLE) - _TO_WHOLE
    rest = fma(whole, -_LN2, x)
    series = fma(fma(fma(rest, 1 / 720, 1 / 120), rest, 1 / 24), rest, 1 / 6)
    return fma(fma(fma(series, rest, 0.5), rest, 1.0), rest, 1.0) * _power_of_two(whole)


@step
def sine_and_cosine(x: Vector) -> tuple[Vector, Vector]:
    """From the series for half the angle, which is at most a quarter turn."""
    half = fma(fma(x, 1 / _TURN, _TO_WHOLE) - _TO_WHOLE, -_TURN, x) * 0.5
    square = half * half
    sine = fma(fma(square, -1 / 39916800, 1 / 362880), square, -1 / 5040)
    sine = half * fma(fma(fma(sine, square, 1 / 120), square, -1 / 6), square, 1.0)
    cosine = fma(fma(square, -1 / 3628800, 1 / 40320), square, -1 / 720)
    cosine = fma(fma(fma(cosine, square, 1 / 24), square, -0.5), square, 1.0)
    return (sine + sine) * cosine, fma(sine * -2.0, sine, 1.0)
