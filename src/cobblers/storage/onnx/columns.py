"""A graph's inputs, which all members share, and each member's own coding of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from cobblers.columns.codings import PLAIN, Coding
from cobblers.columns.header import Header
from cobblers.columns.schema import Schema
from cobblers.columns.values import kinds_in

if TYPE_CHECKING:
    from cobblers.storage.onnx.graph import Graph


class UnexportableError(ValueError):
    """The message names the part of the model, and follows "to_onnx cannot export"."""


class GraphColumns(Protocol):
    def matrix(self, schema: Schema | None = None) -> str:
        """[row, column] as `schema` encodes them; without one, as the numbers that they are."""


@dataclass(frozen=True)
class Numbers:
    name: str

    def matrix(self, schema: Schema | None = None) -> str:
        if schema and not _is_plain(schema):
            raise UnexportableError("categories or times for a member that gets only some columns")
        return self.name


@dataclass(frozen=True)
class NamedInputs:
    graph: "Graph"
    inputs: list[str]
    types: list[type]
    spellings: dict[int, Mapping[str, str]]  # by column, where a file's reading is known
    _coded: dict[tuple[int, tuple[Any, ...]], str] = field(default_factory=dict)

    def matrix(self, schema: Schema | None = None) -> str:
        if schema is None and object in self.types:
            raise UnexportableError("text for a model of numbers")
        codings = schema.codings if schema else {}
        columns = [self._column(j, codings.get(j, PLAIN)) for j in range(len(self.inputs))]
        return self.graph.apply("Concat", *columns, axis=1)

    def _column(self, column: int, coding: Coding) -> str:
        key = column, coding.levels
        if key not in self._coded:
            codes = _encode(
                self.graph,
                self.inputs[column],
                self.types[column],
                coding,
                self.spellings.get(column, {}),
            )
            self._coded[key] = self.graph.apply("Unsqueeze", codes, [1])
        return self._coded[key]


def declare_inputs(graph: "Graph", header: Header, schemas: Sequence[Schema]) -> GraphColumns:
    """`schemas` are those of all members that read the user's columns."""
    n_columns = header.n_features or 0
    names = [f"x{j}" for j in range(n_columns)] if header.names is None else list(header.names)
    reader = next((schema.reader for schema in schemas if schema.reader), None)
    missing = [reader.missing_numbers.get(name, ()) if reader else () for name in names]
    if all(map(_is_plain, schemas)):
        return Numbers(_missing_as_nan(graph, graph.input("X", np.float64, n_columns), missing))
    types: list[type] = [np.float64] * n_columns
    for schema in schemas:
        for column, coding in schema.codings.items():
            if _input_type(coding, header.describe(column)) is object:
                types[column] = object
    inputs = list(map(graph.input, names, types))
    inputs = [
        _missing_as_nan(graph, values, [codes])
        for values, codes in zip(inputs, missing, strict=True)
    ]
    texts = [column for column in range(n_columns) if types[column] is object]
    spellings = {column: reader.spellings(names[column]) for column in texts} if reader else {}
    return NamedInputs(graph, inputs, types, spellings)


def _missing_as_nan(graph: "Graph", values: str, missing: Sequence[Sequence[float]]) -> str:
    """Turn each column's numbers for "no value" into NaN."""
    for codes in zip_longest(*missing, fillvalue=np.nan):
        values = graph.apply("Where", graph.apply("Equal", values, codes), np.nan, values)
    return values


def _is_plain(schema: Schema) -> bool:
    return all(coding.kind == "nothing" for coding in schema.codings.values())


def _input_type(coding: Coding, column: str) -> type:
    kinds = kinds_in(coding.levels)
    if kinds == {"text"}:
        return object
    if kinds - {"numbers"}:
        raise ValueError(
            f"{column} has levels that are {' and '.join(sorted(kinds))}, but to_onnx needs all "
            "text or all numbers."
        )
    if coding.ranked is not None or len(set(map(float, coding.levels))) < len(coding.levels):
        raise ValueError(f"{column} has values that to_onnx cannot tell apart in float64.")
    return np.float64


def _encode(
    graph: "Graph", values: str, input_type: type, coding: Coding, spellings: Mapping[str, str]
) -> str:
    """Levels become their codes, and anything else in a category becomes NaN."""
    codes = np.arange(len(coding.levels), dtype=np.float64)
    if input_type is object:
        by_level = dict(zip(coding.levels, codes.tolist(), strict=True))
        by_cell = {cell: by_level[level] for cell, level in spellings.items() if level in by_level}
        # A member whose rows had no text here knows no level, but the operator needs one.
        by_cell = (by_cell | by_level) or {"": np.nan}
        keys = np.array([cell.encode() for cell in by_cell], object)
        codes = np.array(list(by_cell.values()))
        table = {"keys_strings": keys, "values_floats": codes, "default_float": np.nan}
    elif coding.levels:
        keys, default = np.array(coding.levels, np.float64), np.array([np.nan])
        table = {"keys_tensor": keys, "values_tensor": codes, "default_tensor": default}
    else:
        return values
    return graph.cast(graph.apply("LabelEncoder", values, **table), np.float64)
