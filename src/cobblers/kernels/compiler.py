"""The decorators that compile every kernel."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import codegen, compiler
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from cobblers.kernels.first_run import keep_on_disk

if numba.config.DISABLE_JIT:  # kernels use vector instructions that have no form in Python
    raise ImportError("cobblers needs Numba's compiler. Unset NUMBA_DISABLE_JIT, or set it to 0.")

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels never allocate, so they need no reference counts.
_KERNEL_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_STEP_FLAGS = {"error_model": "numpy", "nrt": False, "forceinline": True} | dict.fromkeys(
    ("no_compile", "no_cpython_wrapper", "no_cfunc_wrapper"), True
)

# An unsigned index spares the test for a negative one.
u: Callable[[Any], int] = numba.uint64


def kernel(function: Function) -> Function:
    """Compile an entry point on its first call, and keep it on disk."""
    compiled = numba.njit(**_KERNEL_OPTIONS)(function)
    keep_on_disk(compiled)
    return cast(Function, compiled)


def step(function: Function) -> Function:
    """Compile a part of a kernel into its callers. Python must not call it.

    `numba.njit` would also optimise each step and make machine code for it, which nothing runs.
    """
    return _link(function, _Unoptimised)


def vectorised_step(function: Function) -> Function:
    """A step whose plain loops LLVM turns into vector code. That goes better before inlining."""
    return _link(function, _OnlyForLinking)


def _link(function: Function, library_kind: Any) -> Function:
    @cache
    def compiled(kinds: tuple[Any, ...]) -> Any:
        flags, context = compiler.Flags(), cpu_target.target_context
        for name, value in _STEP_FLAGS.items():
            setattr(flags, name, value)
        library = library_kind(context.codegen(), function.__name__)
        return compiler.compile_extra(
            cpu_target.typing_context, context, function, kinds, None, flags, {}, library
        )

    class Typing(AbstractTemplate):  # type: ignore[misc]
        key = function

        def generic(self, kinds: tuple[Any, ...], _: Any) -> Any:
            return compiled(tuple(map(_plain, kinds))).signature

    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        callee = compiled(signature.args)
        context.add_linking_libs([callee.library])
        return context.call_internal(builder, callee.fndesc, signature, arguments)

    infer_global(function, numba.types.Function(Typing))
    lower_builtin(function, numba.types.VarArg(numba.types.Any))(call)
    return function


class _OnlyForLinking(codegen.JITCodeLibrary):  # type: ignore[misc]
    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Unoptimised(_OnlyForLinking):
    def _optimize_final_module(self) -> None:
        pass


def _plain(kind: Any) -> Any:
    """A step would otherwise be compiled anew for every literal and every width of integer."""
    kind = numba.types.unliteral(kind)
    return numba.int64 if kind in (numba.int32, numba.uint8) else kind
