"""What kernels may call: steps written in Python, and operations written as LLVM code."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias, TypeVar

from llvmlite import ir

Function = TypeVar("Function", bound=Callable[..., Any])
Emitter: TypeAlias = Callable[[Any], Any]  # takes a `codegen.Call`

WIDTH = 8  # float64 lanes in a vector

DOUBLE, BIT, INT32, INT64 = ir.DoubleType(), ir.IntType(1), ir.IntType(32), ir.IntType(64)
LANES, PAIR = ir.VectorType(DOUBLE, WIDTH), ir.VectorType(DOUBLE, 2)
MASK = ir.VectorType(BIT, WIDTH)
SINGLES, WORDS = ir.VectorType(ir.FloatType(), WIDTH), ir.VectorType(INT64, WIDTH)
ALIKE = object()  # as an operation's result: the type of the vectors that it is given


class Step(NamedTuple):
    function: Callable[..., Any]
    is_vectorised: bool = False
    is_inlined: bool = True


class Operation(NamedTuple):
    emit: Emitter
    result: Any  # a vector type, a scalar type's name, or a function of the first argument's type


class VectorOperator(NamedTuple):
    operator: Callable[..., Any]
    emit: Callable[[Any, Any, Any], Any]  # takes the builder and the two vectors
    result: Any  # a vector type, or None for that of the operands


# The compiler takes these when it next runs.
pending: list[Step | Operation | VectorOperator] = []


def step(function: Function) -> Function:
    """A part of a kernel, which is compiled into its callers. Python must not call it."""
    pending.append(Step(function))
    return function


def vectorised_step(function: Function) -> Function:
    """A step whose plain loops LLVM turns into vector code. That goes better before inlining."""
    pending.append(Step(function, is_vectorised=True))
    return function


def shared_step(function: Function) -> Function:
    """A large step with several callers, which is called and not copied into each."""
    pending.append(Step(function, is_inlined=False))
    return function


def operation(result: Any) -> Callable[[Emitter], Callable[..., Any]]:
    """Turn a function that emits code into one that kernels call with up to three arguments."""

    def register(emit: Emitter) -> Callable[..., Any]:
        pending.append(Operation(emit, result))
        return emit

    return register


def vector_operators(operators: list[Any], emit: Any, result: Any = None) -> None:
    """Let Python's operators take vectors. A scalar stands for itself in every lane."""
    pending.extend(VectorOperator(operator, emit, result) for operator in operators)


def _unsigned(call: Any) -> Any:
    return call.scalar(0, "uint64")


# An unsigned index spares the test for a negative one.
u: Callable[[Any], int] = operation("uint64")(_unsigned)
