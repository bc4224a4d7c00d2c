"""The tasks by which a worker turns one file into training rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl
from numpy.typing import NDArray

from cobblers.base.errors import InputError, quoted
from cobblers.distributed.partitions import Partition
from cobblers.tables import Layout, Reading, ReadOptions, read_table
from cobblers.tables.formats.partitions import PartFile
from cobblers.workflow.cluster.part_files import (
    read_part,
    reading_part,
)
from cobblers.workflow.problem.labels import label_array


@dataclass(frozen=True, eq=False)
class PartReader:
    layout: Layout
    reading: ReadOptions
    features: list[str]
    target: str
    weight: str | None

    def read(self, path: Path, features: Sequence[str]) -> pl.DataFrame:
        columns = list(dict.fromkeys([*features, self.target, *filter(None, [self.weight])]))
        rows = read_part(path, self.layout, columns, self.reading).drop_nulls(self.target)
        if self.weight is None:
            return rows
        with reading_part(path):
            if rows[self.weight].null_count() or (rows[self.weight] < 0).any():
                raise InputError(f"{quoted(self.weight)} needs numbers that are not negative.")
        return rows.filter(rows[self.weight] > 0)

    def count_rows(self, path: Path) -> int:
        return self.read(path, []).height

    def class_reading(self, path: Path) -> Reading:
        """The label's levels in one file, as they are written there."""
        others = [name for name in self.layout.names if name != self.target]
        with reading_part(path):
            table = read_table(
                PartFile(path), self.reading, categorical=[self.target], as_text=others
            )
        return table.layout.readings[self.target]

    def labels(self, rows: pl.DataFrame) -> NDArray[Any]:
        return label_array(rows[self.target], self.layout.readings[self.target])

    def partition(self, path: Path) -> Partition:
        rows = self.read(path, self.features)
        weights = rows[self.weight].to_numpy() if self.weight else None
        return Partition(rows.select(self.features).to_pandas(), self.labels(rows), weights)

    def equal_rows(self, path: Path, wanted: pl.DataFrame) -> pl.DataFrame:
        """The file's distinct rows that have the same features as a wanted one."""
        rows = self.read(path, self.features)
        return rows.join(wanted, on=self.features, how="semi", nulls_equal=True).unique()
