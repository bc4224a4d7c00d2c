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
    levels = filter(_can_run, reversed(portable_levels()))
    return [level for level in levels if chosen_cpu() in (None, level)]


def chosen_cpu() -> str | None:
    """NUMBA_CPU_NAME, unless it is a level that this processor lacks: an image can move."""
    cpu = os.environ.get("NUMBA_CPU_NAME")
    return cpu if cpu and (cpu not in portable_levels() or _can_run(cpu)) else None


def local_target() -> Target:
    """What code is compiled for on first use: this processor, unless Numba is told otherwise."""
    if cpu := chosen_cpu():
        return Target(cpu, os.environ.get("NUMBA_CPU_FEATURES", ""))
    features = sorted(_host_features().items())
    flags = ",".join(f"{'+' if is_there else '-'}{name}" for name, is_there in features)
    return Target(llvm.get_host_cpu_name(), flags)


@cache
def has_wide_vectors() -> bool:
    """Whether the code that runs here has AVX-512's registers. Only speed may depend on this."""
    return usable_levels()[:1] == ["x86-64-v4"]


def _can_run(level: str) -> bool:
    return all(map(_host_features().get, portable_levels()[level]))


@cache
def _host_features() -> dict[str, bool]:
    try:
        return dict(llvm.get_host_cpu_features())
    except RuntimeError:  # LLVM cannot tell on every system
        return {}
