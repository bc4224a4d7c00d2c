"""What a `FeatureBuilder` has learned, and the columns that it makes. It needs no scikit-learn."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from cobblers.base.caches import FieldsOnly
from cobblers.columns.codings import PLAIN, Coding
from cobblers.columns.header import Header
from cobblers.columns.matrix import as_table
from cobblers.columns.schema import Schema
from cobblers.columns.values import as_categories
from cobblers.features.calendar import calendar_part
from cobblers.features.ngrams import TextModel
from cobblers.kernels.layout import Floats, Longs


class BuiltColumn(NamedTuple):
    name: str
    sources: tuple[int, ...]  # the positions of the columns that it is made from
    kind: str  # "given", "text", "length", "frequency", "levels" or a part of the calendar
    row: int = 0  # of the text's scores, or of the levels' tables


@dataclass(frozen=True, eq=False)
class FittedFeatures(FieldsOnly):
    """Columns go by their position in the input."""

    schema: Schema
    score_names: tuple[str, ...]  # what ends the name of each column that estimates the label
    dropped: tuple[int, ...]
    dates: dict[int, tuple[str, ...]]
    texts: dict[int, TextModel]
    # [score, code], then a row of frequencies. The last code is for any cell that is no level.
    levels: dict[int, Floats]

    @cached_property
    def columns(self) -> list[BuiltColumn]:
        labels = [str(label) for label in self.schema.header.labels or ()]
        left_out = {*self.dropped, *self.texts}
        columns = [BuiltColumn(n, (j,), "given") for j, n in enumerate(labels) if j not in left_out]
        taken = set(labels)
        for made in self._made():
            name = f"{' + '.join(labels[j] for j in made.sources)}: {made.name}"
            while name in taken:
                name += "_"
            taken.add(name)
            columns.append(made._replace(name=name))
        return columns

    def _made(self) -> Iterator[BuiltColumn]:
        """The new columns, each with only the end of its name."""
        for j, parts in self.dates.items():
            yield from (BuiltColumn(part, (j,), part) for part in parts)
        for j in self.texts:
            for row, name in enumerate(self.score_names):
                yield BuiltColumn(f"text {name}", (j,), "text", row)
            yield BuiltColumn("length", (j,), "length")
        for j in self.levels:
            yield BuiltColumn("frequency", (j,), "frequency", -1)
        # Given the effects one by one, trees tell a row's level and inner fold, and overfit.
        for row, name in enumerate(self.score_names if self.levels else ()):
            yield BuiltColumn(f"level {name}", tuple(self.levels), "levels", row)

    def transform(self, X: Any) -> pl.DataFrame:
        return self.frame(*self.read(X))

    def read(
        self, X: Any
    ) -> tuple[Floats, dict[int, pl.Series], dict[int, Floats], dict[int, Floats]]:
        """The arguments of `frame`."""
        matrix = np.asarray(self.schema.encode(X, "FeatureBuilder"))
        texts = {j: read_texts(self.schema, X, j) for j in self.texts}
        scores, codes = {}, {}
        for j, model in self.texts.items():
            scores[j], codes[j] = model.read(texts[j])
        for j in self.levels.keys() - self.texts.keys():
            codes[j] = level_codes(self.schema, matrix, j)
        entries = {j: table[:, codes[j]] for j, table in self.levels.items()}
        return matrix, texts, scores, entries

    def frame(
        self,
        matrix: Floats,
        texts: Mapping[int, pl.Series],
        scores: Mapping[int, Floats],
        entries: Mapping[int, Floats],
    ) -> pl.DataFrame:
        """The output, given the texts' scores and the levels' entries, each [score, row]."""

        def values(column: BuiltColumn) -> Any:
            _, (source, *_), kind, row = column
            match kind:
                case "given":
                    return _decoded(matrix[:, source], self.schema.codings.get(source, PLAIN))
                case "text":
                    return scores[source][row]
                case "length":
                    return self.texts[source].log_lengths(texts[source])
                case "frequency" | "levels":
                    return sum(entries[j][row] for j in column.sources)
            return calendar_part(matrix[:, source], kind)

        return pl.DataFrame({column.name: values(column) for column in self.columns})


def read_texts(schema: Schema, X: Any, position: int) -> pl.Series:
    table = as_table(X)
    column = as_categories(schema.read_column(table, position, Header.of(table)))
    distinct = [level if isinstance(level, str) else None for level in column.levels]
    return pl.Series([*distinct, None], dtype=pl.String).gather(column.codes.astype(np.intp))


def level_codes(schema: Schema, matrix: Floats, position: int) -> Longs:
    """A missing cell and an unseen level share the code after the last level's."""
    return _whole_codes(matrix[:, position], len(schema.levels(position)))


def level_names(coding: Coding) -> list[str]:
    """The levels as the output writes them."""
    return [str(level) for level in coding.levels]


def _whole_codes(codes: Floats, n_levels: int) -> Longs:
    return np.asarray(np.fmin(codes, n_levels), np.int64)


def _decoded(values: Floats, coding: Coding) -> pl.Series:
    """A category as text again. Anything else stays as floats, with times in seconds."""
    if not (names := level_names(coding)):
        return pl.Series(values)
    levels = pl.Series([*names, None], dtype=pl.Enum(names) if coding.ordered else pl.String)
    return levels.gather(_whole_codes(values, len(names)))
