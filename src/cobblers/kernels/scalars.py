"""Operations on bits and bytes that Numba lacks."""

from typing import TYPE_CHECKING, Any

from llvmlite import ir

from cobblers.kernels.jit.registry import BIT, INT32, INT64, operation

if TYPE_CHECKING:
    from cobblers.kernels.jit.codegen import Call


@operation("int64")
def take_flags(call: "Call") -> Any:
    """take_flags(bytes, offset): 64 flags as one bit each. The flags are cleared."""
    address = call.address(64)
    flags = call.ir.load(address, align=1)
    call.ir.store(flags.type(None), address, align=1)
    return call.ir.bitcast(call.ir.icmp_unsigned("!=", flags, flags.type(None)), INT64)


@operation("int64")
def differing_bytes(call: "Call") -> Any:
    """differing_bytes(bytes, offset, others): a bit for each of 64 bytes unlike the others'."""
    these = call.ir.load(call.address(64), align=1)
    others = call.data(2)
    others = call.ir.load(call.ir.bitcast(others, these.type.as_pointer()), align=1)
    return call.ir.bitcast(call.ir.icmp_unsigned("!=", these, others), INT64)


@operation("int64")
def float_bits(call: "Call") -> Any:
    """float_bits(x): a float64 read as an integer."""
    return call.ir.bitcast(call.scalar(0, "float64"), INT64)


@operation("int64")
def count_bits(call: "Call") -> Any:
    """count_bits(word)."""
    return call.ir.ctpop(call.scalar(0, "int64"))


@operation("int64")
def lowest_bit(call: "Call") -> Any:
    """lowest_bit(word): the position of the lowest set bit, or 64."""
    return call.ir.cttz(call.scalar(0, "int64"), BIT(0))


@operation("int64")
def load_word(call: "Call") -> Any:
    """load_word(bytes, offset): four bytes as a little-endian integer."""
    return call.ir.zext(call.word(), INT64)


@operation("none")
def prefetch(call: "Call") -> None:
    """prefetch(array, offset): start to load an item's cache line. Any offset is safe."""
    address = call.ir.gep(call.data(0), [call.scalar(1, "int64")])
    address = call.ir.bitcast(address, ir.IntType(8).as_pointer())
    kind = ir.FunctionType(ir.VoidType(), [address.type, INT32, INT32, INT32])
    function = call.ir.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
    call.ir.call(function, [address, INT32(0), INT32(3), INT32(1)])


@operation(lambda array: array.copy(ndim=1) if array.layout == "C" else None)
def flatten(call: "Call") -> Any:
    """flatten(array): a view of one dimension. `reshape` would call into Numba's own library."""
    return call.flat_view()
