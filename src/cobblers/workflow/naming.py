"""Find the columns that a user names, before the table is read."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cobblers.workflow.reading import Layout, ReadOptions
from cobblers.workflow.reading.formats import explain_failures, open_source
from cobblers.workflow.reading.names import match_names, name_columns


def as_source(data: Any) -> Any:
    """A `Path` for a file's name, and a frame as it is."""
    return Path(data) if isinstance(data, str | os.PathLike) else data


def peek(data: Any, reading: ReadOptions | None, layout: Layout | None = None) -> Layout:
    """The names of a table's columns, and whether it has a header."""
    data, reading = as_source(data), reading or ReadOptions()
    with explain_failures(data, reading):
        source = open_source(data, reading, layout)
    names = name_columns(source.header or [""] * source.width)
    return Layout(Layout.of_names(names).kinds, header=source.header is not None)


def split_lists(
    data: Any, reading: ReadOptions | None, *wishes: str | Sequence[str] | None
) -> list[list[str]]:
    """Each wish as a list of columns. Commas separate them, unless a column has that very name."""
    lists = [[own] if isinstance(own, str) else list(own or ()) for own in wishes]
    if not any("," in text for own in lists for text in own):
        return lists
    names = peek(data, reading).names

    def split(text: str) -> list[str]:
        parts = [text] if match_names(names, [text]) else text.split(",")
        return [part.strip() for part in parts if part.strip()]

    return [[part for text in own for part in split(text)] for own in lists]


def has_column(data: Any, reading: ReadOptions | None, layout: Layout, name: str) -> bool:
    """Whether new rows hold a column of the training table. By position, they hold them all."""
    found = peek(data, reading, layout)
    return not (found.header and layout.header) or bool(match_names(found.names, [name]))
