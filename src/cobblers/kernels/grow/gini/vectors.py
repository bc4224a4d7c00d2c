"""Vectors that follow an array's width: float32 lanes for 32-bit items, else float64."""

from typing import TYPE_CHECKING, Any

from llvmlite import ir

from cobblers.kernels.jit.registry import BIT, DOUBLE, INT32, INT64, LANES, SINGLES, operation
from cobblers.kernels.simd import WIDTH

if TYPE_CHECKING:
    from cobblers.kernels.jit.codegen import Call


_HALVES = ir.VectorType(INT32, WIDTH)


def _lanes(array: Any) -> Any:
    return SINGLES if array.dtype.bitwidth == 32 else LANES


def _like(array: Any) -> Any:
    from cobblers.kernels.jit.codegen import Vector  # only the compiler gets here

    return Vector(_lanes(array))


def _spread(call: "Call", item: Any) -> Any:
    return call.shuffle(
        call.ir.insert_element(_lanes(call.types[0])(None), item, INT32(0)), [0] * WIDTH
    )


@operation("boolean")
def is_narrow(call: "Call") -> Any:
    """is_narrow(array): whether its items have 32 bits. This is known when compiling."""
    return BIT(int(_lanes(call.types[0]) == SINGLES))


@operation(_like)
def read(call: "Call") -> Any:
    """read(floats, offset): consecutive items."""
    return call.ir.load(call.address(WIDTH), align=1)


@operation(_like)
def filled(call: "Call") -> Any:
    """filled(array, x): x in every lane of a vector that suits the array."""
    return _spread(call, call.scalar(1, f"float{call.types[0].dtype.bitwidth}"))


@operation(_like)
def fitted(call: "Call") -> Any:
    """fitted(array, lanes): float64 lanes as a vector that suits the array."""
    return call.ir.fptrunc(call.values[1], _lanes(call.types[0]))


@operation(LANES)
def widened(call: "Call") -> Any:
    """widened(lanes): as float64."""
    return call.ir.fpext(call.values[0], LANES)


@operation("float64")
def least(call: "Call") -> Any:
    """least(lanes)."""
    return call.ir.fpext(call.fold(lambda a, b: call.extreme("<", a, b)), DOUBLE)


@operation(_like)
def running_items(call: "Call") -> Any:
    """running_items(integers, offset): running totals of consecutive items."""
    sums = call.ir.load(call.address(WIDTH), align=1)
    for size in (1, 2, 4):  # the last lane of each even block goes to all lanes of the next
        picks = [k // size * size - 1 if k & size else WIDTH for k in range(WIDTH)]
        sums = call.ir.add(sums, call.shuffle(sums, picks))
    if _lanes(call.types[0]) == SINGLES:
        return call.ir.sitofp(sums, SINGLES)
    # AVX2 cannot convert 64-bit integers, but one below 2^52 is the fraction of a float.
    biased = call.ir.or_(sums, ir.VectorType(INT64, WIDTH)([1023 + 52 << 52] * WIDTH))
    return call.ir.fsub(call.ir.bitcast(biased, LANES), LANES([2.0**52] * WIDTH))


@operation("int64")
def take_word(call: "Call") -> Any:
    """take_word(bytes, offset): eight bytes as a little-endian integer. They are cleared."""
    address = call.ir.bitcast(call.address(8), INT64.as_pointer())
    word = call.ir.load(address, align=1)
    call.ir.store(INT64(0), address, align=1)
    return word


@operation("none")
def put_word(call: "Call") -> None:
    """put_word(bytes, offset, word)."""
    address = call.ir.bitcast(call.address(8), INT64.as_pointer())
    call.ir.store(call.scalar(2, "int64"), address, align=1)


@operation(_HALVES)
def words_at(call: "Call") -> Any:
    """words_at(bytes, offset, shifts): four bytes at each of a tuple of eight further offsets."""
    words = _HALVES(None)
    for k in range(WIDTH):
        words = call.ir.insert_element(
            words, call.word(call.ir.extract_value(call.values[2], k)), INT32(k)
        )
    return words


@operation(_like)
def masked(call: "Call") -> Any:
    """masked(array, words, mask): those bits of each word, as a vector that suits the array."""
    mask = call.ir.insert_element(_HALVES(None), call.scalar(2, "int32"), INT32(0))
    words = call.ir.and_(call.values[1], call.shuffle(mask, [0] * WIDTH))
    return call.ir.sitofp(words, _lanes(call.types[0]))


@operation(_HALVES)
def load_four(call: "Call") -> Any:
    """load_four(longs, offset): as their eight halves."""
    return call.ir.bitcast(call.ir.load(call.address(4), align=1), _HALVES)


@operation("none")
def store_four(call: "Call") -> None:
    """store_four(longs, offset, halves)."""
    address = call.address(4)
    call.ir.store(call.ir.bitcast(call.values[2], address.type.pointee), address, align=1)


@operation(_HALVES)
def reordered(call: "Call") -> Any:
    """reordered(ints, offset, halves): the lanes that the octal digits of that integer name."""
    digits = call.shuffle(call.ir.load(call.address(1), align=1), [0] * WIDTH)
    order = call.ir.lshr(digits, _HALVES(list(range(0, 3 * WIDTH, 3))))
    order, result = call.ir.and_(order, _HALVES([7] * WIDTH)), _HALVES(None)
    for k in map(INT32, range(WIDTH)):
        item = call.ir.extract_element(call.values[2], call.ir.extract_element(order, k))
        result = call.ir.insert_element(result, item, k)
    return result
