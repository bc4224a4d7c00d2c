"""A graph's inputs, which all members share, and each member's own coding of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from cobblers.columns.codings import PLAIN, Coding
from cobblers.columns.header import Header
from cobblers.columns.schema import Schema
from cobblers.columns.values import kinds_in

if TYPE_CHECKING:
    from cobblers.storage.onnx_graph import Graph


class UnexportableError(ValueError):
    """It says what a model is or does, to follow "cannot export"."""


class Columns(Protocol):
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
            codes = _encode(self.graph, self.inputs[column], self.types[column], coding)
            self._coded[key] = self.graph.apply("Unsqueeze", codes, [1])
        return self._coded[key]


def declare_inputs(graph: "Graph", header: Header, schemas: Sequence[Schema]) -> Columns:
    """`schemas` are those of all members that read the user's columns."""
    n_columns = header.n_features or 0
    if all(map(_is_plain, schemas)):
        return Numbers(graph.input("X", np.float64, n_columns))
    types: list[type] = [np.float64] * n_columns
    for schema in schemas:
        for column, coding in schema.codings.items():
            if _input_type(coding, header.describe(column)) is object:
                types[column] = object
    names = [f"x{j}" for j in range(n_columns)] if header.names is None else header.names
    return NamedInputs(graph, list(map(graph.input, names, types)), types)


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


def _encode(graph: "Graph", values: str, input_type: type, coding: Coding) -> str:
    """Levels become their codes, and anything else in a category becomes NaN."""
    codes = np.arange(len(coding.levels), dtype=np.float64)
    if input_type is object:
        # A member whose rows had no text here knows no level, but the operator needs one.
        keys = np.array([level.encode() for level in coding.levels or [""]], object)
        codes = codes if coding.levels else np.array([np.nan])
        table = {"keys_strings": keys, "values_floats": codes, "default_float": np.nan}
    elif coding.levels:
        keys, default = np.array(coding.levels, np.float64), np.array([np.nan])
        table = {"keys_tensor": keys, "values_tensor": codes, "default_tensor": default}
    else:
        return values
    return graph.cast(graph.apply("LabelEncoder", values, **table), np.float64)
