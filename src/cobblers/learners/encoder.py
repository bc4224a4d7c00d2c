"""Any table as a dense matrix of inputs on one scale, which no outlier can dominate."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cobblers.columns.schema import Matrix, Schema
from cobblers.kernels.layout import Floats, Longs

LARGEST = 1e100  # in spreads; beyond this, numbers count as equal
MOST_LEVELS = 64
_WITHIN_ONE_SIGMA = 0.6827
_MOST_SAMPLED_ROWS = 2048  # for quantiles
_LEAST_SCALE = 0.5  # in spreads, so that a rare flag gives no larger input than a common one
_MOST_CELLS = 2**31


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
        varies = np.fmax.reduce(dense) > np.fmin.reduce(dense)
        numbers = np.flatnonzero(varies & (schema.n_levels == 0))
        is_missing = np.isnan(dense)
        is_embedded = embed & (schema.n_levels > most_levels)
        levels = [
            (column, code)
            for column in np.flatnonzero(varies & (schema.n_levels > 0) & ~is_embedded)
            for code in _commonest(dense[:, column], weights, most_levels)
        ]
        values = dense[:, numbers]
        median, spread = _median_and_spread(values, weights)
        values = _compress(values, median, spread, reach)
        centre = weights @ values / len(values)
        values -= centre
        scale = np.maximum(np.sqrt(weights @ values**2 / len(values)), _LEAST_SCALE)
        encoder = cls(
            schema,
            float(reach),
            numbers,
            median,
            spread,
            centre,
            scale,
            np.flatnonzero(is_missing.any(axis=0) & ~is_missing.all(axis=0)),
            np.array([column for column, _ in levels], np.int64),
            np.array([code for _, code in levels], np.float64),
            np.flatnonzero(is_embedded),
        )
        return encoder, encoder._with_flags(values, dense)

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
        dense = _dense(self.schema.encode(X, owner))
        values = _compress(dense[:, self.numbers], self.median, self.spread, self.reach)
        values -= self.centre
        return self._with_flags(values, dense)

    def _with_flags(self, centred: Floats, dense: Floats) -> Floats:
        inputs = np.zeros((len(dense), self.n_inputs))
        ends = np.cumsum([len(self.numbers), len(self.gaps), len(self.level_columns)])
        numbers, gaps, levels, embedded = np.split(inputs, ends, axis=1)
        np.divide(centred, self.scale, out=numbers)
        gaps[:] = np.isnan(dense[:, self.gaps])
        levels[:] = dense[:, self.level_columns] == self.level_codes
        embedded[:, : len(self.embedded)] = np.nan_to_num(dense[:, self.embedded] + 1)
        return inputs


def _dense(matrix: Matrix) -> Floats:
    if isinstance(matrix, np.ndarray):
        return np.asarray(matrix, np.float64)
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


def _compress(values: Floats, median: Floats, spread: Floats, reach: float) -> Floats:
    """Overwrite the values by their distance from the median in spreads, with shorter tails."""
    with np.errstate(over="ignore"):
        values -= median
        values /= spread
    if (is_unusual := ~(np.abs(values) <= min(reach, LARGEST))).any():
        unusual = np.nan_to_num(values[is_unusual]).clip(-LARGEST, LARGEST)
        inner = unusual.clip(-reach, reach)
        values[is_unusual] = inner + np.sign(unusual) * np.log1p(np.abs(unusual - inner))
    return values


def _median_and_spread(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The spread leaves out the rows at the median, so that a mostly constant column has one."""
    rows: Any = slice(None)
    if len(values) > _MOST_SAMPLED_ROWS:
        rows = np.random.default_rng(0).choice(len(values), _MOST_SAMPLED_ROWS, replace=False)
    median, spread = _sample_median_and_spread(values[rows], weights[rows])
    if (missed := np.isnan(spread)).any():  # the sample had at most one of their values
        median[missed], spread[missed] = _sample_median_and_spread(values[:, missed], weights)
    return median, spread


def _sample_median_and_spread(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    columns = np.ascontiguousarray(values.T)
    median = _quantile(columns, weights, 0.5)
    with np.errstate(over="ignore"):
        distances = np.minimum(np.abs(columns - median[:, None]), np.finfo(np.float64).max)
    distances[distances == 0] = np.nan
    return median, _quantile(distances, weights, _WITHIN_ONE_SIGMA)


def _quantile(columns: Floats, weights: Floats, share: float) -> Floats:
    """For each of [column, row], the least value that has this share of the weight, or NaN."""
    share -= 1e-9  # so that rounding cannot decide an exact tie
    if not np.ptp(weights):
        ascending = np.sort(columns, axis=1)
        places = (share * (~np.isnan(columns)).sum(axis=1)).astype(np.intp)
    else:
        order = np.argsort(columns, axis=1)
        ascending = np.take_along_axis(columns, order, axis=1)
        totals = np.cumsum(weights[order] * ~np.isnan(ascending), axis=1)
        places = (totals < share * totals[:, -1:]).sum(axis=1)
    return np.asarray(ascending[np.arange(len(columns)), places])
