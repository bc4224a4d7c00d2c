"""The decorators that compile every kernel."""

from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels never allocate, so they need no reference counts.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_DIGEST = sha256(_SOURCES).hexdigest()[:12]

# An unsigned index spares the test for a negative one.
u: Callable[[Any], int] = numba.uint64


def kernel(function: Function) -> Function:
    """Compile an entry point on its first call, and keep it on disk."""
    # The name keys the disk cache, which would otherwise miss a change to a callee.
    function.__qualname__ += f"_{_DIGEST}"
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # no writable folder: run uncached
        compiled.enable_caching()
    return cast(Function, compiled)


def step(function: Function) -> Function:
    """Compile a part of a kernel into its callers. Python cannot call it."""
    compiled = numba.njit(**_OPTIONS, forceinline=True, no_cpython_wrapper=True)(function)
    resolve = compiled.get_call_template
    # Numba would compile it anew for every literal and every width of integer that it is given.
    compiled.get_call_template = lambda kinds, named: resolve(tuple(map(_plain, kinds)), named)
    return cast(Function, compiled)


def _plain(kind: Any) -> Any:
    kind = numba.types.unliteral(kind)
    return numba.int64 if kind in (numba.int32, numba.uint8) else kind
