"""A table that is kept as many files, each of which a worker reads as the command reads one."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from cobblers.base.errors import InputError, NoRowsError, listed, quoted
from cobblers.base.paths import folder_of, matches, natural_order
from cobblers.tables import Layout, Reading, ReadOptions, read_batches, read_table
from cobblers.tables.formats.partitions import PartFile
from cobblers.tables.inference import as_declared
from cobblers.tables.levels import with_levels_of
from cobblers.tables.values.numbers import span_of

_TABLE_NAME = re.compile(r"\.(parquet|pq|xlsx|(csv|tsv|txt|dat|data|arff)(\.gz)?)$", re.IGNORECASE)
_MOST_NOTES = 10
# The parts of a column's reading on which all files must agree.
_REMEDIES = {
    "kind": "Correct its cells, or see --categorical, --missing and --ignore.",
    "decimal": "Use one decimal mark in all files.",
    "date_order": "Write dates the same way.",
    "unit": "Convert it to one unit.",
}


def find_parts(data: Path, notes: list[str]) -> list[Path]:
    """A file, a folder's tables or a pattern's matches, with part-2 before part-10."""
    if data.is_file():
        return [data.absolute()]
    root = folder_of(data)
    found = sorted(data.rglob("*"), key=natural_order) if data.is_dir() else matches(data)
    files = [path for path in found if path.is_file() and not _is_hidden(path.relative_to(root))]
    tables = [path for path in files if _TABLE_NAME.search(path.name) or not data.is_dir()]
    if not tables:
        raise InputError(f"Found no Parquet, CSV, xlsx or ARFF file in {str(data)!r}.")
    if others := sorted({path.name for path in files} - {path.name for path in tables}):
        notes.append(f"Not read, since they are not named like tables: {listed(others)}.")
    return [path.absolute() for path in tables]


@contextmanager
def reading_part(path: Path) -> Iterator[None]:
    """Name the file in an error, and skip a file that has no rows."""
    try:
        if not path.is_file():
            raise InputError("A worker cannot see it. All must have the files at the same path.")
        yield
    except NoRowsError:
        pass
    except InputError as error:
        raise InputError(f"In {str(path)!r}: {error}") from None


@dataclass(frozen=True, eq=False)
class Inspection:
    """How the command would read one file, if it were the only one."""

    path: Path
    n_rows: int
    layout: Layout
    empty_columns: set[str]
    row_name_column: str | None
    notes: list[str]

    def has(self, name: str) -> bool:
        return name not in self.empty_columns


def inspect_part(
    path: Path, reading: ReadOptions, categorical: Sequence[str], as_text: Sequence[str]
) -> Inspection | None:
    with reading_part(path):
        table = read_table(PartFile(path), reading, categorical=categorical, as_text=as_text)
        empty = {column.name for column in table.frame if not column.count()}
        return Inspection(
            path, table.frame.height, table.layout, empty, table.row_name_column, table.notes
        )
    return None


def common_layout(parts: Sequence[Inspection]) -> Layout:
    """One way to read all the files, or an error where they would be read differently."""
    first = parts[0]
    for part in parts:
        if odd := sorted(set(part.layout.names) ^ set(first.layout.names)):
            raise InputError(
                f"Only one of {_both(first.path, part.path)} has {listed(odd)}.\n"
                "Give every file the same columns, and a header to all or none; see --header."
            )
    readings = {
        name: common_reading(
            name, {part.path: part.layout.readings[name] for part in parts if part.has(name)}
        )
        for name in first.layout.names
        if any(part.has(name) for part in parts)
    }
    marks = {part.layout.decimal for part in parts} - {None}
    decimal = marks.pop() if len(marks) == 1 else None
    return replace(first.layout.with_readings(readings), decimal=decimal)


def common_reading(name: str, by_file: dict[Path, Reading]) -> Reading:
    """A level keeps the spelling of the first file that has it."""
    first, *others = by_file.values()
    agreed: dict[str, Any] = {}
    for field, remedy in _REMEDIES.items():
        choices = {getattr(reading, field): path for path, reading in reversed(by_file.items())}
        choices.pop(None, None)
        if len(choices) > 1:
            (one, one_file), (other, other_file), *_ = reversed(choices.items())
            raise InputError(
                f"Column {quoted(name)} reads as {one} and as {other} in "
                f"{_both(one_file, other_file)}.\n{remedy}"
            )
        agreed[field] = next(iter(choices), None)
    for reading in others:
        first = with_levels_of(first, reading)
    ends = [end for reading in by_file.values() for end in reading.span]
    return replace(
        first,
        **agreed,
        span=span_of(pl.Series(ends, dtype=pl.Float64)),
        minutes_first=any(reading.minutes_first for reading in by_file.values()),
        first_year=min(reading.first_year for reading in by_file.values()),
    )


def read_part(
    path: Path, layout: Layout, columns: Sequence[str], reading: ReadOptions
) -> pl.DataFrame:
    with reading_part(path):
        batches = read_batches(PartFile(path), layout, columns, reading, labelled=True)
        # A column must have one type in all partitions.
        rows = pl.concat(batch.cast({pl.Int64: pl.Float64}) for batch in batches)
        return pl.DataFrame(as_declared(column, layout.readings[column.name]) for column in rows)
    raise InputError(f"{str(path)!r} changed while it was being read.")


def notes_by_file(notes: Mapping[Path, list[str]]) -> list[str]:
    """Each note once, with the first file that has it."""
    firsts = {note: path for path in reversed(list(notes)) for note in notes[path]}
    distinct = dict.fromkeys(note for path in notes for note in notes[path])
    named = [f"In {quoted(firsts[note].name)}: {note}" for note in distinct]
    n_more = len(named) - _MOST_NOTES
    return named[:_MOST_NOTES] + [f"There are {n_more:,} more notes on the files."] * (n_more > 0)


def _both(one: Path, other: Path) -> str:
    return f"{quoted(one.name)} and {quoted(other.name)}"


def _is_hidden(path: Path) -> bool:
    """Such as Spark's _SUCCESS and its checksums, and Excel's lock files."""
    return any(name.startswith((".", "_", "~$")) for name in path.parts)
