"""Find a kernel's machine code: in the wheel, else on disk from an earlier run, else compile it.

A file's place says what it was compiled from and for, so code that does not match is never found.
"""

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from hashlib import sha256
from itertools import chain
from pathlib import Path
from typing import Any

from llvmlite import binding as llvm

from cobblers.base.atomic import replacing
from cobblers.kernels.jit.loader import LLVM_LOCK, MachineCode, can_link
from cobblers.kernels.jit.signatures import Struct
from cobblers.kernels.jit.sources import IMPORTED_SOURCES, KERNELS, sources_digest
from cobblers.kernels.jit.targets import chosen_cpu, local_target, portable_levels, usable_levels

SHIPPED = KERNELS / "compiled"

_SECONDS_TO_WAIT = 300  # for another process that compiles the same kernel


def machine_code(function: Callable[..., Any], signature: Struct) -> MachineCode:
    name = file_name(function, signature)
    if code := find_code(name):
        return code
    with _turn_to_compile(name) as path:
        if code := find_code(name):  # from the process whose turn it was
            return code
        _explain(function)
        with LLVM_LOCK:
            from cobblers.kernels.jit.compiler import compile_kernel

            [code] = compile_kernel(function, signature, [local_target()])
        with suppress(OSError):  # a full disk only means compiling again
            # After an edit, the imported modules may be a mix of old and new.
            if path and sources_digest() == IMPORTED_SOURCES:
                write_code(code, path)
    return code


def file_name(function: Callable[..., Any], signature: Struct) -> str:
    return f"{function.__name__}-{_digest(function.__module__, signature)}.o"


def shipped_folder(level: str) -> Path:
    return SHIPPED / build_key() / level


@cache
def build_key() -> str:
    """Stands for the sources, and for all that the code assumes about the process."""
    checks_bounds = os.environ.get("NUMBA_BOUNDSCHECK", "0") != "0"
    system = sys.platform, llvm.get_process_triple().split("-")[0], object.__basicsize__
    return _digest(IMPORTED_SOURCES, checks_bounds, system)


def find_code(name: str) -> MachineCode | None:
    folders = chain(map(shipped_folder, usable_levels()), _cache_folders())
    return next(filter(None, (_read_code(folder / name) for folder in folders)), None)


def write_code(code: MachineCode, path: Path) -> None:
    body = json.dumps([code.entry, code.needs]).encode() + b"\n" + code.content
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(sha256(body).digest() + body)


def _read_code(path: Path) -> MachineCode | None:
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    checksum, body = stored[:32], stored[32:]
    if sha256(body).digest() != checksum:
        return None
    names, _, content = body.partition(b"\n")
    entry, needs = json.loads(names)
    code = MachineCode(entry, needs, content)
    return code if can_link(code) else None


def _cache_folders() -> Iterator[Path]:
    key = f"cobblers-{_digest(build_key(), local_target())}"
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen, key)
    else:
        from platformdirs import user_cache_path

        yield KERNELS / "__pycache__" / key
        with suppress(RuntimeError):  # a container's user may have no home
            yield user_cache_path("cobblers") / key


@contextmanager
def _turn_to_compile(name: str) -> Iterator[Path | None]:
    """Where to keep the code, if anywhere. Workers that start together compile it only once."""
    from filelock import FileLock

    for folder in _cache_folders():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            with ExitStack() as stack:
                with suppress(OSError, NotImplementedError):  # not every disk has locks
                    stack.enter_context(FileLock(folder / f"{name}.lock", _SECONDS_TO_WAIT))
                yield folder / name
            return
    yield None


def _explain(function: Callable[..., Any]) -> None:
    reason = "this install has no compiled code"
    if is_wheel := SHIPPED.is_dir():
        reason = f"the installed code lacks this form of {function.__name__}"
        if (cpu := chosen_cpu()) and not usable_levels():
            reason = f"NUMBA_CPU_NAME asks for {cpu}"
        elif not usable_levels():
            reason = f"the installed code is for {next(iter(portable_levels()))} processors"
        elif not (SHIPPED / build_key()).is_dir():
            reason = "the installed code was built from other sources or for another runtime"
    if os.environ.get("COBBLERS_FORBID_COMPILING", "") not in ("", "0"):
        raise RuntimeError(f"COBBLERS_FORBID_COMPILING is set, but {reason}.")
    # In a checkout, compiling is the usual thing, and only a person who waits needs telling.
    if sys.stderr is not None and (is_wheel or sys.stderr.isatty()):
        _say_once(f"cobblers: compiling for this machine, since {reason}.")


@cache
def _say_once(line: str) -> None:
    print(line, file=sys.stderr)


def _digest(*parts: Any) -> str:
    return sha256(repr(parts).encode()).hexdigest()[:16]
