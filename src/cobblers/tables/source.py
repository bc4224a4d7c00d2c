"""What every format is opened as: a header, if any, and batches of cells without a meaning yet."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from cobblers.tables.options import DecimalMark
from cobblers.tables.reading import Kind

BATCH_CELLS = 2_000_000


@dataclass(frozen=True)
class Batch:
    """Consecutive rows. Columns are addressed by position, and are text or of a native type."""

    cells: pl.DataFrame
    row_numbers: pl.Series  # counted from the top of the file, as a spreadsheet shows them
    share_read: float  # of the whole source, with this batch
    is_empty: pl.Series | None = None  # rows with nothing in any cell; None if there are none

    def end_of_data(self) -> int:
        """The number of rows up to the last that is not empty."""
        in_use = range(self.cells.height) if self.is_empty is None else (~self.is_empty).arg_true()
        return in_use[-1] + 1 if len(in_use) else 0

    def filled(self) -> "Batch":
        """Without the empty rows."""
        return self if self.is_empty is None else self.where(~self.is_empty)

    def where(self, keep: pl.Series) -> "Batch":
        is_empty = None if self.is_empty is None else self.is_empty.filter(keep)
        rows = self.row_numbers.filter(keep)
        return Batch(self.cells.filter(keep), rows, self.share_read, is_empty)


@dataclass(frozen=True)
class Source:
    """`batches` starts from the top at each call. It takes the positions that must stay text."""

    traits: list[str]  # such as "separated by tabs"
    header: list[str] | None
    width: int
    batches: Callable[[Collection[int]], Iterator[Batch]]
    spare_columns: int = 0  # at the right, with no name and nothing in the first rows
    separator: str | None = None
    decimal: DecimalMark | None = None  # where the format fixes it
    declared: Mapping[int, Kind] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    label: str | None = None  # the column that the file declares as its label, as in `header`
    weight: str | None = None  # likewise for the weights of the rows
    is_typed: bool = False  # every column has a type, so text is text on purpose
    orders: Mapping[int, Sequence[str]] = field(default_factory=dict)  # of ordered categories
    index: Collection[str] = ()  # the columns, at the end, that were a pandas frame's index
    missing_word: str | None = None  # how the columns of numbers say "no value"
    objects: Sequence[Sequence[Any]] | None = None  # each column's cells, if given as records


def number_rows(first: int, count: int) -> pl.Series:
    return pl.int_range(first, first + count, eager=True).alias("row")


def frame_of(records: list[list[str]], width: int) -> pl.DataFrame:
    """Records of `width` cells each, as columns of text."""
    columns = zip(*records, strict=True) if records else [()] * width
    return pl.DataFrame(
        [pl.Series(str(position), cells, pl.String) for position, cells in enumerate(columns)]
    )
