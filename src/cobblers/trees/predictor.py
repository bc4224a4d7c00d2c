"""Sum the leaf values of many trees, for any number of rows and from any number of threads."""

from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobblers.base.threads import map_threads, slices
from cobblers.columns.schema import Matrix, Schema
from cobblers.kernels.layout import Floats, Longs
from cobblers.kernels.predict.bit_vectors import BITMAP_ROWS
from cobblers.kernels.predict.compact import SCRATCH, compact_trees, predict_compact
from cobblers.trees.bitmaps import BitmapSum
from cobblers.trees.packed import Trees

_KEYS_PER_BLOCK = 2**16  # they stay in cache beside a tree
_WALKS_PER_CALL = 2**21  # so that Ctrl-C is answered
_WALKS_WORTH_A_THREAD = 2**13
_MOST_BITS = 256  # categories with fewer levels have their sets stored as bits

# Rough times in nanoseconds. They choose between walks and bitmaps, which give the same results.
_BITMAP_CALL, _BITMAP_SPLIT, _BITMAP_TREE, _BITMAP_FEATURE = 10_000, 4, 0.4, 1.2
_WALK_LEVEL, _WALK_FEATURE = 1, 0.7
_BUILDING_SPLIT = 80
_TIME_WORTH_A_THREAD, _TIME_PER_CALL = 10**5, 4 * 10**6
_MOST_BITMAPS = 2**17  # more would not stay in cache
_MOST_BITMAP_NODES = 2**16  # in a tree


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
        # Bitmaps cost the same for a block however few its rows, and then little for each row.
        self._block_time = _BITMAP_SPLIT * int(len(trees.nodes) // 2 + n_levels[keyed].sum())
        self._row_time = _BITMAP_TREE * len(trees) + _BITMAP_FEATURE * len(keyed)
        self._walk_time = _WALK_LEVEL * float(np.log2(sizes + 1).sum()) + _WALK_FEATURE * len(keyed)
        self._suits_bitmaps = 1 < sizes.max(initial=0) <= _MOST_BITMAP_NODES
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
        """The table and its first row's largest column, if X is small and can be used as it is."""
        if (
            type(X) is not np.ndarray
            or X.shape[1:] != self._plain_width
            or X.dtype.char not in "df"
        ):
            return None
        if not (len(X) == 1 or 0 < len(X) < self._few_rows_below):
            return None
        if len(X) > 1 and self._time_saved(len(X)) > 2 * _BITMAP_CALL:  # more than the checks take
            return None
        if not (X.flags.carray and X.dtype.isnative):
            X = X.astype(X.dtype.char, order="C")
        table = np.empty((len(X), len(self._baseline)))
        scratch = np.empty(SCRATCH + len(X) * self._n_slots, np.int32)
        largest = predict_compact(X, scratch, table, *self._arrays)
        return (table, largest) if largest >= 0 else None

    def table(self, X: Matrix, n_threads: int) -> Floats:
        n_rows, n_trees = X.shape[0], len(self._trees)
        if isinstance(X, np.ndarray) and (bitmaps := self._bitmaps_for(n_rows)):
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
            predict_compact(block, scratch, table[rows], *self._arrays)

        # Large blocks, since each one brings every tree into the cache again.
        most = min(
            max(_KEYS_PER_BLOCK // (X.shape[1] + 1), 128), _WALKS_PER_CALL // max(n_trees, 1) + 1
        )
        n_blocks = -(-n_rows // (most * n_threads)) * n_threads
        map_threads(predict, slices(n_rows, -(-n_rows // n_blocks)), n_threads)
        return table

    def _bitmap_time(self, n_rows: int) -> float:
        return _BITMAP_CALL + -(-n_rows // BITMAP_ROWS) * self._block_time + n_rows * self._row_time

    def _time_saved(self, n_rows: int) -> float:
        return n_rows * self._walk_time - self._bitmap_time(n_rows) if self._suits_bitmaps else 0

    def _bitmaps_for(self, n_rows: int) -> BitmapSum | None:
        """They are built only once walks have lost as much time as that takes."""
        if (saved := self._time_saved(n_rows)) <= 0:
            return None
        self._time_lost += saved
        if self._time_lost < 10 * _BITMAP_CALL + _BUILDING_SPLIT * len(self._trees.nodes) // 2:
            return None
        return self._bitmaps

    @cached_property
    def _bitmaps(self) -> BitmapSum | None:
        bitmaps = BitmapSum(
            self._trees, self._n_levels, self._values, self._columns, self._baseline, self._divisor
        )
        self._suits_bitmaps = bitmaps.n_bitmaps <= _MOST_BITMAPS
        return bitmaps if self._suits_bitmaps else None

    def _table_by_bitmaps(self, bitmaps: BitmapSum, X: NDArray[Any], n_threads: int) -> Floats:
        table, time = np.empty((len(X), len(self._baseline))), self._bitmap_time(len(X))
        n_threads = max(min(n_threads, int(time // _TIME_WORTH_A_THREAD)), 1)
        n_calls = int(time // (_TIME_PER_CALL * n_threads) + 1) * n_threads
        size = max(-(-len(X) // n_calls), BITMAP_ROWS // n_threads)
        map_threads(partial(bitmaps.fill, table, X), slices(len(X), size), n_threads)
        return table
