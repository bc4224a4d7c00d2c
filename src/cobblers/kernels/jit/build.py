"""Compile every declared signature of every kernel, on all cores.

`python -m cobblers.kernels.jit.build` puts the code in the package, as building a wheel does.
"""

import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from importlib import import_module
from multiprocessing import get_context
from typing import Any

from cobblers.kernels.jit.cache import (
    SHIPPED,
    file_name,
    find_code,
    machine_code,
    shipped_folder,
    write_code,
)
from cobblers.kernels.jit.dispatch import Kernel
from cobblers.kernels.jit.signatures import declared_signatures
from cobblers.kernels.jit.sources import KERNELS
from cobblers.kernels.jit.targets import Target, portable_levels

_MOST_PROCESSES = 8  # each takes about 400 MB, and the slowest kernel sets the pace beyond that


def all_kernels() -> list[Kernel]:
    """Those of every module in `cobblers.kernels`, the slowest to compile first."""
    paths = (path.relative_to(KERNELS) for path in sorted(KERNELS.rglob("[!_]*.py")))
    names = [".".join(path.with_suffix("").parts) for path in paths if path.parts[0] != "jit"]
    found = (vars(import_module(f"cobblers.kernels.{name}")).values() for name in names)
    kernels = dict.fromkeys(item for items in found for item in items if isinstance(item, Kernel))
    return sorted(kernels, key=lambda kernel: -len(repr(declared_signatures(kernel.function))))


def missing_kernels() -> list[Kernel]:
    """Those with a signature for which this machine has no code yet."""
    return [
        kernel
        for kernel in all_kernels()
        for function in [kernel.function]
        if not all(find_code(file_name(function, s)) for s in declared_signatures(function))
    ]


def fill_cache(kernels: Sequence[Kernel]) -> Iterator[int]:
    """Compile for this machine, and yield the number of kernels that are done."""
    return _in_processes(_cache_kernel, kernels)


def build_shipped_code() -> None:
    shutil.rmtree(SHIPPED, ignore_errors=True)
    # The workers' Numba optimises for the lowest level, whatever this machine and its settings are.
    for name in [name for name in os.environ if name.startswith("NUMBA_")]:
        del os.environ[name]
    os.environ.update(NUMBA_CPU_NAME=next(iter(portable_levels())), NUMBA_CPU_FEATURES="")
    for _ in _in_processes(_ship_kernel, all_kernels()):
        pass


def _in_processes(work: Callable[[Kernel], Any], kernels: Sequence[Kernel]) -> Iterator[int]:
    # A container may be given only some of the machine's cores.
    n_cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with ProcessPoolExecutor(min(n_cores or 1, _MOST_PROCESSES), get_context("spawn")) as pool:
        futures = [pool.submit(work, kernel) for kernel in kernels]
        for n_done, future in enumerate(as_completed(futures), 1):
            future.result()
            yield n_done


def _cache_kernel(kernel: Kernel) -> None:
    for signature in declared_signatures(kernel.function):
        machine_code(kernel.function, signature)


def _ship_kernel(kernel: Kernel) -> None:
    from cobblers.kernels.jit.compiler import compile_kernel

    function, targets = kernel.function, [Target(level) for level in portable_levels()]
    if not (signatures := declared_signatures(function)):
        raise TypeError(f"The annotations of {function.__name__} do not give each array's type.")
    for signature in signatures:
        for target, code in zip(targets, compile_kernel(function, signature, targets), strict=True):
            if helpers := [name for name in code.needs if name.startswith(("numba", "NRT"))]:
                raise TypeError(f"{function.__name__} calls {helpers}, which only Numba has.")
            write_code(code, shipped_folder(target.cpu) / file_name(function, signature))


if __name__ == "__main__":
    build_shipped_code()
