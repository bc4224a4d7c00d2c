"""What was learned about the columns at fit, and the way from any X to a matrix of floats."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from cobblers.base.threads import slices
from cobblers.columns.codings import EMPTY, PLAIN, Coding
from cobblers.columns.containers import EXACT_INTEGER_LIMIT, only_row
from cobblers.columns.header import Header
from cobblers.columns.matrix import Matrix, as_table, convert_numbers, float_cells, read_column
from cobblers.columns.values import Column, as_categories, naming, parse_numbers, read_array
from cobblers.kernels.infinity import has_infinity

__all__ = ["Matrix", "Schema"]

_MOST_DOUBTFUL_CELLS = 16
_CELLS_PER_CALL = 2**18  # they are copied if they do not lie side by side


class CellReader(Protocol):
    """Turns cells into values as was done for the file that a model was fitted on."""

    @property
    def missing_numbers(self) -> Mapping[str, Sequence[float]]:
        """By column, numbers such as -999 that mean "no value"."""

    @property
    def filled_columns(self) -> Collection[str]:
        """The categories in which a missing value stands for a level."""

    def read(self, name: str, column: Column) -> Column: ...

    def spellings(self, name: str) -> Mapping[str, str]:
        """The levels of a category, by each usual way to write them."""


@dataclass(frozen=True, eq=False)
class Schema:
    """The columns of the training data.

    In a matrix, NaN is a missing value, a category is its position among `levels`, and a time
    is in seconds (since 1970 for datetimes, which count as UTC if they have no time zone).
    A matrix may be the user's own array, so never write to it.
    """

    header: Header
    # By position. Plain numeric columns have no entry, so wide tables cost nothing here.
    codings: dict[int, Coding]
    reader: CellReader | None = None

    @classmethod
    def learn(
        cls, X: Any, categorical: Sequence[int] = (), keeps_floats: bool = False
    ) -> tuple["Schema", Matrix]:
        """Read the training data; return its schema and its matrix.

        The `categorical` columns are categories even if they hold numbers. With
        `keeps_floats`, a frame of floats may keep its type and layout, as an array does.
        """
        table = as_table(X)
        header = Header.of(table)
        _refuse_duplicate_labels(header)
        cells = float_cells(table) if keeps_floats else table
        matrix, unread = convert_numbers(cells)
        codings = {}
        if categorical and not unread:
            matrix = _writable(matrix)
        if isinstance(matrix, np.ndarray):
            rounded = [] if matrix is cells else _rounded_columns(matrix, unread)
            for position in dict.fromkeys((*unread, *rounded, *categorical)):
                with naming(header.describe(position)):
                    column = read_column(table, position, header)
                    # A frame's text has a dtype that says so. An array has one for all columns.
                    column = column if header.labels else parse_numbers(column)
                    column = as_categories(column) if position in categorical else column
                    coding = Coding.learn(column)
                    matrix[:, position] = coding.encode(column)
                if coding is not PLAIN:
                    codings[position] = coding
            codings |= dict.fromkeys(_empty_columns(matrix), EMPTY)
        _refuse_infinity(matrix, header)
        return cls(header, codings), matrix

    def encode(self, X: Any, owner: str = "the model") -> Matrix:
        """Convert new data as the training data was. `owner` names the model in messages."""
        table = as_table(X)
        given = Header.of(table)
        self.header.check(given, owner)
        rereads_all = bool(self.reader and self.reader.missing_numbers)
        # One row is far quicker this way than column by column.
        if table.shape[0] == 1 and (row := self._encode_row(table, given)) is not None:
            return row
        matrix, unread = convert_numbers(table)
        # No model uses a column that was empty, so numbers found there can stay as they are.
        coded = [position for position, coding in self.codings.items() if coding.kind != "nothing"]
        coded = list(range(matrix.shape[1])) if rereads_all else coded
        if coded and not unread:
            matrix = _writable(matrix)
        for position in sorted({*unread, *coded}):
            with naming(self.header.describe(position)):
                column, coding = self.read_column(table, position, given), self._coding(position)
                matrix[:, position] = coding.encode(column)
        _refuse_infinity(matrix, self.header)
        return matrix

    def _encode_row(self, table: Any, given: Header) -> NDArray[np.float64] | None:
        """A frame's only row, unless many of its cells need a closer look."""
        codes = [self._coding(j).encode_simple(value) for j, value in enumerate(only_row(table))]
        doubtful = [j for j, code in enumerate(codes) if code is None]
        if self.reader and (self.reader.missing_numbers or self.reader.filled_columns):
            numbers, filled = self.reader.missing_numbers, self.reader.filled_columns
            cells = enumerate(zip(map(str, self.header.labels or ()), codes, strict=False))
            doubtful += [j for j, (n, code) in cells if n in filled or code in numbers.get(n, ())]
        if not codes or len(doubtful) > _MOST_DOUBTFUL_CELLS:
            return None
        matrix = np.array([codes], np.float64)
        for position in doubtful:
            with naming(self.header.describe(position)):
                column = self.read_column(table, position, given)
                matrix[:, position] = self._coding(position).encode(column)
        _refuse_infinity(matrix, self.header)
        return matrix

    def read_column(self, table: Any, position: int, given: Header) -> Column:
        """The values of a column of new data, whose own header is `given`."""
        column, coding = read_column(table, position, given), self._coding(position)
        if self.reader and self.header.labels:
            column = self.reader.read(str(self.header.labels[position]), column)
        is_parsed = not (given.labels or coding.levels or coding.is_free_text)
        return parse_numbers(column) if is_parsed else column

    def set_reader(self, reader: CellReader) -> None:
        """Attach the reader after fitting, since only the caller of `fit` knows the file."""
        object.__setattr__(self, "reader", reader)

    def select(self, columns: Sequence[int]) -> "Schema":
        """The schema of some of the columns."""
        labels = self.header.labels and tuple(self.header.labels[column] for column in columns)
        codings = {place: self.codings[j] for place, j in enumerate(columns) if j in self.codings}
        return Schema(Header(len(columns), labels), codings, self.reader)

    def encode_column(self, column: int, values: NDArray[Any]) -> NDArray[np.float64]:
        """Convert some values of one column."""
        with naming(self.header.describe(column)):
            return self._coding(column).encode(read_array(values))

    @property
    def is_plain(self) -> bool:
        """Whether an array of finite floats, of the right width, is its own encoding."""
        return self.header.names is None and all(c.kind == "nothing" for c in self.codings.values())

    @property
    def n_levels(self) -> NDArray[np.int64]:
        """The number of levels of each column; 0 for all but categories without an order."""
        counts = np.zeros(self.header.n_features or 0, dtype=np.int64)
        counts[list(self.codings)] = [coding.n_levels for coding in self.codings.values()]
        return counts

    def levels(self, column: int) -> Sequence[Any]:
        """Return the user's value for each code of a category column."""
        return self._coding(column).levels

    def format_threshold(self, column: int, threshold: float, decimals: int) -> str:
        """Write a threshold on a column of the matrix in the user's terms."""
        return self._coding(column).format_threshold(float(threshold), decimals)

    def _coding(self, column: int) -> Coding:
        return self.codings.get(column, PLAIN)


def _writable(matrix: Matrix) -> NDArray[np.float64]:
    """A dense copy, since the matrix may be the user's, or of too narrow a type for ranks."""
    dense = matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
    return np.array(dense, dtype=np.float64, order="F")


def _refuse_duplicate_labels(header: Header) -> None:
    if header.labels and len(set(header.labels)) < len(header.labels):
        repeated = [label for label, uses in Counter(header.labels).items() if uses > 1]
        raise ValueError(f"X has duplicate column names: {repeated}.")


def _rounded_columns(matrix: NDArray[Any], unread: Sequence[int]) -> list[int]:
    """Find the columns in which a bulk conversion may have merged distinct integers."""
    if len(unread) == matrix.shape[1] or matrix.dtype == np.float32:
        return []
    is_wide = ((matrix >= EXACT_INTEGER_LIMIT) | (matrix <= -EXACT_INTEGER_LIMIT)).any(axis=0)
    return sorted(set(np.flatnonzero(is_wide).tolist()).difference(unread))


def _empty_columns(matrix: NDArray[Any]) -> list[int]:
    candidates = np.flatnonzero(np.isnan(matrix[:32]).all(axis=0)).tolist()
    return [position for position in candidates if np.isnan(matrix[:, position]).all()]


def _has_infinity(matrix: NDArray[Any]) -> bool:
    if matrix.size <= _CELLS_PER_CALL:  # too few to repay loading a kernel
        return bool(np.isinf(matrix).any())
    lines = matrix.T if matrix.strides[0] < matrix.strides[1] else matrix
    parts = slices(len(lines), _CELLS_PER_CALL // lines.shape[1])
    return any(has_infinity(lines[part].ravel()) for part in parts)


def _refuse_infinity(matrix: Matrix, header: Header) -> None:
    if isinstance(matrix, np.ndarray):
        if not _has_infinity(matrix):
            return
        columns = np.isinf(matrix).nonzero()[1]
    else:
        if not np.isinf(matrix.data).any():
            return
        entries = matrix.tocoo()
        columns = entries.col[np.isinf(entries.data)]
    raise ValueError(
        f"{header.describe(int(columns.min()))} contains infinity or a value too large for "
        "float64. Use NaN for a missing value."
    )
