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
from cobblers.trees.histogram.binning import bin_table

MOST_LEVELS = 2**16 - 1
_N_TAIL_EDGES, _N_CLASS_EDGES, _FREQUENT_SHARE = 12, 64, 1 / 32
_SAMPLED_ROWS = 2**16


@dataclass(frozen=True, eq=False)
class FeatureBins:
    """A value's code is the number of `edges` below it, and a missing value's is `n_bins`."""

    edges: Floats
    values: Floats | None = None  # the distinct values, if each has a bin to itself
    by_level: bool = False  # a category, which splits as a set

    @classmethod
    def of_values(cls, values: Floats, by_level: bool = False) -> "FeatureBins":
        return cls(values[:-1], values, by_level)

    @classmethod
    def of_sketch(cls, sketch: ColumnSketch, max_bins: int = MAX_BINS) -> "FeatureBins":
        """Edges go in the tails and around rare classes and frequent values, then at quantiles."""
        overall = sketch.rows
        if len(overall.values) <= max_bins and overall.is_exact:
            return cls.of_values(overall.values)
        if max_bins < MAX_BINS:  # with none to spare for those, they are cut as in a local fit
            table = bin_table(overall.sample(_SAMPLED_ROWS)[:, None], np.zeros(1, int), max_bins, 1)
            n_bins = table.features["n_bins"][0]
            return cls(midway(table.upper[: n_bins - 1], table.lower[1:n_bins]))
        classes = sorted(sketch.by_class.values(), key=lambda part: part.counts.sum())
        known = np.unique(np.concatenate([part.values for part in (overall, *classes)]))
        # An edge follows each chosen value. The rarest classes get one on either side.
        chosen: list[Any] = [known.searchsorted(overall.values[overall.tails(_N_TAIL_EDGES)])]
        for part in (rarest := classes[: _N_CLASS_EDGES // 2]):
            inner = part.values[part.quantiles(_N_CLASS_EDGES // len(rarest) - 2)]
            chosen += [known.searchsorted(part.values[[0, -1]]) - [1, 0], known.searchsorted(inner)]
        frequent = overall.values[overall.counts > overall.counts.sum() * _FREQUENT_SHARE]
        reserved = np.unique(np.concatenate([*chosen, known.searchsorted(frequent) - 1]))
        # A sketch lacks the values between those it knows, so these also get edges that touch them.
        ends = [*(part.values[[0, -1]] for part in rarest), *np.c_[frequent, frequent]]
        spans = np.array([] if overall.is_exact else ends).reshape(-1, 2)
        tight_edges = np.append(np.nextafter(spans[:, 0], -np.inf), spans[:, 1])
        n_left = MAX_BINS - 1 - len(reserved) - len(tight_edges)
        places = np.union1d(reserved, known.searchsorted(overall.values[overall.quantiles(n_left)]))
        places = places[(places >= 0) & (places < len(known) - 1)]
        return cls(np.union1d(tight_edges, midway(known[places], known[places + 1])))

    @property
    def n_bins(self) -> int:
        return len(self.edges) + 1

    @property
    def bounds(self) -> tuple[Floats, Floats]:
        """Each bin's least and greatest value. A column without values has one bin, at 0."""
        if self.values is None:
            return np.append(-np.inf, self.edges), np.append(self.edges, np.inf)
        values = self.values if len(self.values) else np.zeros(1)
        return values, values

    def cut_between(self, lower: int, upper: int) -> tuple[float, int]:
        """A threshold that separates two bins, and the last bin on its left."""
        if self.values is None:
            last = (lower + upper - 1) // 2
            return float(self.edges[last]), last
        threshold = float(midway(self.values[lower], self.values[upper]))
        return threshold, int(self.values.searchsorted(threshold, "right")) - 1


@dataclass(frozen=True, eq=False)
class Bins:
    features: list[FeatureBins]

    @classmethod
    def from_sketches(
        cls, schema: Schema, sketches: dict[int, ColumnSketch], max_bins: int
    ) -> "Bins":
        features = []
        for column, n_levels in enumerate(schema.n_levels.tolist()):
            features.append(
                FeatureBins.of_values(np.arange(float(n_levels)), n_levels > 2)
                if n_levels
                else FeatureBins.of_sketch(sketches[column], max_bins)
            )
        return cls(features)

    @cached_property
    def layout(self) -> BinLayout:
        first_bins = np.cumsum(
            [0, *(feature.n_bins + 1 for feature in self.features)], dtype=np.int64
        )
        return BinLayout(first_bins, np.array([feature.by_level for feature in self.features]))

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.min_scalar_type(max(feature.n_bins for feature in self.features))

    def code(self, table: Floats) -> NDArray[Any]:
        """`table` and the result are [feature, row]."""
        codes = np.empty(table.shape, self.dtype)
        for feature, column, feature_codes in zip(self.features, table, codes, strict=True):
            if feature.by_level:
                feature_codes[:] = np.fmin(column, feature.n_bins)
            else:
                edges = np.append(feature.edges, np.full(MAX_BINS - len(feature.edges), np.inf))
                code_by_edges(column, edges, feature.n_bins, feature_codes)
        return codes


def check_levels(schema: Schema) -> None:
    if columns := np.flatnonzero(schema.n_levels > MOST_LEVELS).tolist():
        raise ValueError(
            f"{schema.header.describe(columns[0])} has over {MOST_LEVELS:,} levels, the most that "
            "boosting over rows takes. Drop it, or merge its rare levels."
        )
