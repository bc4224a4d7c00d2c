"""Tell LLVM what it cannot know about loops and branches."""

from typing import TYPE_CHECKING, Any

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


@operation("int64")
def pick(call: "Call") -> Any:
    """pick(condition, a, b): one of two integers, where a branch would often be mispredicted."""
    chosen = call.ir.select(
        call.scalar(0, "boolean"), call.scalar(1, "int64"), call.scalar(2, "int64")
    )
    chosen.set_metadata("unpredictable", call.ir.module.add_metadata([]))
    return chosen
