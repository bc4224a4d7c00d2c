"""Which processor code is compiled for, and whether this one can run it."""

import os
import platform
from functools import cache
from typing import NamedTuple

from llvmlite import binding as llvm

_X86_V3 = "avx avx2 bmi bmi2 cx16 f16c fma lzcnt movbe popcnt sahf sse3 sse4.1 sse4.2 ssse3 xsave"
_X86_V4 = f"{_X86_V3} avx512bw avx512cd avx512dq avx512f avx512vl"


class Target(NamedTuple):
    cpu: str  # as LLVM names it
    features: str = ""  # beyond those of `cpu`


def portable_levels() -> dict[str, list[str]]:
    """The levels that a wheel has, lowest first, and the features that each needs."""
    if platform.machine().lower() in ("x86_64", "amd64"):
        return {"x86-64-v3": _X86_V3.split(), "x86-64-v4": _X86_V4.split()}
    return {"generic": []}


def usable_levels() -> list[str]:
    """Those that this processor can run, best first. NUMBA_CPU_NAME narrows them to one."""
    return [
        level
        for level, needs in reversed(portable_levels().items())
        if all(map(_host_features().get, needs))
        and os.environ.get("NUMBA_CPU_NAME", level) == level
    ]


def local_target() -> Target:
    """What code is compiled for on first use: this processor, unless Numba is told otherwise."""
    if cpu := os.environ.get("NUMBA_CPU_NAME"):
        return Target(cpu, os.environ.get("NUMBA_CPU_FEATURES", ""))
    features = sorted(_host_features().items())
    flags = ",".join(f"{'+' if is_there else '-'}{name}" for name, is_there in features)
    return Target(llvm.get_host_cpu_name(), flags)


@cache
def _host_features() -> dict[str, bool]:
    try:
        return dict(llvm.get_host_cpu_features())
    except RuntimeError:  # LLVM cannot tell on every system
        return {}
