"""Refuse a table that would exhaust the memory, before it does."""

import os
from contextlib import suppress
from pathlib import Path

from cobblers.base.errors import InputError

# Fitting holds several copies of the table.
_SHARE_FOR_TABLE = 0.25
_ASSUMED_MEMORY = 16 * 2**30
_CONTAINER_LIMITS = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"]


def machine_memory() -> int:
    memory = _ASSUMED_MEMORY
    with suppress(AttributeError, ValueError, OSError):
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    for limit in _CONTAINER_LIMITS:
        with suppress(ValueError, OSError):
            memory = min(memory, int(Path(limit).read_text()))
    return memory


def require_room(n_bytes: float, remedy: str = "Use a sample of its rows.") -> None:
    limit = _SHARE_FOR_TABLE * machine_memory()
    if n_bytes > limit:
        raise InputError(
            f"The table needs about {n_bytes / 1e9:,.1f} GB, and the limit is {limit / 1e9:,.1f} "
            f"GB, a quarter of this machine's memory. {remedy}"
        )
