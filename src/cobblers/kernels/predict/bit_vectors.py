"""Vectors with one bit for each row of a block, in portable LLVM.

Row 64 * j + i is bit j of byte i. In that order, eight bitmaps turn into a byte for each row by
shifts and masks alone. The operators &, | and ^ work on bitmaps as on any vectors.
"""

from typing import TYPE_CHECKING, Any

from llvmlite import ir

from cobblers.kernels.jit.registry import INT32, INT64, LANES, operation
from cobblers.kernels.simd import WIDTH

if TYPE_CHECKING:
    from cobblers.kernels.jit.codegen import Call

BITMAP_BYTES = 64
BITMAP_ROWS = 8 * BITMAP_BYTES

_BITMAP = ir.VectorType(INT64, BITMAP_BYTES // 8)


def _every_word(word: int) -> Any:
    return _BITMAP([word] * _BITMAP.count)


def _address(call: "Call", count: int = 1) -> Any:
    return call.ir.bitcast(call.address(count * BITMAP_BYTES), _BITMAP.as_pointer())


@operation("int64")
def first_aligned(call: "Call") -> Any:
    """first_aligned(bytes): the first offset at which a bitmap lies within one cache line."""
    return call.ir.and_(call.ir.neg(call.ir.ptrtoint(call.data(0), INT64)), INT64(BITMAP_BYTES - 1))


@operation(_BITMAP)
def no_rows(_: "Call") -> Any:
    """no_rows(): the empty bitmap."""
    return _every_word(0)


@operation(_BITMAP)
def all_rows(_: "Call") -> Any:
    """all_rows(): the full bitmap."""
    return _every_word(-1)


@operation("boolean")
def has_rows(call: "Call") -> Any:
    """has_rows(bitmap)."""
    whole = ir.IntType(BITMAP_ROWS)
    return call.ir.icmp_unsigned("!=", call.ir.bitcast(call.values[0], whole), whole(0))


@operation(_BITMAP)
def load_bitmap(call: "Call") -> Any:
    """load_bitmap(bytes, offset)."""
    return call.ir.load(_address(call), align=1)


@operation("none")
def store_bitmap(call: "Call") -> None:
    """store_bitmap(bytes, offset, bitmap)."""
    call.ir.store(call.values[2], _address(call), align=1)


@operation("none")
def transpose_bitmaps(call: "Call") -> None:
    """transpose_bitmaps(bytes, offset): bitmap k of 8 becomes bit k of a byte for each row."""
    code, first = call.ir, _address(call, 8)
    addresses = [code.gep(first, [INT32(k)]) for k in range(8)]
    bitmaps = [code.load(address, align=1) for address in addresses]
    for distance, pattern in (1, 0x55), (2, 0x33), (4, 0x0F):
        shift, mask = _every_word(distance), _every_word(pattern * 0x0101010101010101)
        for k in (k for k in range(8) if not k & distance):
            low, high = bitmaps[k], bitmaps[k + distance]
            differences = code.and_(code.xor(code.lshr(low, shift), high), mask)
            bitmaps[k] = code.xor(low, code.shl(differences, shift))
            bitmaps[k + distance] = code.xor(high, differences)
    for bitmap, address in zip(bitmaps, addresses, strict=True):
        code.store(bitmap, address, align=1)


@operation(LANES)
def look_up(call: "Call") -> Any:
    """look_up(floats, offset, indices): the item at offset + index, for the first 8 indices."""
    indices, result = call.data(2), LANES(None)
    for lane in map(INT32, range(WIDTH)):
        index = call.ir.zext(call.ir.load(call.ir.gep(indices, [lane])), INT64)
        item = call.ir.extract_element(call.ir.load(call.address(1, index), align=1), INT32(0))
        result = call.ir.insert_element(result, item, lane)
    return result
