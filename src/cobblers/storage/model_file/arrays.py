"""Arrays as raw little-endian entries of the archive."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobblers.storage.model_file.archive import ArchiveReader, ArchiveWriter
from cobblers.storage.model_file.errors import require

RAW_KINDS = "biufcSUMm"  # those whose bytes hold no pointers
_RAW_DTYPE = re.compile(rf"[<|][{RAW_KINDS}][1-9]\d*(\[\w+\])?")


def write_array(array: NDArray[Any], archive: ArchiveWriter) -> list[Any]:
    dtype, order = array.dtype.newbyteorder("<"), "F" if array.flags.fnc else "C"
    content = array.astype(dtype, copy=False).tobytes(order)  # type: ignore[arg-type]
    return [archive.add_array(content), dtype.str, list(array.shape), order]


def read_array(description: list[Any], archive: ArchiveReader) -> NDArray[Any]:
    entry, dtype, shape, order = description
    require(_RAW_DTYPE.fullmatch(dtype), f"an array has the dtype {dtype!r}")
    require(order in ("C", "F") and min(shape, default=0) >= 0, "an array has no valid shape")
    content = archive.content(entry)
    flat = np.frombuffer(content, dtype)
    if flat.dtype.kind == "U":
        require((np.frombuffer(content, "<u4") <= 0x10FFFF).all(), "text is not Unicode")
    # The copy is aligned and writable, as kernels expect.
    return flat.astype(flat.dtype.newbyteorder("=")).reshape(shape, order=order)
