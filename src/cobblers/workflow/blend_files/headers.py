"""Recognise the headers of numbers that pandas writes: `0` over a series, or the classes."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from cobblers.base.errors import InputError
from cobblers.tables import ReadOptions, peek, read_table
from cobblers.tables.values.numbers import has_fractions

SERIES_NAME = "0"
_WHOLE = re.compile(r"-?\d+")
_WORD = re.compile(r"[^\W\d]")


def options_by_file(paths: Sequence[Path], options: ReadOptions) -> list[ReadOptions]:
    """`options`, with a header for each file whose first row of numbers is evidently one."""
    if options.header is not None:
        return [options] * len(paths)
    with_header = replace(options, header=True)
    frames = [_if_numbered(path, with_header) for path in paths]
    is_named = [frame is not None and _holds_names(frame) for frame in frames]
    # Beside predictions without a header, a first row of 0 is a probability of 0.
    if not is_named[0] and not _has_header(paths[0], options):
        return [options] * len(paths)
    # A 0 over whole labels could be one of them. Only the number of rows tells.
    first = frames[0] if is_named[0] else None
    for place, frame in enumerate(frames):
        if first is not None and frame is not None and frame.columns == [SERIES_NAME]:
            is_named[place] |= frame.height == first.height
    return [with_header if named else options for named in is_named]


def _has_header(path: Path, options: ReadOptions) -> bool:
    try:
        return peek(path, options).header
    except InputError:  # reported when the file is read
        return False


def _if_numbered(path: Path, options: ReadOptions) -> pl.DataFrame | None:
    """The table, if its first row has whole numbers and otherwise only words or blanks."""
    try:
        names = peek(path, options).names
        others = [name for name in names if not _WHOLE.fullmatch(name)]
        if len(others) < len(names) and all(map(_WORD.match, others)):
            return read_table(path, options, as_text=others).frame
    except InputError:  # reported when the file is read
        pass
    return None


def _holds_names(frame: pl.DataFrame) -> bool:
    is_indexed_series = frame.columns == ["column 1", SERIES_NAME]
    numbered = [column for column in frame if _WHOLE.fullmatch(column.name)]
    return is_indexed_series or all(map(has_fractions, numbered))
