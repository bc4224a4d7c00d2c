"""Let an estimator that was fitted on a file read a frame's columns as the file was read."""

import json
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from cobblers.base.caches import FieldsOnly
from cobblers.columns.values import Column, Quantities
from cobblers.storage.parts import input_schemas

if TYPE_CHECKING:
    from cobblers.tables import Layout

TABLE_NOTE = "cobblers.table"  # the key, in a model file's notes, of what `cobblers fit` records


# The reader is imported late, since it brings Polars, which other models do not need.
@dataclass(frozen=True, eq=False)
class StoredReading(FieldsOnly):
    """The `CellReader` of a schema. `record` is the JSON of a `Layout`."""

    record: str
    background: str | None = None  # made-up typical rows, from `explanations.background`

    @cached_property
    def layout(self) -> "Layout":
        from cobblers.tables import Layout

        return Layout.from_json(json.loads(self.record))

    @cached_property
    def missing_numbers(self) -> dict[str, list[float]]:
        from cobblers.tables.columns import numbers_among

        codes = numbers_among(self.layout.missing)
        readings = self.layout.readings.items()
        return {name: codes for name, reading in readings if codes and reading.kind == "number"}

    @cached_property
    def filled_columns(self) -> set[str]:
        return {name for name, reading in self.layout.readings.items() if reading.null_level}

    def spellings(self, name: str) -> dict[str, str]:
        from cobblers.tables.levels import all_spellings

        return all_spellings(self.layout.readings[name], self.layout.missing)

    def read(self, name: str, column: Column) -> Column:
        from cobblers.storage.rereading import reread

        reading = self.layout.readings[name]
        kind = reading.kind
        if isinstance(column, Quantities):
            if kind != "category" and column.kind != "durations" and not self.missing_numbers:
                return column
        elif kind == "category" and not reading.null_level:
            others = set(column.levels) - self._levels[name]
            if all(reading.is_plainly_unseen(cell, self.layout.missing) for cell in others):
                return column
        return reread(name, column, self.layout)

    @cached_property
    def _levels(self) -> dict[str, set[str | None]]:
        return {name: {None, *reading.levels} for name, reading in self.layout.readings.items()}


def attach_layout(model: Any, layout: "Layout", background: str | None = None) -> "Layout":
    """Make the model read by `layout`. Return that, with the model's levels where it had none."""
    schemas = [schema for schema in input_schemas(model) if schema.header.names is not None]
    levels = defaultdict[str, set[str]](set)
    for schema in schemas:
        for position, coding in schema.codings.items():
            words = (level for level in coding.levels if isinstance(level, str))
            levels[str(schema.header.labels and schema.header.labels[position])].update(words)
    layout = layout.with_levels(levels)
    reader = StoredReading(json.dumps(layout.to_json()), background)
    for schema in schemas:
        schema.set_reader(reader)
    return layout


def attached_layout(model: Any) -> "Layout | None":
    """The layout by which some part of the model reads, if any does."""
    readers = (schema.reader for schema in input_schemas(model))
    return next((reader.layout for reader in readers if isinstance(reader, StoredReading)), None)
