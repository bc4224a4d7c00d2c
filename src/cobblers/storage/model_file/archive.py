"""The zip container: its entries, their checksums and their sizes."""

import json
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from cobblers.storage.model_file.errors import require
from cobblers.storage.model_file.limits import MAX_ENTRIES, MAX_JSON_BYTES, Budget, limit

# Inflating a large array would take longer than all the rest of loading.
_LARGEST_DEFLATED_ARRAY = 2**15
_DEFLATE_LEVEL = 1  # the default takes half as long again, for files 2% smaller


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
        is_small = len(content) <= _LARGEST_DEFLATED_ARRAY
        return self.add(f"arrays/{len(self.filelist)}", content, deflate=is_small)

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
