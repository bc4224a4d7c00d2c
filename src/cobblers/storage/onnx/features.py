"""The columns that a `FeatureBuilder` hands on, as parts of a graph."""

from dataclasses import dataclass
from functools import partial, reduce
from typing import TYPE_CHECKING

import numpy as np

from cobblers.base.errors import listed, quoted
from cobblers.columns.codings import PLAIN, Coding
from cobblers.columns.schema import Schema
from cobblers.columns.values import Categories
from cobblers.features.calendar import FIRST_WEEKDAY, SECONDS_PER_DAY, SECONDS_PER_HOUR
from cobblers.features.fitted import BuiltColumn, FittedFeatures, level_names
from cobblers.kernels.layout import Floats
from cobblers.storage.onnx.columns import GraphColumns, UnexportableError

if TYPE_CHECKING:
    from cobblers.storage.onnx.graph import Graph

_DAYS_FROM_MARCH_OF_YEAR_0 = 719_468.0  # to the start of 1970


def built_columns(graph: "Graph", features: FittedFeatures, given: GraphColumns) -> GraphColumns:
    if texts := [str((features.schema.header.labels or ())[j]) for j in features.texts]:
        raise ValueError(
            f"to_onnx cannot export a model that learns from the free text in {listed(texts)}.\n"
            f"Fit it with {' '.join(f'--ignore {quoted(name)}' for name in texts)}."
        )
    return _BuiltColumns(graph, features, given.matrix(features.schema))


@dataclass(frozen=True)
class _BuiltColumns:
    graph: "Graph"
    features: FittedFeatures
    given: str  # the builder's own matrix

    def matrix(self, schema: Schema | None = None) -> str:
        codings = [
            schema.codings.get(j, PLAIN) if schema else None
            for j in range(len(self.features.columns))
        ]
        return self.graph.apply(
            "Concat", *map(self._column, self.features.columns, codings), axis=1
        )

    def _column(self, column: BuiltColumn, coding: Coding | None) -> str:
        graph, features = self.graph, self.features
        given = {j: graph.apply("Gather", self.given, [j], axis=1) for j in column.sources}
        if column.kind in ("frequency", "levels"):
            entries = (self._look_up(features.levels[j][column.row], given[j]) for j in given)
            return reduce(partial(graph.apply, "Add"), entries)
        [(source, values)] = given.items()
        if column.kind != "given":
            return _calendar_part(graph, values, column.kind)
        if not (names := level_names(features.schema.codings.get(source, PLAIN))):
            return values
        if coding is None:
            raise UnexportableError("text for a model of numbers")
        each_level = Categories(np.append(np.arange(len(names)), -1), names)
        return self._look_up(coding.encode(each_level), values)

    def _look_up(self, table: Floats, codes: str) -> str:
        """The table's last entry is for NaN."""
        graph = self.graph
        places = graph.apply("Where", graph.apply("Equal", codes, codes), codes, len(table) - 1.0)
        return graph.apply("Gather", table, graph.cast(places, np.int64))


def _calendar_part(graph: "Graph", seconds: str, part: str) -> str:
    def divide(values: str, divisor: float) -> str:
        return graph.apply("Floor", graph.apply("Div", values, divisor))

    def remainder(values: str, divisor: float) -> str:
        return graph.apply("Sub", values, graph.apply("Mul", divide(values, divisor), divisor))

    if part == "hour":
        return remainder(divide(seconds, SECONDS_PER_HOUR), 24.0)
    days = divide(seconds, SECONDS_PER_DAY)
    if part == "weekday":
        return remainder(graph.apply("Add", days, FIRST_WEEKDAY), 7.0)
    # With years that start in March, a leap day comes last. A century and a year then each last a
    # whole number of quarter days, and five months last 153 days (Neri and Schneider 2023).
    days = graph.apply("Add", days, _DAYS_FROM_MARCH_OF_YEAR_0)
    for period in 36_524.25, 365.25:
        days = graph.apply("Floor", remainder(graph.apply("Add", days, 0.75), period))
    since_march = divide(graph.apply("Add", graph.apply("Mul", days, 5.0), 2.0), 153.0)
    return graph.apply("Add", remainder(graph.apply("Add", since_march, 2.0), 12.0), 1.0)
