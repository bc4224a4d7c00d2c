"""A text file, gzipped or not, as its first lines or as blocks of whole rows."""

import gzip
import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, AnyStr, cast

import numpy as np

from cobblers.base.errors import InputError, quoted
from cobblers.tables.memory import MAX_COMPRESSION, check_compression

BLOCK_BYTES = 16 * 2**20
BYTE_ORDER_MARK = "\N{BYTE ORDER MARK}"

_GZIP_SIGNATURE = b"\x1f\x8b"
_LONGEST_LINE = 64 * 2**20
_MOST_LINES_IN_A_CELL = 1000
_MOST_BLANK_LINES = 1_200_000  # more than the rows of a sheet
_NO_CONTENT = b' \t\r\n,;|"'
_HEAD_CHARACTERS = 2**17
_FEWEST_HEAD_LINES, _MOST_HEAD_LINES = 30, 1000


@dataclass(frozen=True)
class TextFile:
    path: Path
    encoding: str | None
    is_streamed: bool = False  # to a model: blocks are then smaller, as predicting takes memory

    @contextmanager
    def open(self) -> Iterator[tuple[io.TextIOWrapper, IO[bytes]]]:
        """The text, and the file under it, whose position shows the progress."""
        with self.path.open("rb") as raw:
            is_gzip = raw.peek(2).startswith(_GZIP_SIGNATURE)
            stream = cast(io.BufferedReader, gzip.GzipFile(fileobj=raw)) if is_gzip else raw
            # Tells UTF-8, -16 and -32 apart by the first bytes, and never guesses a code page.
            encoding = self.encoding or json.detect_encoding(stream.peek(4)[:4])
            try:
                text = io.TextIOWrapper(stream, encoding)
            except LookupError as error:
                raise InputError(f"There is no text encoding named {quoted(encoding)}.") from error
            with text:
                yield text, raw

    def head(self) -> str:
        """The first lines."""
        lines: list[str] = []
        length = 0
        with self.open() as (text, _):
            while line := _read_line(text):
                lines.append(line)
                length += len(line)
                is_long = length > _HEAD_CHARACTERS and len(lines) >= _FEWEST_HEAD_LINES
                if is_long or len(lines) == _MOST_HEAD_LINES or length > _LONGEST_LINE:
                    break
        head = "".join(lines).removeprefix(BYTE_ORDER_MARK)
        self._refuse_nul(head.encode())
        return head

    def blocks(self, skip_lines: int) -> Iterator[tuple[bytes, float]]:
        """UTF-8 blocks that end where a row does, each with the share of the file read so far."""
        size = self.path.stat().st_size
        with self.open() as (text, raw):
            start = cast(io.BufferedReader, text.buffer).peek(1)
            # Polars takes UTF-8 as it is, provided that lines end in a line feed.
            is_plain_utf8 = text.encoding in ("utf-8", "utf-8-sig") and (
                b"\n" in start and start[:-1].count(b"\r") == start.count(b"\r\n")
            )
            stream = cast(IO[bytes], text.buffer) if is_plain_utf8 else text
            for _ in range(skip_lines):
                stream.readline(_LONGEST_LINE)
            n_unpacked, is_measured = 0, False
            while block := _read_block(stream, BLOCK_BYTES // (4 if self.is_streamed else 1)):
                self._refuse_nul(block)
                self._refuse_blank_lines(block)
                n_unpacked += len(block)
                if n_unpacked > MAX_COMPRESSION * raw.tell() and not is_measured:
                    self._measure_unpacked()
                    is_measured = True
                yield block.removeprefix(BYTE_ORDER_MARK.encode()), raw.tell() / size

    def _measure_unpacked(self) -> None:
        """Unpacking alone is quick, so a file is refused before its rows are worked on."""
        size = self.path.stat().st_size
        with gzip.open(self.path) as stream:
            while stream.read(BLOCK_BYTES // 16):
                check_compression(stream.tell(), size, "If it is a table, unpack it first.")

    def _refuse_blank_lines(self, block: bytes) -> None:
        n_lines = count_byte(block, "\n")
        if n_lines > _MOST_BLANK_LINES and 10 * len(block.translate(None, _NO_CONTENT)) < n_lines:
            raise InputError(
                f"{quoted(self.path.name)} has a stretch of over {_MOST_BLANK_LINES:,} lines that "
                "are nearly all blank, which is the limit. Remove them."
            )

    def _refuse_nul(self, block: bytes) -> None:
        if b"\0" in block:
            raise InputError(
                f"{quoted(self.path.name)} holds NUL bytes, so it is damaged or not text.\n"
                "Save it again, or pass --encoding utf-16-le if that is what it is."
            )


def count_byte(block: bytes, character: str) -> int:
    """Several times faster than `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(character)))


def _read_line(stream: IO[AnyStr]) -> AnyStr:
    line = stream.readline(_LONGEST_LINE)
    if len(line) == _LONGEST_LINE:
        raise InputError(f"A line is longer than {_LONGEST_LINE >> 20} MB, so this is no table.")
    return line


def _read_block(stream: IO[bytes] | IO[str], size: int) -> bytes:
    def encoded(part: bytes | str) -> bytes:
        return part.encode() if isinstance(part, str) else part

    def next_line() -> bytes:
        return encoded(_read_line(cast(IO[bytes], stream)))

    parts = [encoded(stream.read(size)), next_line()]
    n_quotes = sum(count_byte(part, '"') for part in parts if parts[1] and b'"' in part)
    while n_quotes % 2 and parts[-1] and len(parts) < _MOST_LINES_IN_A_CELL:
        parts.append(next_line())
        n_quotes += parts[-1].count(b'"')
    return b"".join(filter(None, parts))
