"""The zip container: its entries, their checksums and their sizes."""

import json
import zlib
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from cobblers.storage.model_file.errors import require
from cobblers.storage.model_file.limits import MAX_ENTRIES, MAX_JSON_BYTES, Budget, limit

# Inflating a large array would take longer than all the rest of loading.
_SMALLEST_DEFLATED_ARRAY, _LARGEST_DEFLATED_ARRAY = 2**8, 2**15
_SAMPLE_BYTES, _LEAST_SAVING = 2**10, 0.05
_DEFLATE_LEVEL = 1  # the default takes half as long again, for files 2% smaller


def _repays_deflating(content: bytes) -> bool:
    """Bytes that will not shrink take the longest to deflate, so a sample is tried first."""
    if not _SMALLEST_DEFLATED_ARRAY <= len(content) <= _LARGEST_DEFLATED_ARRAY:
        return False
    if len(content) < 4 * _SAMPLE_BYTES:
        return True
    sample = content[len(content) // 2 :][:_SAMPLE_BYTES]
    return len(zlib.compress(sample, _DEFLATE_LEVEL)) < (1 - _LEAST_SAVING) * _SAMPLE_BYTES


class ArchiveWriter(ZipFile):
    def __init__(self, stream: IO[bytes]) -> None:
        super().__init__(stream, "w")

    def add(self, name: str, content: bytes, *, deflate: bool) -> str:
        limit(len(self.filelist) + 1, MAX_ENTRIES, "entries")
        self.writestr(
            ZipInfo(name), content, ZIP_DEFLATED if deflate else ZIP_STORED, _DEFLATE_LEVEL
        )
        return name

    def add_json(self, name: str, document: Any) -> None:
        content = json.dumps(document, separators=(",", ":")).encode()
        limit(len(content), MAX_JSON_BYTES, "bytes of JSON")
        self.add(name, content, deflate=True)

    def add_array(self, content: bytes) -> str:
        return self.add(f"arrays/{len(self.filelist)}", content, deflate=_repays_deflating(content))

    def add_skops(self, content: bytes) -> str:
        return self.add(f"skops/{len(self.filelist)}.skops", content, deflate=True)


class ArchiveReader(ZipFile):
    def __init__(self, stream: IO[bytes], budget: Budget) -> None:
        super().__init__(stream)
        self.budget = budget
        limit(len(self.filelist), MAX_ENTRIES, "entries")
        require(len(set(self.namelist())) == len(self.filelist), "two entries share a name")

    def content(self, name: str) -> bytes:
        entry = self.getinfo(name)
        require(entry.compress_type in (ZIP_STORED, ZIP_DEFLATED), "an unknown compression is used")
        self.budget.spend(entry.file_size)
        with self.open(entry) as stream:
            # With a size, no more is inflated than was declared. Reaching the end checks the CRC.
            content = stream.read(entry.file_size + 1)
        require(len(content) == entry.file_size, f"{name} is cut short")
        return content

    def json(self, name: str) -> Any:
        limit(self.getinfo(name).file_size, MAX_JSON_BYTES, "bytes of JSON")
        return json.loads(self.content(name))
