"""Lay a table out for the stump loop: each feature's rows in order, and each row's bins.

A *track* is one way to order the rows. A feature has one, with missing values last, and a second
with them first if it has any, so that the search itself knows nothing of missing values. A
track's *key* is a row's rank in that order. Where one key has most of the rows, they are left out
of the index altogether: its bin is whatever the others do not hold.
"""

from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cobblers.kernels.coding import cut_bins
from cobblers.kernels.jit import kernel, step, u
from cobblers.kernels.jit.signatures import Array
from cobblers.kernels.layout import (
    BinnedColumns,
    Flags,
    Ints,
    Longs,
    Longs2D,
    Records,
    record_dtype,
)
from cobblers.kernels.simd import WIDTH

# Rows are padded to like lengths, so that the loop over a row's slots ends where the processor
# expects. The padding points to the last slots, which nothing reads.
SPARE_SLOTS = 2 * WIDTH


class Track:
    feature: int
    n_keys: int
    n_levels: int  # the keys that some row has
    first_key: int  # offset into StumpIndex.ends
    first_slot: int  # of its bins in a histogram; a multiple of the vector width
    n_bins: int
    common_key: int  # or -1
    common_slot: int
    first: int  # offset into StumpIndex.order
    n_listed: int
    missing_first: bool
    by_level: bool


TRACK = record_dtype(Track)
Tracks: TypeAlias = Annotated[Records, Array(TRACK)]
Slots: TypeAlias = Annotated[NDArray[Any], Array(np.uint16), Array(np.uint32)]


class StumpIndex(NamedTuple):
    tracks: Tracks
    ends: Ints  # by track and key: how many rows have that key or a lower one
    order: Ints  # by track: the listed rows, sorted
    closes: Flags  # like `order`: 1 where the next row has another key
    last_key: Ints  # by slot
    spans: Longs2D  # [slot, 2]: the places in `order` after which a split is inside the bin
    mixed: Flags  # by slot: 1 if the bin holds several keys
    has_edge: Flags  # by slot: 1 if a threshold can follow the bin
    owners: Ints  # by vector of slots: its track; then -1
    level_order: Ints  # by slot: the levels that each category has, as last sorted
    row_starts: Longs
    row_slots: Slots  # by row: its slot in each track that lists it, then spare slots


@step
def _read_track(columns: BinnedColumns, track: Track, keys: Ints) -> None:
    ranked = columns.features[track.feature].ranked
    if ranked < 0:
        for row in range(len(keys)):
            keys[row] = columns.codes[u(track.feature), row]
    else:
        for row in range(len(keys)):
            keys[row] = columns.ranks[u(ranked), row]
    for row in range(len(keys) if track.missing_first else 0):
        keys[row] = 0 if keys[row] == track.n_keys - 1 else keys[row] + 1


@step
def key_of(columns: BinnedColumns, track: Track, row: int) -> int:
    ranked = columns.features[track.feature].ranked
    rank = columns.codes[track.feature, row] if ranked < 0 else columns.ranks[ranked, row]
    return int((rank + track.missing_first) % track.n_keys)


@step
def listed_before(index: StumpIndex, track: Track, key: int) -> int:
    """Where the rows of a key start in `order`."""
    if key == 0:
        return int(track.first)
    unlisted = len(index.row_starts) - 1 - track.n_listed if key > track.common_key else 0
    return int(track.first + index.ends[u(track.first_key + key - 1)] - unlisted)


@kernel
def plan_tracks(
    columns: BinnedColumns,
    tracks: Tracks,
    bin_size: int,
    ends: Ints,
    last_key: Ints,
    row_sizes: Longs,
    keys: Ints,
) -> tuple[int, int]:
    """Count keys and cut bins of about this size. Return the counts of slots and listed rows."""
    n_rows, n_slots, n_listed = len(keys), 0, 0
    for t in range(len(tracks)):
        track = tracks[t]
        _read_track(columns, track, keys)
        key_ends, last_keys = ends[track.first_key :], last_key[n_slots:]
        # Most rows often share the first key, and counting those would wait on one cell.
        for row in range(n_rows):
            if keys[row]:
                key_ends[u(keys[row])] += 1
        above, commonest, track.n_levels = 0, 0, 0
        for key in range(track.n_keys - 1, -1, -1):
            size = key_ends[key] if key else n_rows - above
            key_ends[key] = n_rows - above
            above, commonest = above + size, max(commonest, size)
            track.n_levels += size > 0
        wanted = ((n_rows - commonest) // (bin_size * WIDTH) + 1) * WIDTH
        n_bins = track.n_keys if track.by_level else min(track.n_keys, wanted)
        track.n_bins = cut_bins(key_ends, track.n_keys, n_bins, columns.values[:0], last_keys)
        track.first_slot, track.first, track.n_listed = n_slots, n_listed, n_rows
        track.common_key = track.common_slot = -1
        for b in range(track.n_bins):
            key = last_keys[b]
            alone = key == (last_keys[b - 1] + 1 if b else 0)
            size = key_ends[key] - (key_ends[key - 1] if key else 0)
            if alone and 2 * size > n_rows:
                track.common_key = key
                track.common_slot = n_slots + b
                track.n_listed = n_rows - size
        common = np.int32(track.common_key)
        for row in range(n_rows):
            row_sizes[row] += keys[row] != common
        n_slots += (track.n_bins + WIDTH - 1) // WIDTH * WIDTH
        n_listed += track.n_listed
    return n_slots, n_listed


@kernel
def fill_index(
    columns: BinnedColumns,
    index: StumpIndex,
    cursors: Longs,
    places: Longs,
    slot_of: Ints,
    keys: Ints,
) -> None:
    """Sort each track's rows by counting. `cursors` starts as a copy of the row starts."""
    for t in range(len(index.tracks)):
        track = index.tracks[t]
        _read_track(columns, track, keys)
        slot, first_key, level_slot = track.first_slot, 0, track.first_slot
        for key in range(track.n_keys):
            places[key], slot_of[key] = listed_before(index, track, key), slot
            at = track.first_key + key
            if track.by_level and index.ends[at] > (index.ends[at - 1] if key else 0):
                index.level_order[level_slot] = key
                level_slot += 1
            if key == index.last_key[slot]:
                index.mixed[slot] = key > first_key
                index.has_edge[slot] = not track.by_level and key < track.n_keys - 1
                index.spans[slot, 0], index.spans[slot, 1] = places[first_key], places[key]
                slot, first_key = slot + 1, key + 1
        common = track.common_key
        for row in range(len(keys)):
            row_key = keys[row]
            if row_key != common:
                index.order[u(places[u(row_key)])] = row
                places[u(row_key)] += 1
                index.row_slots[u(cursors[row])] = slot_of[u(row_key)]
                cursors[row] += 1
        for key in range(track.n_keys if not track.by_level else 0):
            if key != common:
                index.closes[u(places[key] - 1)] = 1
    n_slots = len(index.mixed)
    for row in range(len(keys)):
        for at in range(cursors[row], index.row_starts[row + 1]):
            index.row_slots[at] = n_slots - 1 - at % SPARE_SLOTS
