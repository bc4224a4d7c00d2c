"""The limits on a table's size. One that is past them is refused before it takes the memory."""

from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

from cobblers.base.errors import InputError

MOST_COLUMNS = 200_000
# Tables compress to between a half and a fiftieth of their size.
MAX_COMPRESSION = 200
_ALLOWED_BYTES = 10**9
# Fitting holds several copies of the table.
_SHARE_FOR_TABLE = 0.25
_CONTAINER_LIMITS = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"]


@cache
def machine_memory() -> int:
    memory: int = psutil.virtual_memory().total
    for limit in _CONTAINER_LIMITS:  # psutil reports the host's
        with suppress(ValueError, OSError):
            memory = min(memory, int(Path(limit).read_text()))
    return memory


def check_memory(n_bytes: float, remedy: str = "Use a sample of its rows.") -> None:
    limit = _SHARE_FOR_TABLE * machine_memory()
    if n_bytes > limit:
        raise InputError(
            f"The table needs about {n_bytes / 1e9:,.1f} GB, and the limit is {limit / 1e9:,.1f} "
            f"GB, a quarter of this machine's memory. {remedy}"
        )


def check_width(n_columns: int) -> None:
    if n_columns > MOST_COLUMNS:
        raise InputError(
            f"The table has more than {MOST_COLUMNS:,} columns, which is the limit. "
            "Keep fewer, or transpose it if each column is an example."
        )


def check_compression(n_unpacked: int, n_packed: int, remedy: str) -> None:
    if n_unpacked > max(_ALLOWED_BYTES, MAX_COMPRESSION * n_packed):
        raise InputError(
            f"The file unpacks to over {_ALLOWED_BYTES / 1e9:g} GB and over {MAX_COMPRESSION} "
            f"times its size, which is the limit. {remedy}"
        )
