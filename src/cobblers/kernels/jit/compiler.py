"""Compile a kernel to object code, through Numba's undocumented classes."""

import gc
from collections.abc import Callable, Sequence
from functools import cache
from hashlib import sha256
from typing import Any

import numba
from llvmlite import binding as llvm
from numba.core import codegen, compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from cobblers.kernels.jit import registry
from cobblers.kernels.jit.codegen import register_operation, register_vector_operator
from cobblers.kernels.jit.entry import EntryPoint, numba_type
from cobblers.kernels.jit.loader import MachineCode
from cobblers.kernels.jit.signatures import Struct
from cobblers.kernels.jit.targets import Target

# Kernels never allocate, so they need no reference counts.
_FLAGS = {"error_model": "numpy", "nrt": False} | dict.fromkeys(
    ("no_compile", "no_cpython_wrapper", "no_cfunc_wrapper"), True
)


def compile_kernel(
    function: Callable[..., Any], signature: Struct, targets: Sequence[Target]
) -> list[MachineCode]:
    """The code is optimised once, for Numba's own target, and then written for each of these."""
    if numba.config.DISABLE_JIT:  # kernels use vector instructions that have no form in Python
        raise RuntimeError("cobblers needs Numba's compiler. Unset NUMBA_DISABLE_JIT.")
    name = f"{function.__name__}_{sha256(repr(signature).encode()).hexdigest()[:16]}"
    was_collecting = gc.isenabled()
    gc.disable()  # Numba makes millions of objects, and searching them takes an eighth longer
    try:
        with global_compiler_lock:
            module = _optimised_module(function, signature, name)
            return [_machine_code(module.clone(), name, target) for target in targets]
    finally:
        if was_collecting:
            gc.enable()


def _optimised_module(function: Callable[..., Any], signature: Struct, name: str) -> Any:
    while registry.pending:
        match registry.pending.pop():
            case registry.Step() as step:
                _register_step(step)
            case registry.Operation() as operation:
                register_operation(operation)
            case registry.VectorOperator() as operator:
                register_vector_operator(operator)
    kinds = tuple(map(numba_type, signature.fields))
    compiled = _compile(function, kinds, _Optimised, is_inlined=False)
    # The library is closed by now, so the entry point gets one that links it in.
    library = _Unoptimised(cpu_target.target_context.codegen(), name)
    module = library.create_ir_module(name)
    context = compiled.target_context
    with context.push_code_library(library):
        EntryPoint(context, module, name).emit(compiled, signature)
    library.add_ir_module(module)
    library.add_linking_library(compiled.library)
    library.finalize()
    return library._final_module


def _machine_code(module: Any, name: str, target: Target) -> MachineCode:
    needs = []
    for symbol in [*module.functions, *module.global_variables]:
        if symbol.is_declaration:
            needs += [] if symbol.name.startswith("llvm.") else [symbol.name]
        elif symbol.name != name:  # other kernels have steps of the same names
            symbol.linkage = "internal"
    triple = llvm.get_process_triple()
    machine = llvm.Target.from_triple(triple).create_target_machine(
        *target, opt=3, reloc="static" if triple.startswith("x86") else "default", jit=True
    )
    return MachineCode(name, needs, machine.emit_object(module))


def _compile(
    function: Callable[..., Any], kinds: tuple[Any, ...], library_kind: Any, *, is_inlined: bool
) -> Any:
    flags, context = compiler.Flags(), cpu_target.target_context
    for name, value in (_FLAGS | {"forceinline": is_inlined}).items():
        setattr(flags, name, value)
    library = library_kind(context.codegen(), function.__name__)
    return compiler.compile_extra(
        cpu_target.typing_context, context, function, kinds, None, flags, {}, library
    )


def _register_step(step: registry.Step) -> None:
    """`numba.njit` would also optimise it and make machine code for it, which nothing runs."""

    @cache
    def compiled(kinds: tuple[Any, ...]) -> Any:
        library_kind = _Optimised if step.is_vectorised else _Unoptimised
        return _compile(step.function, kinds, library_kind, is_inlined=step.is_inlined)

    class Typing(AbstractTemplate):  # type: ignore[misc]
        key = step.function

        def generic(self, kinds: tuple[Any, ...], _: Any) -> Any:
            return compiled(tuple(map(_plain, kinds))).signature

    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        callee = compiled(signature.args)
        context.add_linking_libs([callee.library])
        return context.call_internal(builder, callee.fndesc, signature, arguments)

    infer_global(step.function, numba.types.Function(Typing))
    lower_builtin(step.function, numba.types.VarArg(numba.types.Any))(call)


class _Optimised(codegen.JITCodeLibrary):  # type: ignore[misc]
    """A library that is not loaded into the process."""

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Unoptimised(_Optimised):
    def _optimize_final_module(self) -> None:
        pass


def _plain(kind: Any) -> Any:
    """A step would otherwise be compiled anew for every literal and every width of integer."""
    kind = numba.types.unliteral(kind)
    return numba.int64 if kind in (numba.int32, numba.uint8) else kind
