"""Find the columns that a user names, before the table is read."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cobblers.tables import Layout, ReadOptions, match_names, peek

__all__ = ["ReadOptions", "as_source", "has_column", "split_lists"]


def as_source(data: Any) -> Any:
    """A `Path` for a file's name, and a frame as it is."""
    return Path(data) if isinstance(data, str | os.PathLike) else data


def split_lists(
    data: Any, reading: ReadOptions | None, *options: str | Sequence[str] | None
) -> list[list[str]]:
    """Each option as a list of columns. Commas separate them, unless they are part of a name."""
    lists = [[given] if isinstance(given, str) else list(given or ()) for given in options]
    if not any("," in text for texts in lists for text in texts):
        return lists
    names = peek(as_source(data), reading).names

    def split(text: str) -> list[str]:
        parts = [text] if match_names(names, [text]) else text.split(",")
        return [part.strip() for part in parts if part.strip()]

    return [[part for text in texts for part in split(text)] for texts in lists]


def has_column(data: Any, reading: ReadOptions | None, layout: Layout, name: str) -> bool:
    """Whether new rows hold a column of the training table. Without a header, they must."""
    found = peek(as_source(data), reading, layout)
    return not (found.header and layout.header) or bool(match_names(found.names, [name]))
