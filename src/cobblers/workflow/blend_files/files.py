"""Read the files, find their id column, and put their rows in one order."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import polars as pl

from cobblers.base.errors import InputError, listed, quoted
from cobblers.tables import Reading, ReadOptions, Table, find_column, peek, read_table
from cobblers.tables.levels import read_levels
from cobblers.tables.names import find_name
from cobblers.tables.values.cells import as_given, verbatim
from cobblers.tables.values.numbers import has_fractions
from cobblers.workflow.blend_files.headers import options_by_file

_ID_NAME = re.compile(r"(^|[\W_])(?i:id)($|[\W_])|[a-z]I[dD]$")
_BOOKKEEPING = re.compile(r"(k|cv)?[_ ]?fold([_ ]?id)?|index|unnamed: 0", re.IGNORECASE)
_IF_IDS = "If it holds the ids, pass --id"
_LONGEST_KEY = 5  # columns that are tried together
_LEAST_DISTINCT = 0.9  # below 1, so that an id column with repeats is found, and they are reported


@dataclass(frozen=True, eq=False)
class File:
    path: Path
    frame: pl.DataFrame  # without the ids
    ids: pl.Series  # verbatim text; row numbers from 1 if the files have no ids
    key: list[str]  # the columns that the ids are made of
    table: Table  # as it was read

    def __str__(self) -> str:
        return repr(str(self.path))

    def column(self, wanted: str) -> str | None:
        name = find_name(self.table.frame.columns, wanted)
        return name if name in self.frame.columns else None

    def without(self, *names: str | None) -> Self:
        return replace(self, frame=self.frame[[n for n in self.frame.columns if n not in names]])

    def in_order_of(self, ids: pl.Series) -> Self:
        places = _places(ids, self.ids)
        return replace(self, frame=self.frame[places], ids=self.ids[places])

    def with_classes(self, reading: Reading) -> Self:
        """Spell each column that holds nothing but these classes as `reading` does."""
        columns = []
        for column in self.frame:
            if column.drop_nulls().n_unique() <= len(reading.levels) or column.dtype == pl.String:
                labels = read_levels(self.table.cells(column.name), reading)
                columns += [labels] if labels.drop_nulls().is_in(reading.levels).all() else []
        return replace(self, frame=self.frame.with_columns(columns))

    def given_ids(self) -> dict[str, pl.Series]:
        """The key's columns in the file's types, rather than as the text that joins files."""
        if not self.key:
            return {}
        places = _places(self.ids, _as_ids(self.table.frame[self.key]))
        return {name: as_given(self.table.cells(name))[places] for name in self.key}

    def check_filled(self, names: Sequence[str]) -> None:
        for column in self.frame[list(names)]:
            is_known = column.is_finite() if column.dtype.is_float() else column.is_not_null()
            if len(gaps := self.ids.filter(~is_known.fill_null(False))):
                raise InputError(
                    f"Column {quoted(column.name)} of {self} has no value for {count_ids(gaps)}."
                )


def count_ids(ids: pl.Series) -> str:
    noun = "id" if ids.dtype == pl.String else "row"
    examples = listed(ids.head(3).cast(pl.String).to_list())
    return f"the {noun} {examples}" if len(ids) == 1 else f"{len(ids):,} {noun}s, first {examples}"


def read_files(
    paths: Sequence[Path], id_column: str | None, target: str | None, options: ReadOptions
) -> tuple[list[File], str | None]:
    """The files and the names of their id columns, if any. The first holds predictions."""
    for place, path in enumerate(paths):
        if path.resolve() in (earlier.resolve() for earlier in paths[:place]):
            raise InputError(f"{str(path)!r} is given twice.")
    readings = list(zip(paths, options_by_file(paths, options), strict=True))
    if id_column is None:
        tables = [_read(path, reading, []) for path, reading in readings]
        key = _detect_key(tables, target) or _detect_id(paths, tables, target)
    else:
        key = _split_key(id_column, *readings[0])
    if key:  # as text, so that 007 is not 7 and a long id keeps its last digits
        tables = [_read(path, reading, key) for path, reading in readings]
    files = [_as_file(path, table, key) for path, table in zip(paths, tables, strict=True)]
    return files, ",".join(files[0].key) or None


def check_same_ids(file: File, reference: File, *, may_have_more: bool = False) -> None:
    """Refuse a file whose rows are not those of `reference`."""
    if file.ids.dtype != pl.String and len(file.ids) != len(reference.ids):
        raise InputError(
            f"{file} has {len(file.ids):,} rows and {reference} has {len(reference.ids):,}, "
            "and they have no id column to be joined by."
        )
    missing, extra = _absent(reference.ids, file.ids), _absent(file.ids, reference.ids)
    if len(missing) or (len(extra) and not may_have_more):
        faults = {"lacks": missing, "has in addition": extra}
        found = [f"{fault} {count_ids(ids)}" for fault, ids in faults.items() if len(ids)]
        raise InputError(f"Compared with {reference}, {file} {'; and '.join(found)}.")


def _absent(ids: pl.Series, among: pl.Series) -> pl.Series:
    return ids.filter(~ids.is_in(among.implode()))


def _places(ids: pl.Series, among: pl.Series) -> pl.Series:
    return ids.replace_strict(among, pl.int_range(len(among), eager=True))


def _as_ids(key: pl.DataFrame) -> pl.Series:
    """One text for each row, or null where a cell is empty."""
    parts = [verbatim(column) for column in key]
    if len(parts) == 1:
        return parts[0]
    escaped = [part.str.replace_all(r"[\\,]", r"\$0") for part in parts]
    return pl.select(pl.concat_str(escaped, separator=",")).to_series()


def _split_key(text: str, path: Path, options: ReadOptions) -> list[str]:
    """A comma separates names, unless it is part of a column's name."""
    with suppress(InputError):  # reported when the file is read
        if find_name(peek(path, options).names, text):
            return [text]
    return [name.strip() for name in text.split(",")]


def _read(path: Path, options: ReadOptions, key: list[str]) -> Table:
    try:
        return read_table(path, options, as_text=key)
    except InputError as error:
        # The reader suggests --categorical, but only `cobblers fit` has that option.
        message = str(error).replace("For categories, pass --categorical", _IF_IDS)
        raise InputError(f"{str(path)!r}: {message}") from error


def _detect_key(tables: Sequence[Table], target: str | None) -> list[str]:
    """Shared columns, such as store and week, that tell the rows apart only together."""
    frames = [table.frame for table in tables]
    label = target and find_name(frames[0].columns, target)
    shared = [
        name
        for name in frames[0].columns
        if name not in (label, tables[0].row_name_column) and not _BOOKKEEPING.fullmatch(name)
        if all(
            (found := find_name(f.columns, name)) and not has_fractions(f[found]) for f in frames
        )
    ]
    likely = [*shared[:1], *filter(_ID_NAME.search, shared)]
    if any(_could_be_ids(frames[0][name]) for name in likely):
        return []
    shared.sort(key=lambda name: not _ID_NAME.search(name))
    for size in range(2, min(len(shared), _LONGEST_KEY, *(f.width - 1 for f in frames)) + 1):
        key = shared[:size]
        ids = [_as_ids(f[[find_column(f.columns, name) for name in key]]) for f in frames]
        # Whole predictions can be distinct too, but no other file would have the same ones.
        is_joinable = any(_absent(ids[0], other).is_empty() for other in ids[1:])
        if is_joinable and not any(i.is_duplicated().any() for i in ids):
            return key
    return []


def _detect_id(paths: Sequence[Path], tables: Sequence[Table], target: str | None) -> list[str]:
    candidates = [_id_candidates(table, target) for table in tables]
    for name in candidates[0]:
        if all(find_name(table.frame.columns, name) for table in tables):
            return [name]
    if candidates[0] == [tables[0].row_name_column] and all(map(_is_in_saved_order, tables)):
        return []
    # Matching rows by position would be a guess if the predictions do carry ids.
    for path, names in zip(paths, candidates, strict=True):
        for other, table in zip(paths, tables, strict=True):
            if candidates[0] and names and not find_name(table.frame.columns, names[0]):
                raise InputError(
                    f"{str(path)!r} has the id column {quoted(names[0])}, but {str(other)!r} does "
                    "not. Give it one name in all files, or pass --id with its name or position."
                )
    return []


def _is_in_saved_order(table: Table) -> bool:
    """Whether its row names, if it has any, only count the rows."""
    if table.row_name_column is None:
        return True
    names = table.frame[table.row_name_column]
    return names.dtype.is_numeric() and names[0] in (0, 1) and bool((names.diff() == 1).all())


def _id_candidates(table: Table, target: str | None) -> list[str]:
    """Likeliest first. Saved row numbers come last, since files may differ in order."""
    frame, row_names = table.frame, table.row_name_column
    label = target and find_name(frame.columns, target)
    ordinary = [
        name for name in frame.columns if name != row_names and not _BOOKKEEPING.fullmatch(name)
    ]
    named = sorted(filter(_ID_NAME.search, ordinary), key=lambda name: -frame[name].n_unique())
    leading = [name for name in ordinary[:1] if len(ordinary) > 1 and _could_be_ids(frame[name])]
    counters = [
        name for name in frame.columns if name not in ordinary and _could_be_ids(frame[name])
    ]
    texts = [n for n in ordinary if not frame[n].dtype.is_numeric() and _could_be_ids(frame[n])]
    return [name for name in named or (leading + texts) or counters if name != label]


def _could_be_ids(column: pl.Series) -> bool:
    return not has_fractions(column) and column.n_unique() > _LEAST_DISTINCT * len(column)


def _as_file(path: Path, table: Table, wanted: list[str]) -> File:
    frame, names = table.frame, table.frame.columns
    key = list(dict.fromkeys(find_column(names, name) for name in wanted))
    if not key:
        ids = pl.int_range(1, frame.height + 1, eager=True).alias("")
    else:
        ids = _as_ids(frame[key])
        if ids.null_count():
            row = table.row_numbers[ids.is_null().arg_true()[0]]
            raise InputError(f"Row {row} of {str(path)!r} has no id.")
        if len(repeats := ids.filter(ids.is_duplicated()).unique(maintain_order=True)):
            raise InputError(
                f"{str(path)!r} repeats {count_ids(repeats)}, in {listed(key)}.\n"
                "If it takes several columns to tell the rows apart, name them all: --id a,b."
            )
    spare = *key, table.row_name_column, *filter(_BOOKKEEPING.fullmatch, names)
    return File(path, frame, ids, key, table).without(*spare)
