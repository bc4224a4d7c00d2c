"""Which version of the kernels' sources this process runs."""

from hashlib import sha256
from pathlib import Path

KERNELS = Path(__file__).parents[1]


def sources_digest() -> bytes:
    """Of the files as they are now."""
    paths = sorted(KERNELS.rglob("*.py"), key=Path.as_posix)
    return sha256(b"".join(path.read_bytes() for path in paths)).digest()


# Taken on import, since an edit or an upgrade may come before a kernel's first call.
IMPORTED_SOURCES = sources_digest()
