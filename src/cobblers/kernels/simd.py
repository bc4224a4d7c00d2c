"""Short vectors of float64 for kernels.

LLVM's own vectoriser gives up on loops as short and as irregular as a tree's, so the kernels
spell their vectors out. Arithmetic and comparisons work lane by lane, and a scalar stands for
itself in every lane. Loads and stores take an offset into the flattened, C-ordered array.
"""

import operator
from typing import TYPE_CHECKING, Any, TypeAlias

from llvmlite import ir

from cobblers.kernels.jit import registry
from cobblers.kernels.jit.registry import (
    ALIKE,
    INT32,
    INT64,
    LANES,
    MASK,
    PAIR,
    operation,
    vector_operators,
)

if TYPE_CHECKING:
    from cobblers.kernels.jit.codegen import Call

WIDTH = registry.WIDTH

Lanes: TypeAlias = Any


def _comparison(key: Any, symbol: str) -> None:
    vector_operators([key], lambda builder, a, b: builder.fcmp_ordered(symbol, a, b), MASK)


def _add(builder: Any, a: Any, b: Any) -> Any:
    return builder.add(a, b) if isinstance(a.type.element, ir.IntType) else builder.fadd(a, b)


def _subtract(builder: Any, a: Any, b: Any) -> Any:
    return builder.sub(a, b) if isinstance(a.type.element, ir.IntType) else builder.fsub(a, b)


vector_operators([operator.add, operator.iadd], _add)
vector_operators([operator.sub, operator.isub], _subtract)
vector_operators([operator.mul, operator.imul], ir.IRBuilder.fmul)
vector_operators([operator.truediv], ir.IRBuilder.fdiv)
vector_operators([operator.and_, operator.iand], ir.IRBuilder.and_)
vector_operators([operator.or_, operator.ior], ir.IRBuilder.or_)
vector_operators([operator.xor], ir.IRBuilder.xor)
_comparison(operator.lt, "<")
_comparison(operator.le, "<=")
_comparison(operator.gt, ">")
_comparison(operator.ge, ">=")
_comparison(operator.eq, "==")


@operation(LANES)
def splat(call: "Call") -> Any:
    """splat(x): x in every lane."""
    return call.vector(0)


@operation(LANES)
def ramp(_: "Call") -> Any:
    """ramp(): each lane's own number."""
    return LANES([float(lane) for lane in range(WIDTH)])


@operation(LANES)
def parity(_: "Call") -> Any:
    """parity(): 0, 1, 0, 1..., to tell the two halves of pairs apart."""
    return LANES([float(lane % 2) for lane in range(WIDTH)])


@operation(LANES)
def swap_pairs(call: "Call") -> Any:
    """swap_pairs(lanes): each lane changes places with the other of its pair."""
    return call.shuffle(call.values[0], [lane ^ 1 for lane in range(WIDTH)])


@operation(LANES)
def evens(call: "Call") -> Any:
    """evens(low, high): of the pairs in two vectors, the first items."""
    return call.shuffle(call.values[0], list(range(0, 2 * WIDTH, 2)), call.values[1])


@operation(LANES)
def odds(call: "Call") -> Any:
    """odds(low, high): their second items."""
    return call.shuffle(call.values[0], list(range(1, 2 * WIDTH, 2)), call.values[1])


@operation(LANES)
def load(call: "Call") -> Any:
    """load(array, offset): consecutive items of a float or signed integer array."""
    items = call.ir.load(call.address(WIDTH), align=1)
    return call.as_lanes(items)


@operation(PAIR)
def load_pair(call: "Call") -> Any:
    """load_pair(array, offset): two consecutive items."""
    return call.ir.load(call.address(2), align=1)


@operation(PAIR)
def pair(call: "Call") -> Any:
    """pair(a, b): two scalars as one short vector."""
    first = call.ir.insert_element(PAIR(None), call.scalar(0, "float64"), INT32(0))
    return call.ir.insert_element(first, call.scalar(1, "float64"), INT32(1))


@operation(LANES)
def gather(call: "Call") -> Any:
    """gather(array, offset, indices): the item at offset + index for each lane."""
    indices = call.ir.fptosi(call.values[2], ir.VectorType(INT32, WIDTH))
    result = ir.VectorType(call.data(0).type.pointee, WIDTH)(None)
    for lane in map(INT32, range(WIDTH)):
        index = call.ir.sext(call.ir.extract_element(indices, lane), INT64)
        item = call.ir.extract_element(call.ir.load(call.address(1, index), align=1), INT32(0))
        result = call.ir.insert_element(result, item, lane)
    return call.as_lanes(result)


def _gather_words(call: "Call", n_lanes: int) -> Any:
    fields = call.data(2)
    words = ir.VectorType(INT32, WIDTH)(None)
    for lane in map(INT32, range(n_lanes)):
        shift = call.ir.sext(call.ir.load(call.ir.gep(fields, [lane])), INT64)
        words = call.ir.insert_element(words, call.word(shift), lane)
    masks = call.ir.bitcast(call.ir.gep(fields, [INT32(WIDTH)]), words.type.as_pointer())
    return call.ir.sitofp(call.ir.and_(words, call.ir.load(masks, align=1)), LANES)


@operation(LANES)
def gather_words(call: "Call") -> Any:
    """gather_words(bytes, offset, fields): a masked word for each lane.

    `fields` is an int32 array: each lane's further offset, then each lane's mask.
    """
    return _gather_words(call, WIDTH)


@operation(LANES)
def gather_half_words(call: "Call") -> Any:
    """The same for the first half of the lanes, with 0 in the rest."""
    return _gather_words(call, WIDTH // 2)


@operation("none")
def store(call: "Call") -> None:
    """store(array, offset, lanes or pair)."""
    items = call.values[2]
    address = call.address(items.type.count)
    if address.type.pointee != items.type:
        items = call.ir.fptosi(items, address.type.pointee)
    call.ir.store(items, address, align=1)


@operation("float64")
def lane(call: "Call") -> Any:
    """lane(lanes or pair, number): one lane as a scalar."""
    return call.ir.extract_element(call.values[0], call.scalar(1, "int32"))


@operation(ALIKE)
def where(call: "Call") -> Any:
    """where(mask, a, b)."""
    return call.ir.select(call.values[0], call.vector(1), call.vector(2))


@operation(ALIKE)
def larger(call: "Call") -> Any:
    """larger(a, b), lane by lane."""
    return call.extreme(">", call.vector(0), call.vector(1))


@operation(ALIKE)
def smaller(call: "Call") -> Any:
    """smaller(a, b), lane by lane."""
    return call.extreme("<", call.vector(0), call.vector(1))


@operation("float64")
def largest(call: "Call") -> Any:
    """largest(lanes)."""
    return call.fold(lambda a, b: call.extreme(">", a, b))


@operation("float64")
def smallest(call: "Call") -> Any:
    """smallest(lanes)."""
    return call.fold(lambda a, b: call.extreme("<", a, b))


@operation("float64")
def total(call: "Call") -> Any:
    """total(lanes): their sum."""
    return call.fold(call.ir.fadd)


@operation(ALIKE)
def running_total(call: "Call") -> Any:
    """running_total(lanes): each lane plus all before it."""
    sums, shift = call.values[0], 1
    while shift < WIDTH:
        sums = _add(call.ir, sums, call.shuffle(sums, [WIDTH] * shift + list(range(WIDTH - shift))))
        shift *= 2
    return sums


@operation(LANES)
def exponent(call: "Call") -> Any:
    """exponent(lanes): floor(log2(x)) of positive, normal numbers."""
    words = ir.VectorType(INT64, WIDTH)
    biased = call.ir.lshr(call.ir.bitcast(call.values[0], words), words([52] * WIDTH))
    return call.ir.sitofp(call.ir.sub(biased, words([1023] * WIDTH)), LANES)


@operation(LANES)
def mantissa(call: "Call") -> Any:
    """mantissa(lanes): x / 2**exponent(x), in [1, 2)."""
    words = ir.VectorType(INT64, WIDTH)
    fraction = call.ir.and_(call.ir.bitcast(call.values[0], words), words([2**52 - 1] * WIDTH))
    return call.ir.bitcast(call.ir.or_(fraction, words([1023 << 52] * WIDTH)), LANES)


@operation(LANES)
def power_of_two(call: "Call") -> Any:
    """power_of_two(lanes): 2**x for whole x from -1022 to 1023."""
    words = ir.VectorType(INT64, WIDTH)
    biased = call.ir.fadd(call.values[0], LANES([2.0**52 + 1023] * WIDTH))
    shifted = call.ir.shl(call.ir.bitcast(biased, words), words([52] * WIDTH))
    return call.ir.bitcast(shifted, LANES)


@operation(ALIKE)
def spread_last(call: "Call") -> Any:
    """spread_last(lanes): the last lane in every lane."""
    return call.shuffle(call.values[0], [WIDTH - 1] * WIDTH)


@operation("int64")
def bits(call: "Call") -> Any:
    """bits(mask): an integer with one bit per lane."""
    return call.ir.zext(call.ir.bitcast(call.values[0], ir.IntType(WIDTH)), INT64)
