"""Short vectors of float64 for kernels, built on portable LLVM operations.

LLVM's own vectoriser gives up on loops as short and as irregular as a tree's, so the kernels
spell their vectors out. Arithmetic and comparisons work lane by lane, and a scalar stands for
itself in every lane. Loads and stores take an offset into the flattened, C-ordered array.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

WIDTH = 8

Lanes: TypeAlias = Any

_DOUBLE, _BIT, _INT32, _INT64 = ir.DoubleType(), ir.IntType(1), ir.IntType(32), ir.IntType(64)


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any, count: int) -> None:
        self.llvm = ir.VectorType(element, count)
        super().__init__(str(self.llvm))


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


_LANES, _PAIR, _MASK = _Vector(_DOUBLE, WIDTH), _Vector(_DOUBLE, 2), _Vector(_BIT, WIDTH)


class _Emitter:
    """One call being compiled: its arguments, and the means to emit code for it."""

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        self.context, self.ir = context, builder
        self.types, self.values = signature.args, arguments

    def scalar(self, position: int, kind: Any) -> Any:
        return self.context.cast(self.ir, self.values[position], self.types[position], kind)

    def vector(self, position: int) -> Any:
        """An argument as a vector; a scalar is spread as wide as the call's other vectors."""
        if isinstance(self.types[position], _Vector):
            return self.values[position]
        count = next((t for t in self.types if isinstance(t, _Vector)), _LANES).llvm.count
        blank = ir.VectorType(_DOUBLE, count)(None)
        first = self.ir.insert_element(blank, self.scalar(position, types.float64), _INT32(0))
        return self.shuffle(first, [0] * count)

    def shuffle(self, vector: Any, picks: list[int]) -> Any:
        """Lanes by number; a number past the end gives zero."""
        order = ir.VectorType(_INT32, len(picks))(picks)
        return self.ir.shuffle_vector(vector, vector.type(None), order)

    def address(self, count: int, shift: Any = None) -> Any:
        """A pointer to `count` items of the first argument, at the offset in the second."""
        array = self.context.make_array(self.types[0])(self.context, self.ir, self.values[0])
        offset = self.scalar(1, types.int64)
        offset = offset if shift is None else self.ir.add(offset, shift)
        if self.context.enable_boundscheck:
            for index in (offset, self.ir.add(offset, _INT64(count - 1))):
                cgutils.do_boundscheck(self.context, self.ir, index, array.nitems)
        items = ir.VectorType(self.context.get_data_type(self.types[0].dtype), count)
        return self.ir.bitcast(self.ir.gep(array.data, [offset]), items.as_pointer())

    def word(self, shift: Any = None) -> Any:
        return self.ir.load(self.ir.bitcast(self.address(4, shift), _INT32.as_pointer()), align=1)

    def as_lanes(self, items: Any) -> Any:
        if isinstance(items.type.element, ir.IntType):
            return self.ir.sitofp(items, _LANES.llvm)
        return self.ir.fpext(items, _LANES.llvm)

    def extreme(self, comparison: str, first: Any, second: Any) -> Any:
        return self.ir.select(self.ir.fcmp_ordered(comparison, first, second), first, second)

    def fold(self, combine: Callable[[Any, Any], Any]) -> Any:
        vector = self.values[0]
        while (half := vector.type.count // 2) > 0:
            low, high = list(range(half)), list(range(half, 2 * half))
            vector = combine(self.shuffle(vector, low), self.shuffle(vector, high))
        return self.ir.extract_element(vector, _INT32(0))


_Emit: TypeAlias = Callable[[_Emitter], Any]


def _lower(key: Any, emit: _Emit, *kinds: Any) -> None:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = emit(_Emitter(context, builder, signature, arguments))
        return context.get_dummy_value() if signature.return_type is types.none else result

    lower_builtin(key, *kinds)(generate)


def _operation(result: Any) -> Callable[[_Emit], Callable[..., Any]]:
    """Turn a function that emits code into one that kernels call.

    Unlike Numba's `intrinsic` and `overload`, this compiles nothing of its own.
    """

    def register(emit: _Emit) -> Callable[..., Any]:
        type_callable(emit)(lambda _: lambda a=None, b=None, c=None: result)
        _lower(emit, emit, types.VarArg(types.Any))
        return emit

    return register


def _binary(keys: list[Any], emit: Callable[[Any, Any, Any], Any], result: Any = None) -> None:
    def infer(a: Any, b: Any) -> Any:
        vector = next((t for t in (a, b) if isinstance(t, _Vector)), None)
        return vector and (result or vector)

    for key in keys:
        type_callable(key)(lambda _: infer)
        for kinds in ((_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)):
            _lower(key, lambda call: emit(call.ir, call.vector(0), call.vector(1)), *kinds)


def _comparison(key: Any, symbol: str) -> None:
    _binary([key], lambda builder, a, b: builder.fcmp_ordered(symbol, a, b), _MASK)


_binary([operator.add, operator.iadd], ir.IRBuilder.fadd)
_binary([operator.sub, operator.isub], ir.IRBuilder.fsub)
_binary([operator.mul, operator.imul], ir.IRBuilder.fmul)
_binary([operator.truediv], ir.IRBuilder.fdiv)
_binary([operator.and_, operator.iand], ir.IRBuilder.and_)
_binary([operator.or_, operator.ior], ir.IRBuilder.or_)
_binary([operator.xor], ir.IRBuilder.xor)
_comparison(operator.lt, "<")
_comparison(operator.le, "<=")
_comparison(operator.gt, ">")
_comparison(operator.ge, ">=")
_comparison(operator.eq, "==")


@_operation(_LANES)
def splat(call: _Emitter) -> Any:
    """splat(x): x in every lane."""
    return call.vector(0)


@_operation(_LANES)
def ramp(_: _Emitter) -> Any:
    """ramp(): each lane's own number."""
    return _LANES.llvm([float(lane) for lane in range(WIDTH)])


@_operation(_LANES)
def load(call: _Emitter) -> Any:
    """load(array, offset): consecutive items of a float or signed integer array."""
    items = call.ir.load(call.address(WIDTH), align=1)
    return call.as_lanes(items)


@_operation(_PAIR)
def load_pair(call: _Emitter) -> Any:
    """load_pair(array, offset): two consecutive items."""
    return call.ir.load(call.address(2), align=1)


@_operation(_PAIR)
def pair(call: _Emitter) -> Any:
    """pair(a, b): two scalars as one short vector."""
    first = call.ir.insert_element(_PAIR.llvm(None), call.scalar(0, types.float64), _INT32(0))
    return call.ir.insert_element(first, call.scalar(1, types.float64), _INT32(1))


@_operation(_LANES)
def gather(call: _Emitter) -> Any:
    """gather(array, offset, indices): the item at offset + index for each lane."""
    indices = call.ir.fptosi(call.values[2], ir.VectorType(_INT32, WIDTH))
    result = ir.VectorType(call.context.get_data_type(call.types[0].dtype), WIDTH)(None)
    for lane in map(_INT32, range(WIDTH)):
        index = call.ir.sext(call.ir.extract_element(indices, lane), _INT64)
        item = call.ir.extract_element(call.ir.load(call.address(1, index), align=1), _INT32(0))
        result = call.ir.insert_element(result, item, lane)
    return call.as_lanes(result)


@_operation(types.int64)
def load_word(call: _Emitter) -> Any:
    """load_word(bytes, offset): four bytes as a little-endian integer."""
    return call.ir.zext(call.word(), _INT64)


@_operation(_LANES)
def gather_words(call: _Emitter) -> Any:
    """gather_words(bytes, offset, fields): a masked word for each lane.

    `fields` is an int32 array: each lane's further offset, then each lane's mask.
    """
    fields = call.context.make_array(call.types[2])(call.context, call.ir, call.values[2]).data
    words = ir.VectorType(_INT32, WIDTH)(None)
    for lane in map(_INT32, range(WIDTH)):
        shift = call.ir.sext(call.ir.load(call.ir.gep(fields, [lane])), _INT64)
        words = call.ir.insert_element(words, call.word(shift), lane)
    masks = call.ir.bitcast(call.ir.gep(fields, [_INT32(WIDTH)]), words.type.as_pointer())
    return call.ir.sitofp(call.ir.and_(words, call.ir.load(masks, align=1)), _LANES.llvm)


@_operation(types.none)
def store(call: _Emitter) -> None:
    """store(array, offset, lanes or pair)."""
    items = call.values[2]
    address = call.address(items.type.count)
    if address.type.pointee != items.type:
        items = call.ir.fptosi(items, address.type.pointee)
    call.ir.store(items, address, align=1)


@_operation(types.float64)
def lane(call: _Emitter) -> Any:
    """lane(lanes or pair, number): one lane as a scalar."""
    return call.ir.extract_element(call.values[0], call.scalar(1, types.int32))


@_operation(_LANES)
def where(call: _Emitter) -> Any:
    """where(mask, a, b)."""
    return call.ir.select(call.values[0], call.vector(1), call.vector(2))


@_operation(_LANES)
def larger(call: _Emitter) -> Any:
    """larger(a, b), lane by lane."""
    return call.extreme(">", call.vector(0), call.vector(1))


@_operation(_LANES)
def smaller(call: _Emitter) -> Any:
    """smaller(a, b), lane by lane."""
    return call.extreme("<", call.vector(0), call.vector(1))


@_operation(types.float64)
def largest(call: _Emitter) -> Any:
    """largest(lanes)."""
    return call.fold(lambda a, b: call.extreme(">", a, b))


@_operation(types.float64)
def smallest(call: _Emitter) -> Any:
    """smallest(lanes)."""
    return call.fold(lambda a, b: call.extreme("<", a, b))


@_operation(types.float64)
def total(call: _Emitter) -> Any:
    """total(lanes): their sum."""
    return call.fold(call.ir.fadd)


@_operation(_LANES)
def running_total(call: _Emitter) -> Any:
    """running_total(lanes): each lane plus all before it."""
    sums, shift = call.values[0], 1
    while shift < WIDTH:
        sums = call.ir.fadd(sums, call.shuffle(sums, [WIDTH] * shift + list(range(WIDTH - shift))))
        shift *= 2
    return sums


@_operation(_LANES)
def exponent(call: _Emitter) -> Any:
    """exponent(lanes): floor(log2(x)) of positive, normal numbers."""
    words = ir.VectorType(_INT64, WIDTH)
    biased = call.ir.lshr(call.ir.bitcast(call.values[0], words), words([52] * WIDTH))
    return call.ir.sitofp(call.ir.sub(biased, words([1023] * WIDTH)), _LANES.llvm)


@_operation(_LANES)
def mantissa(call: _Emitter) -> Any:
    """mantissa(lanes): x / 2**exponent(x), in [1, 2)."""
    words = ir.VectorType(_INT64, WIDTH)
    fraction = call.ir.and_(call.ir.bitcast(call.values[0], words), words([2**52 - 1] * WIDTH))
    return call.ir.bitcast(call.ir.or_(fraction, words([1023 << 52] * WIDTH)), _LANES.llvm)


@_operation(_LANES)
def spread_last(call: _Emitter) -> Any:
    """spread_last(lanes): the last lane in every lane."""
    return call.shuffle(call.values[0], [WIDTH - 1] * WIDTH)


@_operation(types.int64)
def bits(call: _Emitter) -> Any:
    """bits(mask): an integer with one bit per lane."""
    return call.ir.zext(call.ir.bitcast(call.values[0], ir.IntType(WIDTH)), _INT64)


@_operation(types.int64)
def take_flags(call: _Emitter) -> Any:
    """take_flags(bytes, offset): 64 flags as one bit each. The flags are cleared."""
    address = call.address(64)
    flags = call.ir.load(address, align=1)
    call.ir.store(flags.type(None), address, align=1)
    return call.ir.bitcast(call.ir.icmp_unsigned("!=", flags, flags.type(None)), _INT64)


@_operation(types.int64)
def differing_bytes(call: _Emitter) -> Any:
    """differing_bytes(bytes, offset, others): a bit for each of 64 bytes unlike the others'."""
    own = call.ir.load(call.address(64), align=1)
    others = call.context.make_array(call.types[2])(call.context, call.ir, call.values[2]).data
    others = call.ir.load(call.ir.bitcast(others, own.type.as_pointer()), align=1)
    return call.ir.bitcast(call.ir.icmp_unsigned("!=", own, others), _INT64)


@_operation(types.int64)
def lowest_bit(call: _Emitter) -> Any:
    """lowest_bit(word): the position of the lowest set bit."""
    return call.ir.cttz(call.scalar(0, types.int64), _BIT(1))
