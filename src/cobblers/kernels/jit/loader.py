"""Make a Python function of object code. This needs LLVM's linker, and not Numba."""

import concurrent.futures.thread  # noqa: F401 (see LLVM_LOCK)
import ctypes
import logging  # noqa: F401 (see LLVM_LOCK)
import os
import threading
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from llvmlite import binding as llvm

# Objects that the code refers to by name.
CONSTANTS = {
    "cobblers_ndarray": np.ndarray,
    "cobblers_none": None,
    "cobblers_not_implemented": NotImplemented,
    "cobblers_index_error": IndexError,
}
_METH_FASTCALL = 0x80

# A fork waits for whoever links or compiles, or the child would find LLVM locked for good. Numba
# logs meanwhile, so the fork must take this before logging's lock: the later hook runs first. A
# module with hooks must not be first imported during that wait, or only its second hook would run.
LLVM_LOCK = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=LLVM_LOCK.acquire,
        after_in_parent=LLVM_LOCK.release,
        after_in_child=LLVM_LOCK.release,
    )


class MachineCode(NamedTuple):
    entry: str  # the name of a C function that Python can call
    needs: list[str]  # symbols that the process must have
    content: bytes


class _MethodDef(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("address", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


_new_function = ctypes.PYFUNCTYPE(ctypes.py_object, *[ctypes.c_void_p] * 3)(
    ("PyCFunction_NewEx", ctypes.pythonapi)
)


def load(code: MachineCode) -> Callable[..., Any]:
    """The code stays loaded until the process ends."""
    with LLVM_LOCK:
        engine = _engine()
        engine.add_object_file(llvm.ObjectFileRef.from_data(code.content))
        engine.finalize_object()
        definition = _MethodDef(b"kernel", engine.get_function_address(code.entry), _METH_FASTCALL)
    _keep_for_good(definition)
    return _new_function(ctypes.addressof(definition), None, None)  # type: ignore[no-any-return]


def can_link(code: MachineCode) -> bool:
    """LLVM would end the process on a symbol that it cannot find."""
    with LLVM_LOCK:
        _engine()
        return all(map(llvm.address_of_symbol, code.needs))


@cache
def _engine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    for name, value in CONSTANTS.items():
        llvm.add_symbol(name, id(value))
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(jit=True)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    _keep_for_good(engine)
    return engine


def _keep_for_good(value: Any) -> None:
    """A thread may still be inside a kernel while the interpreter clears its modules."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(value))
