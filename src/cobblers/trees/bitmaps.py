"""Trees in the form that `kernels.predict.bitmap_trees` reads."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobblers.kernels.layout import (
    BY_LEVEL,
    MISSING_LEFT,
    NODE,
    RULE_SHIFT,
    Floats,
    Ints,
    Longs,
    Records,
    TreeArrays,
)
from cobblers.kernels.predict.bit_vectors import BITMAP_BYTES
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
    BitmapTrees,
    LeafValues,
    find_value_rows,
    number_leaves,
    predict_bitmaps,
    scratch_bytes,
)
from cobblers.kernels.predict.node_statistics import count_rows_below
from cobblers.trees.packed import Trees

TOP_SPLITS = 511

_NO_SINGLES, _NO_DOUBLES = np.empty((0, 0), np.float32), np.empty((0, 0))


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
        self._index, self.trees = _prepared(trees.arrays, n_levels)
        by_code = values.take(self.trees.value_rows, axis=0) if values.shape[1] <= 2 else values[:0]
        columns = np.ascontiguousarray(columns, np.int64)
        self._values = LeafValues(values, by_code, columns, baseline, divisor)
        self._n_bytes = scratch_bytes(self.trees, len(baseline))

    def fill(self, table: Floats, X: NDArray[Any]) -> None:
        memory = np.empty(self._n_bytes, np.uint8)
        predict_bitmaps(_cells(X), table, self._index, self.trees, self._values, memory)


class BitmapTops:
    """Each tree's most visited splits. Where a tree is large, walks do the rest more quickly."""

    def __init__(self, trees: Trees, n_levels: Longs) -> None:
        firsts = trees.starts["node"]
        tops = [_top(nodes) for nodes in np.split(trees.nodes, firsts[1:-1])]
        starts = trees.starts.copy()
        starts["node"][1:], starts["value"] = np.cumsum([len(top) for top in tops]), firsts
        nodes = np.concatenate([top.view(np.uint8) for top in tops]).view(NODE)
        self._index, self.trees = _prepared(TreeArrays(starts, nodes, trees.levels), n_levels)

    def last_nodes(self, X: NDArray[Any]) -> Ints:
        """[tree, row]: the node, among those of all the trees, at which a row leaves the top."""
        found = np.empty((len(self.trees.starts) - 1, len(X)), np.int32)
        memory = np.empty(scratch_bytes(self.trees, 0), np.uint8)
        find_value_rows(_cells(X), found, self._index, self.trees, memory)
        return found


def _cells(X: NDArray[Any]) -> EitherCells:
    return EitherCells(X, _NO_DOUBLES) if X.itemsize == 4 else EitherCells(_NO_SINGLES, X)


def _top(nodes: Records) -> Records:
    """A tree's top, as a tree. A leaf's value row is the number that it had as a node."""
    counts = np.empty(len(nodes), np.int64)
    count_rows_below(nodes, counts)
    kept = np.flatnonzero(nodes["child"] >= 0)
    if len(kept) > TOP_SPLITS:
        kept = np.sort(kept[np.argpartition(-counts[kept], TOP_SPLITS)[:TOP_SPLITS]])
    numbers = np.append(0, nodes["child"][kept, None] + [0, 1])
    children = np.full(len(nodes), -1, np.int32)
    children[numbers], children[kept] = ~numbers, np.arange(1, len(numbers), 2)
    top = nodes.take(numbers)
    top["child"] = children[numbers]
    return top


def _prepared(trees: TreeArrays, n_levels: Longs) -> tuple[Index, BitmapTrees]:
    n_leaves = (np.diff(trees.starts["node"]) + 1) // 2
    code_starts = np.append(0, np.cumsum(2 ** np.frexp(n_leaves - 1)[1], dtype=np.int64))
    starts = np.zeros(len(trees.starts), BITMAP_TREE)
    starts["split"][1:], starts["code"] = (n_leaves - 1).cumsum(), code_starts
    splits, nodes = np.empty(starts["split"][-1], SPLIT), np.empty(starts["split"][-1], NODE)
    value_rows, most_leaves = np.zeros(code_starts[-1], np.int32), int(n_leaves.max())
    scratch = np.empty((3, 2 * most_leaves), np.int32)
    number_leaves(trees, code_starts, splits, nodes, value_rows, scratch)

    index, features, places = _index_for(nodes, n_levels)
    first, count = (index.features[name][features] for name in ("first", "count"))
    sets = np.flatnonzero(nodes["rule"] & BY_LEVEL)
    starts["level_set"] = sets.searchsorted(starts["split"])
    owners = np.repeat(np.arange(len(n_leaves)), np.diff(starts["level_set"]))
    # The bitmaps of one tree's sets follow those of the index.
    places[sets] = len(index.thresholds) + np.arange(len(sets)) - starts["level_set"][owners]
    level_sets = np.empty(len(sets), LEVEL_SET)
    level_sets["bitmap"], level_sets["first"] = places[sets] * BITMAP_BYTES, first[sets]
    level_sets["members"] = trees.starts["level"][owners] + nodes["threshold"][sets]
    missing_passes = nodes["rule"] & (BY_LEVEL | MISSING_LEFT) == 0
    splits["bitmap"] = places * BITMAP_BYTES
    splits["other_bitmap"] = np.where(missing_passes, first + count + 1, places) * BITMAP_BYTES
    sizes = len(index.thresholds) + most_leaves, most_leaves + SPARE_TAILS
    return index, BitmapTrees(starts, splits, level_sets, trees.levels, value_rows, *sizes)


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
