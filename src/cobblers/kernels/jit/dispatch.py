"""Call a kernel's machine code, which is found or compiled on its first use."""

import os
import threading
from collections.abc import Callable
from functools import update_wrapper
from typing import Any, cast

from cobblers.kernels.jit.registry import Function
from cobblers.kernels.jit.signatures import Struct, signature_of

_loading = threading.Lock()


def _unlock_in_child() -> None:
    """The thread that was loading does not exist there."""
    if _loading.locked():
        _loading.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unlock_in_child)


class Kernel:
    def __init__(self, function: Callable[..., Any]) -> None:
        update_wrapper(self, function)
        self.function = function
        # Each checks its arguments, and returns NotImplemented if they have other types.
        self._entries: dict[Struct, Callable[..., Any]] = {}

    def __call__(self, *arguments: Any) -> Any:
        for entry in self._entries.values():
            if (result := entry(*arguments)) is not NotImplemented:
                return result
        result = self._entry_for(signature_of(self.function, arguments))(*arguments)
        if result is NotImplemented:
            raise TypeError(f"{self.function.__name__} got a number that does not fit its type.")
        return result

    def __reduce__(self) -> str:
        """It is pickled by name, as a function is."""
        return self.function.__name__

    def _entry_for(self, signature: Struct) -> Callable[..., Any]:
        from cobblers.kernels.jit.cache import machine_code
        from cobblers.kernels.jit.loader import load

        with _loading:
            if signature not in self._entries:
                entry = load(machine_code(self.function, signature))
                # A new dict, since other threads may be going through the old one.
                self._entries = self._entries | {signature: entry}
        return self._entries[signature]


def kernel(function: Function) -> Function:
    """An entry point that Python calls. It releases the GIL, and must not allocate.

    Its annotations say which signatures a wheel has. Any other is compiled when it is needed.
    """
    return cast(Function, Kernel(function))
