"""Any table as a dense matrix of inputs on one scale, which no outlier can dominate."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from cobblers.base.threads import slices
from cobblers.columns.schema import Matrix, Schema
from cobblers.kernels.layout import Bools, Floats, Longs
from cobblers.kernels.scaling import Scaling, find_spreads, scale_numbers, summarise_columns

MOST_LEVELS = 64
_MOST_SAMPLED_ROWS = 2048  # for quantiles
_SORTED_CELLS = 2**16  # at once, which stay in the cache
_LEAST_SCALE = 0.5  # in spreads, so that a rare flag gives no larger input than a common one
_MOST_CELLS, _CELLS_PER_CALL = 2**31, 2**24


@dataclass(frozen=True, eq=False)
class Encoder:
    """The inputs are the numbers, then a flag for each column with gaps, then one for each level.

    A number is measured from its median in spreads, a robust standard deviation. It grows only as
    a logarithm beyond `reach` spreads, and is then standardised. A missing number is the median.
    Dates and ordered categories are numbers, and constant columns give no input.
    Last come the `embedded` categories, each as its level's number from 1, or 0 if it is missing.
    """

    schema: Schema
    reach: float
    numbers: Longs  # columns of the table; the next four arrays have an entry for each
    median: Floats
    spread: Floats
    centre: Floats
    scale: Floats
    gaps: Longs  # the columns that had missing values
    level_columns: Longs
    level_codes: Floats
    embedded: Longs

    @classmethod
    def learn(
        cls,
        X: Any,
        weights: Floats | None = None,
        *,
        reach: float = 4.0,
        most_levels: int = MOST_LEVELS,
        embed: bool = False,
    ) -> tuple[Self, Floats]:
        """Return the encoder and the inputs, [row, input], for the training table.

        A category with over `most_levels` has flags for its commonest, or with `embed` is embedded.
        """
        schema, matrix = Schema.learn(X)
        dense = _dense(matrix)
        weights = np.ones(len(dense)) if weights is None else weights / weights.mean()
        varies, has_gaps = _summary(dense)
        numbers = np.flatnonzero(varies & (schema.n_levels == 0))
        is_embedded = embed & (schema.n_levels > most_levels)
        levels = [
            (column, code)
            for column in np.flatnonzero(varies & (schema.n_levels > 0) & ~is_embedded)
            for code in _commonest(dense[:, column], weights, most_levels)
        ]
        median, spread = _median_and_spread(dense, numbers, weights)
        encoder = cls(
            schema,
            float(reach),
            numbers,
            median,
            spread,
            np.zeros(len(numbers)),
            np.ones(len(numbers)),
            np.flatnonzero(has_gaps),
            np.array([column for column, _ in levels], np.int64),
            np.array([code for _, code in levels], np.float64),
            np.flatnonzero(is_embedded),
        )
        inputs = encoder._encode(dense)
        values = inputs[:, : len(numbers)]
        centre = weights @ values / len(values)
        values -= centre
        variances = np.einsum("i,ij,ij->j", weights, values, values) / len(values)
        scale = np.maximum(np.sqrt(variances), _LEAST_SCALE)
        values *= 1 / scale
        return replace(encoder, centre=centre, scale=scale), inputs

    @property
    def sources(self) -> Longs:
        """For each input, the column of the table that it comes from."""
        return np.concatenate([self.numbers, self.gaps, self.level_columns, self.embedded])

    @property
    def n_inputs(self) -> int:
        """At least 1: a table with nothing to learn from gives a column of zeros."""
        return len(self.sources) or 1

    @property
    def input_names(self) -> list[str]:
        names, levels = self.schema.header.input_names(None), self.schema.levels
        pairs = zip(self.level_columns.tolist(), self.level_codes, strict=True)
        return [
            *names[self.numbers],
            *(f"{name} is missing" for name in names[self.gaps]),
            *(f"{names[column]} = {levels(column)[int(code)]}" for column, code in pairs),
        ]

    def read(self, X: Any, owner: str) -> Floats:
        """The inputs, [row, input]. `owner` names the model in messages."""
        return self._encode(_dense(self.schema.encode(X, owner)))

    def _encode(self, dense: Floats) -> Floats:
        inputs, n_numbers = np.zeros((len(dense), self.n_inputs)), len(self.numbers)
        with np.errstate(over="ignore"):
            per_spread, per_scale = 1 / self.spread, 1 / self.scale
        scaling = Scaling(
            self.numbers, self.median, self.spread, per_spread, self.centre, per_scale, self.reach
        )
        for rows in _row_blocks(dense):
            scale_numbers(dense[rows], scaling, inputs[rows])
        if n_numbers < self.n_inputs:
            ends = np.cumsum([len(self.gaps), len(self.level_columns)])
            gaps, levels, embedded = np.split(inputs[:, n_numbers:], ends, axis=1)
            gaps[:] = np.isnan(dense[:, self.gaps])
            levels[:] = dense[:, self.level_columns] == self.level_codes
            embedded[:, : len(self.embedded)] = np.nan_to_num(dense[:, self.embedded] + 1)
        return inputs


def _dense(matrix: Matrix) -> Floats:
    if isinstance(matrix, np.ndarray):
        return np.require(matrix, np.float64, "A")
    if matrix.shape[0] * matrix.shape[1] > _MOST_CELLS:
        raise ValueError(
            f"This model needs a dense table, and X is too large for that: {matrix.shape}. "
            "Use trees, or one of scikit-learn's linear models."
        )
    return np.asarray(matrix.toarray(), np.float64)


def _commonest(codes: Floats, weights: Floats, most: int) -> Longs:
    known = ~np.isnan(codes)
    totals = np.bincount(codes[known].astype(np.intp), weights[known])
    return np.sort(np.argsort(-totals, kind="stable")[:most])


def _row_blocks(dense: Floats) -> list[slice]:
    return slices(len(dense), _CELLS_PER_CALL // dense.shape[1])


def _summary(dense: Floats) -> tuple[Bools, Bools]:
    """Which columns have several values, and which have both values and gaps."""
    lowest, highest = np.full(dense.shape[1], np.inf), np.full(dense.shape[1], -np.inf)
    n_missing = np.zeros(dense.shape[1], np.int64)
    for rows in _row_blocks(dense):
        summarise_columns(dense[rows], lowest, highest, n_missing)
    return highest > lowest, (n_missing > 0) & (n_missing < len(dense))


def _median_and_spread(dense: Floats, numbers: Longs, weights: Floats) -> tuple[Floats, Floats]:
    rows: Any = slice(None)
    if len(dense) > _MOST_SAMPLED_ROWS:
        rows = np.random.default_rng(0).choice(len(dense), _MOST_SAMPLED_ROWS, replace=False)
    median, spread = _of_all_rows(dense[rows], numbers, weights[rows])
    if (missed := np.isnan(spread)).any():  # the sample had at most one of their values
        median[missed], spread[missed] = _of_all_rows(dense, numbers[missed], weights)
    return median, spread


def _of_all_rows(dense: Floats, numbers: Longs, weights: Floats) -> tuple[Floats, Floats]:
    (median, spread), is_even = np.empty((2, len(numbers))), not np.ptp(weights)
    for part in slices(len(numbers), _SORTED_CELLS // len(dense)):
        columns = np.ascontiguousarray(dense.T[numbers[part]])
        in_order = np.ones((1, len(dense))) if is_even else weights[columns.argsort(axis=1)]
        columns.sort(axis=1)
        find_spreads(columns, in_order, median[part], spread[part])
    return median, spread
