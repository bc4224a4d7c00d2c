"""Drive the fused loop that boosts Gini stumps."""

import math
from functools import partial

import numpy as np

from cobblers.base.threads import interruptibly
from cobblers.boosting.protocol import Rounds
from cobblers.kernels.boost.adaboost import Variant, VoteScores
from cobblers.kernels.boost.stump_index import (
    SPARE_SLOTS,
    TRACK,
    StumpIndex,
    fill_index,
    plan_tracks,
)
from cobblers.kernels.boost.stump_loop import ROWS_PER_BATCH, Sides, Stumps, boost_stumps
from cobblers.kernels.boost.stump_search import SLOTS_PER_PASS, StumpScratch, Weighting
from cobblers.kernels.layout import NODE, TREE_START, BinnedColumns, Longs, aligned
from cobblers.kernels.levels import LIST_SLACK
from cobblers.kernels.simd import WIDTH
from cobblers.members.native_learner import NativeLearner
from cobblers.members.protocol import Learner
from cobblers.trees.packed import NO_VARIANCES, Trees

_CELLS_PER_CALL = 2**28  # bounds the work of one kernel call, so that Ctrl-C is answered
_MOST_ROUNDS_PER_CALL = 1024
_LONG_INDEX_CELLS = 10**7


class StumpLoop:
    @classmethod
    def for_learner(
        cls, learner: Learner, variant: Variant, vote_scores: VoteScores
    ) -> "StumpLoop | None":
        """A loop that makes the same members as this learner would, if there is one."""
        if not isinstance(learner, NativeLearner) or learner.class_weight is not None:
            return None
        columns = learner.builder.stump_columns
        if columns is None:
            return None
        is_long = columns.codes.size > _LONG_INDEX_CELLS
        index = interruptibly(
            partial(_index, columns, learner.empty_members.task.widths[0]), is_long
        )
        splits = (index.tracks["n_levels"] > 1).any()
        return cls(columns, index, learner, variant, vote_scores) if splits else None

    def __init__(
        self,
        columns: BinnedColumns,
        index: StumpIndex,
        learner: NativeLearner,
        variant: Variant,
        vote_scores: VoteScores,
    ) -> None:
        self._learner, self._n_classes = learner, learner.empty_members.task.widths[0]
        n_classes, n_rows, n_slots = self._n_classes, vote_scores.n_rows, len(index.mixed)
        self._n_levels = int(index.tracks["n_keys"].max(initial=0, where=index.tracks["by_level"]))
        work = columns.codes.size + n_classes * (n_slots + n_rows) + 64 * self._n_levels
        self._most_rounds = min(_CELLS_PER_CALL // work + 1, _MOST_ROUNDS_PER_CALL)
        weighing = Weighting(
            vote_scores.labels,
            np.empty(n_rows),
            aligned(n_classes, n_slots),
            *np.ones((3, n_classes)),
        )
        scratch = StumpScratch(
            before=np.zeros((n_classes, len(index.owners))),
            below=aligned(n_classes, SLOTS_PER_PASS),
            gains=aligned(n_slots, fill=-np.inf),
            bounds=aligned(n_slots, fill=-np.inf),
            promising=np.empty(n_slots // WIDTH + 1, np.int32),
            left=np.empty(n_classes),
            running=aligned(n_classes, WIDTH),
            cells=np.empty((n_classes + 1) * self._n_levels),
            level_weights=np.empty(self._n_levels),
            level_keys=np.empty(self._n_levels),
        )
        sides = Sides(
            leaf_index=np.zeros(n_rows + 64, np.int8),
            rows=np.empty(n_rows, np.int32),
            terms=np.empty(min(n_rows, ROWS_PER_BATCH)),
            masses=np.empty((2, n_classes)),
            shares=np.empty((2, n_classes)),
            votes=np.empty((2, len(vote_scores.scores))),
            factors=np.empty(n_classes),
            drift=np.full(n_classes, np.inf),
            seen=np.zeros(self._n_levels + 64, np.uint8),
        )
        self._state = (columns, index, variant, vote_scores, weighing, scratch, sides)

    def run(self, limit: int, earlier: float, target_error: float) -> tuple[Rounds, int]:
        """Boost some rounds. Their `bounds` hold the log of each one's factor on the loss."""
        limit, n_classes = min(limit, self._most_rounds), self._n_classes
        stumps = Stumps(
            nodes=np.empty((limit, 3), NODE),
            values=np.empty((limit, 2, n_classes)),
            level_starts=np.zeros(limit + 1, np.int32),
            levels=np.empty(limit * self._n_levels + LIST_SLACK, np.int32),
            history=np.empty((4, limit)),
        )
        two_classes = () if n_classes == 2 else None
        count, verdict = boost_stumps(
            *self._state, float(earlier), target_error, two_classes, stumps
        )
        starts = np.empty(count + 1, TREE_START)
        starts["node"], starts["value"] = 3 * np.arange(count + 1), 2 * np.arange(count + 1)
        starts["level"] = stumps.level_starts[: count + 1]
        levels = stumps.levels[: starts["level"][-1]].copy()
        trees = Trees(
            starts,
            stumps.nodes[:count].ravel(),
            levels,
            stumps.values[:count].reshape(-1, n_classes),
            NO_VARIANCES,
        )
        errors, alphas, training_errors, shrinks = stumps.history[:, :count]
        members = self._learner.as_members(trees)
        return Rounds(members, errors[:, None], alphas[:, None], training_errors, shrinks), verdict


def _bin_size(n_rows: int, n_classes: int) -> int:
    """Small bins cost more to scan, and large ones leave more rows to read."""
    return 7 + int(math.sqrt(n_rows * n_classes) / 6)


def _padded_sizes(sizes: Longs) -> Longs:
    """Pad the rows' lists to even lengths, and to one length where that wastes little."""
    usual = np.searchsorted(np.bincount(sizes).cumsum(), 0.9 * len(sizes))
    padded: Longs = np.maximum(sizes, usual if usual <= sizes.mean() + 3 else 0)
    return padded + (padded & 1)


def _index(columns: BinnedColumns, n_classes: int) -> StumpIndex:
    features, n_rows = columns.features, columns.codes.shape[1]
    n_keys = features["n_values"] + (features["has_missing"] | features["by_level"])
    n_tracks = (n_keys > 1) * (1 + (features["has_missing"] & ~features["by_level"]))
    owners = np.repeat(np.arange(len(features)), n_tracks)
    n_keys, by_level = n_keys[owners], features["by_level"][owners]
    tracks = np.zeros(len(owners), TRACK)
    tracks["feature"], tracks["by_level"] = owners, by_level
    tracks["n_keys"], tracks["first_key"] = n_keys, n_keys.cumsum() - n_keys
    tracks["missing_first"][1:] = owners[1:] == owners[:-1]

    ends, last_key = np.zeros(n_keys.sum(), np.int32), np.zeros((n_keys + WIDTH).sum(), np.int32)
    row_starts, keys = np.zeros(n_rows + 1, np.int64), np.empty(n_rows, np.int32)
    sizes, bin_size = row_starts[1:], _bin_size(n_rows, n_classes)
    n_slots, n_listed = plan_tracks(columns, tracks, bin_size, ends, last_key, sizes, keys)
    n_slots += SPARE_SLOTS
    _padded_sizes(sizes).cumsum(out=sizes)
    vector_owners = np.repeat(np.arange(len(tracks)), -(-tracks["n_bins"] // WIDTH))
    index = StumpIndex(
        tracks=tracks,
        ends=ends,
        order=np.zeros(n_listed + WIDTH, np.int32),
        closes=np.zeros(n_listed + WIDTH, np.int8),
        last_key=last_key,
        spans=np.empty((n_slots, 2), np.int64),
        mixed=np.zeros(n_slots, np.int8),
        has_edge=np.zeros(n_slots, np.int8),
        owners=np.append(vector_owners, -1).astype(np.int32),
        level_order=np.zeros(n_slots, np.int32),
        row_starts=row_starts,
        row_slots=np.empty(row_starts[-1], np.uint16 if n_slots <= 2**16 else np.uint32),
    )
    most_keys = n_keys.max(initial=0)
    places, slot_of = np.empty(most_keys, np.int64), np.empty(most_keys, np.int32)
    fill_index(columns, index, row_starts.copy(), places, slot_of, keys)
    return index
