"""A row's gradient, Hessian and count, rounded and packed into one 64-bit word.

One integer addition then updates a histogram. Integer sums are exact in any order, so the tree does
not depend on how threads share the rows, and a sibling's histogram is a plain difference.

    high bits    the count of rows, which may wrap around
    middle bits  the negative gradient, signed; its width is `gradient_bits`
    low 24 bits  the Hessian, which float32 holds exactly

Each tree scales both so that their absolute sum over all rows just fits. The words only choose the
splits: leaf values come from the unrounded numbers.
"""

from typing import TYPE_CHECKING, Any, TypeAlias

from llvmlite import ir

from cobblers.kernels.jit import step
from cobblers.kernels.jit.registry import INT32, LANES, SINGLES, WORDS, operation
from cobblers.kernels.simd import WIDTH

if TYPE_CHECKING:
    from cobblers.kernels.jit.codegen import Call

HESSIAN_BITS = 24
TO_WHOLE = 1.5 * 2.0**52  # adding this leaves a number's nearest integer in the low bits

Words: TypeAlias = Any  # a vector of int64
Singles: TypeAlias = Any  # a vector of float32

_HALVES = ir.VectorType(INT32, WIDTH)


@step
def hessian_of(word: int) -> int:
    return word & (1 << HESSIAN_BITS) - 1


@step
def gradient_of(word: int, gradient_bits: int) -> int:
    return word << 64 - HESSIAN_BITS - gradient_bits >> 64 - gradient_bits


@step
def count_of(word: int, gradient_bits: int) -> Any:
    """At most the number of rows. A negative gradient borrows from the count, which is undone."""
    low_bits = HESSIAN_BITS + gradient_bits
    return (word + (1 << low_bits - 1)) >> low_bits & (1 << 64 - low_bits) - 1


@operation(WORDS)
def load_words(call: "Call") -> Any:
    """load_words(array, offset): consecutive items of an int64 array."""
    return call.ir.load(call.address(WIDTH), align=1)


@operation(WORDS)
def splat_word(call: "Call") -> Any:
    """splat_word(word): the word in every lane."""
    word = call.ir.insert_element(WORDS(None), call.scalar(0, "int64"), INT32(0))
    return call.shuffle(word, [0] * WIDTH)


@operation("int64")
def total_word(call: "Call") -> Any:
    """total_word(words): their sum."""
    return call.fold(call.ir.add)


@operation(WORDS)
def pack(call: "Call") -> Any:
    """pack(gradients, hessians): words without a count, from lanes that are rounded here."""

    def rounded(lanes: Any) -> Any:
        shift = LANES([TO_WHOLE] * WIDTH)
        biased = call.ir.bitcast(call.ir.fadd(lanes, shift), WORDS)
        return call.ir.sub(biased, call.ir.bitcast(shift, WORDS))

    gradients = call.ir.shl(rounded(call.values[0]), WORDS([HESSIAN_BITS] * WIDTH))
    return call.ir.add(gradients, rounded(call.values[1]))


@operation(SINGLES)
def hessians(call: "Call") -> Any:
    """hessians(words)."""
    low = call.ir.trunc(call.values[0], _HALVES)
    return call.ir.sitofp(call.ir.and_(low, _HALVES([2**HESSIAN_BITS - 1] * WIDTH)), SINGLES)


@operation(SINGLES)
def gradients(call: "Call") -> Any:
    """gradients(words, gradient_bits)."""
    low = call.ir.trunc(call.ir.lshr(call.values[0], WORDS([HESSIAN_BITS] * WIDTH)), _HALVES)
    spare = call.ir.sub(INT32(32), call.scalar(1, "int32"))
    spare = call.shuffle(call.ir.insert_element(_HALVES(None), spare, INT32(0)), [0] * WIDTH)
    return call.ir.sitofp(call.ir.ashr(call.ir.shl(low, spare), spare), SINGLES)


@operation(SINGLES)
def single_ramp(_: "Call") -> Any:
    """single_ramp(): each lane's own number."""
    return SINGLES([float(lane) for lane in range(WIDTH)])


@operation("float32")
def largest_single(call: "Call") -> Any:
    """largest_single(singles)."""
    return call.fold(lambda a, b: call.extreme(">", a, b))
