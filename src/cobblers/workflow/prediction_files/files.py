"""Read the files, find their id column, and put their rows in one order."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import polars as pl

from cobblers.base.errors import InputError, listed, quoted
from cobblers.tables import Reading, ReadOptions, Table, find_column, read_table
from cobblers.tables.cells import as_given, verbatim
from cobblers.tables.levels import read_levels

_ID_NAME = re.compile(r"(^|[\W_])(?i:id)($|[\W_])|[a-z]I[dD]$")
_BOOKKEEPING = re.compile(r"(k|cv)?[_ ]?fold([_ ]?id)?|index|unnamed: 0", re.IGNORECASE)
_IF_IDS = "If it holds the ids, pass --id"
_LEAST_DISTINCT = 0.9  # not all, so that an id column with repeats is found and they are named


@dataclass(frozen=True, eq=False)
class File:
    path: Path
    frame: pl.DataFrame  # without the ids
    ids: pl.Series  # verbatim text; row numbers from 1 if the files have no ids
    header: list[str]  # every column's name, in the file's order
    table: Table  # as it was read

    def __str__(self) -> str:
        return repr(str(self.path))

    def column(self, wanted: str) -> str | None:
        name = _match(self.header, wanted)
        return name if name in self.frame.columns else None

    def without(self, *names: str | None) -> Self:
        return replace(self, frame=self.frame[[n for n in self.frame.columns if n not in names]])

    def in_order_of(self, ids: pl.Series) -> Self:
        places = ids.replace_strict(self.ids, pl.int_range(len(self.ids), eager=True))
        return replace(self, frame=self.frame[places], ids=self.ids[places])

    def with_classes(self, reading: Reading) -> Self:
        """Spell each column that holds nothing but these classes as `reading` does."""
        columns = []
        for column in self.frame:
            if column.drop_nulls().n_unique() <= len(reading.levels) or column.dtype == pl.String:
                labels = read_levels(self.table.cells(column.name), reading)
                columns += [labels] if labels.drop_nulls().is_in(reading.levels).all() else []
        return replace(self, frame=self.frame.with_columns(columns))

    def given_ids(self) -> pl.Series:
        """The ids in the file's own type, rather than as the text that joins the files."""
        given = as_given(self.table.cells(self.ids.name))
        return self.ids.replace_strict(verbatim(given), given)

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
    """The files and the name of their id column, if any. The first holds predictions."""
    for place, path in enumerate(paths):
        if path.resolve() in (earlier.resolve() for earlier in paths[:place]):
            raise InputError(f"{str(path)!r} is given twice.")
    if id_column is None:
        tables = [_read(path, options, None) for path in paths]
        id_column = _detect_id(paths, tables, target)
    if id_column is not None:  # as text, so that 007 is not 7 and a long id keeps its last digits
        tables = [_read(path, options, id_column) for path in paths]
    files = [_as_file(path, table, id_column) for path, table in zip(paths, tables, strict=True)]
    return files, id_column and files[0].ids.name


def check_same_ids(file: File, model: File, *, may_have_more: bool = False) -> None:
    """Refuse a file whose rows are not those of `model`."""
    if file.ids.dtype != pl.String and len(file.ids) != len(model.ids):
        raise InputError(
            f"{file} has {len(file.ids):,} rows and {model} has {len(model.ids):,}, and they "
            "have no id column to be joined by."
        )
    missing, extra = _absent(model.ids, file.ids), _absent(file.ids, model.ids)
    if len(missing) or (len(extra) and not may_have_more):
        faults = {"lacks": missing, "has in addition": extra}
        found = [f"{fault} {count_ids(ids)}" for fault, ids in faults.items() if len(ids)]
        raise InputError(f"Compared with {model}, {file} {'; and '.join(found)}.")


def _absent(ids: pl.Series, among: pl.Series) -> pl.Series:
    return ids.filter(~ids.is_in(among.implode()))


def _read(path: Path, options: ReadOptions, id_column: str | None) -> Table:
    try:
        return read_table(path, options, as_text=[id_column] if id_column else [])
    except InputError as error:
        # The reader's way out for a column of numbers and words is an option that only fit has.
        message = str(error).replace("For categories, pass --categorical", _IF_IDS)
        raise InputError(f"{str(path)!r}: {message}") from error


def _match(names: list[str], wanted: str) -> str | None:
    try:
        return find_column(names, wanted)
    except InputError:
        return None


def _detect_id(paths: Sequence[Path], tables: Sequence[Table], target: str | None) -> str | None:
    candidates = [_id_candidates(table, target) for table in tables]
    for name in candidates[0]:
        if all(_match(table.frame.columns, name) for table in tables):
            return name
    # Matching rows by position would be a guess if the predictions do carry ids.
    for path, names in zip(paths, candidates, strict=True):
        for other, table in zip(paths, tables, strict=True):
            if candidates[0] and names and not _match(table.frame.columns, names[0]):
                raise InputError(
                    f"{str(path)!r} has the id column {quoted(names[0])}, but {str(other)!r} does "
                    "not. Give it one name in all files, or pass --id with its name or position."
                )
    return None


def _id_candidates(table: Table, target: str | None) -> list[str]:
    """Likeliest first. Saved row numbers come last: each file may count its own order."""
    frame, row_names = table.frame, table.row_name_column
    label = target and _match(frame.columns, target)
    own = [name for name in frame.columns if name != row_names and not _BOOKKEEPING.fullmatch(name)]
    named = sorted(filter(_ID_NAME.search, own), key=lambda name: -frame[name].n_unique())
    leading = [name for name in own[:1] if len(own) > 1 and _could_be_ids(frame[name])]
    counters = [name for name in frame.columns if name not in own and _could_be_ids(frame[name])]
    return [name for name in named or leading or counters if name != label]


def _could_be_ids(column: pl.Series) -> bool:
    is_whole = not column.dtype.is_float() or (column == column.round()).all()
    return is_whole and column.n_unique() > _LEAST_DISTINCT * len(column)


def _as_file(path: Path, table: Table, id_column: str | None) -> File:
    frame, names = table.frame, table.frame.columns
    if id_column is None:
        ids = pl.int_range(1, frame.height + 1, eager=True).alias("")
    else:
        ids = frame[find_column(names, id_column)]
        if ids.null_count():
            row = table.row_numbers[ids.is_null().arg_true()[0]]
            raise InputError(f"Row {row} of {str(path)!r} has no id.")
        if len(repeats := ids.filter(ids.is_duplicated()).unique(maintain_order=True)):
            raise InputError(f"{str(path)!r} repeats {count_ids(repeats)}. Keep one row for each.")
    spare = ids.name, table.row_name_column, *filter(_BOOKKEEPING.fullmatch, names)
    return File(path, frame, ids, names, table).without(*spare)
