"""A sum of trees in the form that `kernels.predict.bitmap_trees` reads."""

from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobblers.kernels.layout import BY_LEVEL, MISSING_LEFT, NODE, RULE_SHIFT, Floats, Longs, Records
from cobblers.kernels.predict.bit_vectors import BITMAP_BYTES, BITMAP_ROWS
from cobblers.kernels.predict.bitmap_index import (
    BUCKETS_PER_PLACE,
    INDEXED_FEATURE,
    SPARE_PLACES,
    EitherCells,
    Index,
    fill_buckets,
)
from cobblers.kernels.predict.bitmap_trees import (
    BITMAP_TREE,
    LEVEL_SET,
    SPARE_TAILS,
    SPLIT,
    BitmapScratch,
    BitmapTrees,
    number_leaves,
    predict_bitmaps,
)
from cobblers.trees.packed import Trees, as_cells

_NO_SINGLES, _NO_DOUBLES = np.empty(0, np.float32), np.empty(0)


class BitmapSum:
    """The arguments are as for `Predictor`. A tree must have fewer than 2**16 leaves."""

    def __init__(
        self,
        trees: Trees,
        n_levels: Longs,
        values: Floats,
        columns: Longs,
        baseline: Floats,
        divisor: int,
    ) -> None:
        n_leaves = (np.diff(trees.starts["node"]) + 1) // 2
        code_starts = np.append(0, np.cumsum(2 ** np.frexp(n_leaves - 1)[1], dtype=np.int64))
        starts = np.zeros(len(trees) + 1, BITMAP_TREE)
        starts["split"][1:], starts["code"] = (n_leaves - 1).cumsum(), code_starts
        splits, nodes = np.empty(starts["split"][-1], SPLIT), np.empty(starts["split"][-1], NODE)
        value_rows = np.zeros(code_starts[-1], np.int32)
        scratch = np.empty((3, 2 * n_leaves.max()), np.int32)
        number_leaves(trees.arrays, code_starts, splits, nodes, value_rows, scratch)

        self._index, features, places = _index_for(nodes, n_levels)
        first, count = (self._index.features[name][features] for name in ("first", "count"))
        sets = np.flatnonzero(nodes["rule"] & BY_LEVEL)
        starts["level_set"], starts["column"][:-1] = sets.searchsorted(starts["split"]), columns
        owners = np.repeat(np.arange(len(trees)), np.diff(starts["level_set"]))
        # The bitmaps of one tree's sets follow those of the index.
        places[sets] = len(self._index.thresholds) + np.arange(len(sets))
        places[sets] -= starts["level_set"][owners]
        level_sets = np.empty(len(sets), LEVEL_SET)
        level_sets["bitmap"], level_sets["first"] = places[sets] * BITMAP_BYTES, first[sets]
        level_sets["members"] = trees.starts["level"][owners] + nodes["threshold"][sets]
        missing_passes = nodes["rule"] & (BY_LEVEL | MISSING_LEFT) == 0
        splits["bitmap"] = places * BITMAP_BYTES
        splits["other_bitmap"] = np.where(missing_passes, first + count + 1, places) * BITMAP_BYTES

        by_code = value_rows, values[:, 0][value_rows]
        self._trees = BitmapTrees(
            starts, splits, level_sets, trees.levels, values, *by_code, baseline, divisor
        )
        self.n_bitmaps = len(self._index.thresholds) + int(n_leaves.max())
        sizes = [
            self.n_bitmaps * BITMAP_BYTES,
            (int(n_leaves.max()) + SPARE_TAILS) * BITMAP_BYTES,
            2 * BITMAP_ROWS,
            4 * BITMAP_ROWS,
            8 * BITMAP_ROWS * (len(baseline) + 1),
        ]
        self._scratch_parts = [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]

    def fill(self, table: Floats, X: NDArray[Any], rows: slice) -> None:
        """Write the results of some rows into the same rows of `table`."""
        flat, row_step, feature_step, _ = as_cells(X, rows, by_column=False)
        singles, doubles = (flat, _NO_DOUBLES) if flat.itemsize == 4 else (_NO_SINGLES, flat)
        memory = np.empty(self._scratch_parts[-1].stop + BITMAP_BYTES, np.uint8)
        memory = memory[-memory.ctypes.data % BITMAP_BYTES :]
        bitmaps, tails, codes, integers, floats = (memory[part] for part in self._scratch_parts)
        scratch = BitmapScratch(bitmaps, tails, codes, integers.view(np.int32), floats.view(float))
        cells = EitherCells(singles, doubles, row_step, feature_step)
        predict_bitmaps(cells, table[rows], self._index, self._trees, scratch)


def _index_for(splits: Records, n_levels: Longs) -> tuple[Index, Longs, Longs]:
    """The index, each split's feature in it, and the place of the rows above its threshold."""
    # A feature that is split both by level and at thresholds is indexed twice.
    by_level = splits["rule"] & BY_LEVEL > 0
    kinds = 2 * (splits["rule"] >> RULE_SHIFT).astype(np.int64) + by_level
    numbers, ranks = np.unique(np.where(by_level, 0, splits["threshold"]), return_inverse=True)
    pairs, pair_of_split = np.unique(kinds * len(numbers) + ranks, return_inverse=True)
    kinds, first_pairs, feature_of_pair, counts = np.unique(
        pairs // len(numbers), return_index=True, return_inverse=True, return_counts=True
    )
    features = np.zeros(len(kinds), INDEXED_FEATURE)
    features["feature"], features["by_level"] = np.divmod(kinds, 2)
    features["count"] = np.where(features["by_level"], n_levels[features["feature"]], counts)
    sizes = features["count"] + SPARE_PLACES
    features["first"] = sizes.cumsum() - sizes
    places = np.arange(len(pairs)) + (features["first"] - first_pairs)[feature_of_pair]
    thresholds = np.full(sizes.sum(), np.inf)
    thresholds[places] = numbers[pairs % len(numbers)]
    for first, count in features[["first", "count"]][features["by_level"] > 0].tolist():
        thresholds[first : first + count] = np.arange(count)
    index = Index(features, thresholds, np.empty(BUCKETS_PER_PLACE * len(thresholds), np.int32))
    fill_buckets(index, np.empty(len(thresholds), np.int32))
    return index, feature_of_pair[pair_of_split], places[pair_of_split] + 1
