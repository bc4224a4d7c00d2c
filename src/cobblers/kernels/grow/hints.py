"""Tell LLVM how to compile the function that calls these."""

from typing import TYPE_CHECKING

from cobblers.kernels.jit.registry import operation

if TYPE_CHECKING:
    from cobblers.kernels.jit.codegen import Call


@operation("none")
def never_inline(call: "Call") -> None:
    """never_inline(): for a shared step with a hot loop, which then has the registers to itself."""
    call.ir.function.attributes.add("noinline")


@operation("none")
def never_unroll(call: "Call") -> None:
    """never_unroll(): for a kernel whose loops are short. Unrolled, each mispredicts twice."""
    call.ir.function.attributes.add("optsize")
