"""Sum the leaf values of many trees, for any number of rows and from any number of threads."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobblers.base.threads import map_threads, slices
from cobblers.columns.schema import Matrix, Schema
from cobblers.kernels.infinity import has_infinity
from cobblers.kernels.layout import Floats, Longs
from cobblers.kernels.predict.bit_vectors import BITMAP_ROWS
from cobblers.kernels.predict.compact import SCRATCH, compact_trees, predict_compact
from cobblers.trees.bitmaps import TOP_SPLITS, BitmapSum, BitmapTops
from cobblers.trees.packed import Trees

_KEYS_PER_BLOCK = 2**17  # they stay in cache beside a tree
_WALKS_PER_CALL = 2**21  # so that Ctrl-C is answered
_WALKS_WORTH_A_THREAD = 2**13
_MOST_BITS = 256  # categories with fewer levels have their sets stored as bits
_AT_ROOTS = np.empty((0, 0), np.int32)

# Rough times in nanoseconds. They choose between walks and bitmaps, which give the same results.
_BLOCK_SPLIT, _BLOCK_TREE, _BLOCK_FEATURE, _ROW_TREE, _ROW_FEATURE = 2.3, 25, 50, 0.5, 1.8
_WALK_LEVEL, _WALK_TREE, _WALK_FEATURE = 1.4, 2, 0.7
_BUILDING, _BUILDING_SPLIT, _BUILDING_TOP, _BUILDING_TOP_NODE = 10**5, 80, 30_000, 5
_TIME_WORTH_A_THREAD, _TIME_PER_CALL = 10**5, 4 * 10**6
_MOST_BITMAPS = 2**17  # more would not stay in cache
_MOST_BITMAP_SPLITS = 2**15  # in a tree


class _Times(NamedTuple):
    """Bitmaps cost the same for a block however few its rows, and then little for each row."""

    block: float
    row: float
    building: float

    def of(self, n_rows: int) -> float:
        return -(-n_rows // BITMAP_ROWS) * self.block + n_rows * self.row


def _walk_time(n_leaves: NDArray[Any], n_features: int) -> float:
    depths = float(np.log2(n_leaves).sum())
    return _WALK_LEVEL * depths + _WALK_TREE * len(n_leaves) + _WALK_FEATURE * n_features


def _bitmap_times(n_splits: Longs, n_levels: Longs, tops_only: bool) -> _Times:
    """`n_splits` is by tree, and `n_levels` by feature in use."""
    kept = np.minimum(n_splits, TOP_SPLITS) if tops_only else n_splits
    block = _BLOCK_SPLIT * int(kept.sum() + n_levels.sum())
    block += _BLOCK_TREE * len(kept) + _BLOCK_FEATURE * len(n_levels)
    row = _ROW_TREE * len(kept) + _ROW_FEATURE * len(n_levels)
    building = _BUILDING + _BUILDING_SPLIT * int(kept.sum())
    if tops_only:
        row += _walk_time((n_splits + 1) / (kept + 1), len(n_levels))
        building += _BUILDING_TOP * len(kept) + _BUILDING_TOP_NODE * 2 * int(n_splits.sum())
    return _Times(block, row, building)


class Predictor:
    """A row's result is (baseline + each tree's leaf in `values`) / divisor.

    A tree adds to the result from its entry in `columns` on. Trees are summed in order, so the
    result depends neither on the other rows nor on the number of threads.
    """

    def __init__(
        self,
        trees: Trees,
        schema: Schema,
        values: Floats,
        columns: Longs,
        baseline: Floats,
        divisor: int = 1,
    ) -> None:
        self._trees, self._values, self._columns = trees, np.ascontiguousarray(values), columns
        self._baseline, self._divisor = baseline.copy(), divisor
        n_levels, sizes = schema.n_levels, np.diff(trees.starts["node"])
        n_features, keyed = len(n_levels), trees.used_features(len(n_levels))
        by_bits = keyed[(n_levels[keyed] > 2) & (n_levels[keyed] < _MOST_BITS)]
        used = np.append(keyed, by_bits)
        slot_bits = len(used).bit_length() + 1
        self._n_slots = 2 ** (slot_bits - 1) + len(used) + 1
        self._n_levels, self._time_lost = n_levels, 0.0
        self._walk_time = _walk_time(sizes // 2 + 1, len(keyed))
        self._splits_and_levels = sizes // 2, n_levels[keyed]
        self._bitmaps: BitmapSum | BitmapTops | None = None
        self._arrays: tuple[Any, ...] = ()
        self._plain_width = None
        self._few_rows_below = 2 * _WALKS_WORTH_A_THREAD // max(len(trees), 64)
        if int(sizes.max(initial=0)).bit_length() + slot_bits <= 32 and len(trees.nodes) < 2**28:
            slots = np.column_stack([np.zeros((n_features, 2), np.int64), n_levels])
            slots[keyed, 0], slots[by_bits, 1] = np.split(np.arange(1, len(used) + 1), [len(keyed)])
            compact = np.empty(len(trees.nodes), np.int64)
            sets = np.zeros(
                1 + len(trees.levels) // 2 * (n_levels[by_bits].max(initial=0) // 32 + 1), np.int32
            )
            n_words = compact_trees(trees.arrays, slots, slot_bits, compact, sets)
            header = [len(used), len(by_bits), len(trees), slot_bits, divisor]
            by_tree = np.column_stack(
                [trees.starts["node"][:-1], trees.starts["level"][:-1], columns]
            )
            plan = np.concatenate([header, used, n_levels[by_bits], by_tree.ravel()])
            self._arrays = (
                compact,
                sets[:n_words],
                plan,
                trees.nodes,
                trees.levels,
                self._values,
                self._baseline,
            )
            if schema.is_plain:
                self._plain_width = (n_features,)

    def few_rows(self, X: Any) -> tuple[Floats, int] | None:
        """The table, and for one row its largest column, if X is small and can be used as it is."""
        if (
            type(X) is not np.ndarray
            or X.shape[1:] != self._plain_width
            or X.dtype.char not in "df"
        ):
            return None
        if not (len(X) == 1 or 0 < len(X) < self._few_rows_below):
            return None
        if not (X.flags.carray and X.dtype.isnative):
            X = X.astype(X.dtype.char, order="C")
        table = np.empty((len(X), len(self._baseline)))
        if len(X) > 1 and isinstance(bitmaps := self._bitmaps_for(len(X)), BitmapSum):
            bitmaps.fill(table, X)
            return None if has_infinity(X.ravel()) else (table, 0)
        scratch = np.empty(SCRATCH + len(X) * self._n_slots, np.int32)
        largest = predict_compact(X, scratch, table, _AT_ROOTS, *self._arrays)
        return (table, largest) if largest >= 0 else None

    def table(self, X: Matrix, n_threads: int) -> Floats:
        n_rows, n_trees = X.shape[0], len(self._trees)
        bitmaps = self._bitmaps_for(n_rows) if isinstance(X, np.ndarray) else None
        if isinstance(bitmaps, BitmapSum):
            return self._table_by_bitmaps(bitmaps, X, n_threads)
        n_threads = max(min(n_threads, n_rows * n_trees // _WALKS_WORTH_A_THREAD), 1)
        if not self._arrays or not isinstance(X, np.ndarray):
            sums = np.tile(self._baseline, (n_rows, 1))
            self._trees.add_values(X, self._values, self._columns, sums, n_threads)
            return sums / self._divisor
        table = np.empty((n_rows, len(self._baseline)))

        def predict(rows: slice) -> None:
            block: NDArray[Any] = np.require(X[rows], requirements=["C", "A", "W"])
            scratch = np.empty(SCRATCH + len(block) * self._n_slots, np.int32)
            first_nodes = bitmaps.last_nodes(block) if bitmaps else _AT_ROOTS
            predict_compact(block, scratch, table[rows], first_nodes, *self._arrays)

        # Large blocks, since each one brings every tree into the cache again.
        most = min(
            max(_KEYS_PER_BLOCK // (X.shape[1] + 1), 128), _WALKS_PER_CALL // max(n_trees, 1) + 1
        )
        n_blocks = -(-n_rows // (most * n_threads)) * n_threads
        parts = _parts(n_rows, n_blocks, n_threads, BITMAP_ROWS if bitmaps else 1)
        map_threads(predict, parts, n_threads)
        return table

    @cached_property
    def _ways(self) -> list[tuple[_Times, bool]]:
        """The times for bitmaps, and whether those are only of the trees' tops. Quickest first."""
        n_splits, n_levels = self._splits_and_levels
        most = n_splits.max(initial=0)
        choices = [False] if 0 < most < _MOST_BITMAP_SPLITS else []
        choices += [True] if most > TOP_SPLITS and self._arrays else []
        ways = [(_bitmap_times(n_splits, n_levels, tops_only), tops_only) for tops_only in choices]
        return sorted(ways, key=lambda way: way[0].of(BITMAP_ROWS))

    def _bitmaps_for(self, n_rows: int) -> BitmapSum | BitmapTops | None:
        """They are built only once walks have lost as much time as that takes."""
        if not (ways := self._ways):
            return None
        times, tops_only = ways[0]
        if (saved := n_rows * self._walk_time - times.of(n_rows)) <= 0:
            return None
        self._time_lost += saved
        if self._bitmaps is None and self._time_lost >= times.building:
            sums = self._values, self._columns, self._baseline, self._divisor
            trees, n_levels = self._trees, self._n_levels
            bitmaps = (
                BitmapTops(trees, n_levels) if tops_only else BitmapSum(trees, n_levels, *sums)
            )
            if bitmaps.trees.n_bitmaps > _MOST_BITMAPS:
                self._ways = ways[1:]
                return self._bitmaps_for(n_rows)
            self._bitmaps = bitmaps
        return self._bitmaps

    def _table_by_bitmaps(self, bitmaps: BitmapSum, X: Any, n_threads: int) -> Floats:
        table, time = np.empty((len(X), len(self._baseline))), self._ways[0][0].of(len(X))
        n_threads = max(min(n_threads, int(time // _TIME_WORTH_A_THREAD)), 1)
        n_calls = int(time // (_TIME_PER_CALL * n_threads) + 1) * n_threads
        parts = _parts(len(X), n_calls, n_threads, BITMAP_ROWS)
        map_threads(lambda rows: bitmaps.fill(table[rows], X[rows]), parts, n_threads)
        return table


def _parts(n_rows: int, n_parts: int, n_threads: int, block: int) -> list[slice]:
    """About so many parts, in whole blocks unless that would leave a thread without its share."""
    size, share = -(-n_rows // n_parts), max(-(-n_rows // n_threads), block // n_threads)
    return slices(n_rows, min(size + -size % block, share))
