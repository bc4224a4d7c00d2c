"""Bins that every partition shares."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobblers.columns.binning import midway
from cobblers.columns.schema import Schema
from cobblers.distributed.sketches import ColumnSketch
from cobblers.kernels.layout import MAX_BINS, Floats
from cobblers.kernels.remote.shard_counts import code_by_edges
from cobblers.kernels.remote.summed_search import BinLayout

MOST_LEVELS = 2**16 - 1
_TAIL_EDGES, _CLASS_EDGES = 12, 64


@dataclass(frozen=True, eq=False)
class FeatureBins:
    """A value's code is the number of `edges` below it, and a missing value's is `n_bins`."""

    edges: Floats
    values: Floats | None = None  # where each has a bin to itself
    by_level: bool = False

    @classmethod
    def of_values(cls, values: Floats, by_level: bool = False) -> "FeatureBins":
        return cls(values[:-1], values, by_level)

    @classmethod
    def of_sketch(cls, sketch: ColumnSketch) -> "FeatureBins":
        rows, classes = sketch.rows, sorted(sketch.by_class.values(), key=lambda s: s.counts.sum())
        if len(rows.values) <= MAX_BINS and rows.is_whole:
            return cls.of_values(rows.values)
        known = np.unique(np.concatenate([own.values for own in (rows, *classes)]))
        # An edge follows each chosen value. The rarest classes get one on either side.
        chosen: list[Any] = [known.searchsorted(rows.values[rows.tails(_TAIL_EDGES)])]
        for own in (rarest := classes[: _CLASS_EDGES // 2]):
            inner = own.values[own.quantiles(_CLASS_EDGES // len(rarest) - 2)]
            chosen += [known.searchsorted(own.values[[0, -1]]) - [1, 0], known.searchsorted(inner)]
        ties = rows.values[rows.counts > rows.counts.sum() / 32]
        special = np.unique(np.concatenate([*chosen, known.searchsorted(ties) - 1]))
        # A sketch lacks the values between those it knows, so these also get edges that touch them.
        spans = np.array([*(own.values[[0, -1]] for own in rarest), *np.c_[ties, ties]])
        spans = spans.reshape(-1, 2)[: 0 if rows.is_whole else None]
        close = np.append(np.nextafter(spans[:, 0], -np.inf), spans[:, 1])
        even = rows.values[rows.quantiles(MAX_BINS - 1 - len(special) - len(close))]
        places = np.union1d(special, known.searchsorted(even))
        places = places[(places >= 0) & (places < len(known) - 1)]
        return cls(np.union1d(close, midway(known[places], known[places + 1])))

    @property
    def n_bins(self) -> int:
        return len(self.edges) + 1

    def cut_between(self, lower: int, upper: int) -> tuple[float, int]:
        """A threshold that parts two bins, and the last bin on its left."""
        if self.values is None:
            last = (lower + upper - 1) // 2
            return float(self.edges[last]), last
        threshold = float(midway(self.values[lower], self.values[upper]))
        return threshold, int(self.values.searchsorted(threshold, "right")) - 1


@dataclass(frozen=True, eq=False)
class Bins:
    features: list[FeatureBins]

    @classmethod
    def agree(cls, schema: Schema, sketches: dict[int, ColumnSketch]) -> "Bins":
        features = []
        for column, n_levels in enumerate(schema.n_levels.tolist()):
            features.append(
                FeatureBins.of_values(np.arange(float(n_levels)), n_levels > 2)
                if n_levels
                else FeatureBins.of_sketch(sketches[column])
            )
        return cls(features)

    @cached_property
    def layout(self) -> BinLayout:
        first_bins = np.cumsum([0, *(own.n_bins + 1 for own in self.features)], dtype=np.int64)
        return BinLayout(first_bins, np.array([own.by_level for own in self.features]))

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.min_scalar_type(max(own.n_bins for own in self.features))

    def code(self, table: Floats) -> NDArray[Any]:
        """Both are [feature, row]."""
        codes = np.empty(table.shape, self.dtype)
        for own, column, own_codes in zip(self.features, table, codes, strict=True):
            if own.by_level:
                own_codes[:] = np.fmin(column, own.n_bins)
            else:
                edges = np.append(own.edges, np.full(MAX_BINS - len(own.edges), np.inf))
                code_by_edges(column, edges, own.n_bins, own_codes)
        return codes


def check_levels(schema: Schema) -> None:
    for column in np.flatnonzero(schema.n_levels > MOST_LEVELS).tolist():
        raise ValueError(
            f"{schema.header.describe(column)} has over {MOST_LEVELS:,} levels, the most that "
            "boosting over rows takes. Drop it, or merge its rare levels."
        )
