"""Index a block of rows: a bitmap of those above each threshold, and of those with each level.

A feature's *places* number both its thresholds and its bitmaps. With n thresholds, bitmap k + 1
has the rows above threshold k, and bitmap n + 1 those with no value. The thresholds of a category
are its levels, and bitmap k has the rows of level k.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobblers.kernels.jit import kernel, step, u
from cobblers.kernels.jit.signatures import Array
from cobblers.kernels.layout import Bytes, Floats, Ints, Records
from cobblers.kernels.predict.bit_vectors import (
    BITMAP_BYTES,
    has_rows,
    load_bitmap,
    no_rows,
    store_bitmap,
)
from cobblers.kernels.scalars import count_bits
from cobblers.kernels.simd import WIDTH, bits, larger, load, smaller, store, where

SPARE_PLACES = WIDTH + 1  # after each feature's thresholds; they hold infinity
BUCKETS_PER_PLACE = 4

INDEXED_FEATURE = np.dtype(
    [
        ("feature", np.int64),
        ("by_level", np.int64),
        ("first", np.int64),  # place
        ("count", np.int64),  # of thresholds
        # Buckets of equal width say where the search among the thresholds starts.
        ("low", np.float64),
        ("scale", np.float64),
        ("crowd", np.int64),  # the most thresholds in one bucket
    ]
)


class Index(NamedTuple):
    features: Annotated[Records, Array(INDEXED_FEATURE)]
    thresholds: Floats  # [place]
    buckets: Ints  # the place of the first threshold that is in no earlier bucket


class EitherCells(NamedTuple):
    """A matrix of each type, one of them empty, so that one kernel reads both."""

    singles: Annotated[NDArray[np.float32], Array(np.float32, 2, "A")]
    doubles: Annotated[NDArray[np.float64], Array(np.float64, 2, "A")]


@step
def _write_buckets(x: Floats, count: int, feature: Any, buckets: Ints) -> None:
    """A larger value never gets an earlier bucket, whatever is rounded or overflows."""
    low, scale, last = feature.low, feature.scale, BUCKETS_PER_PLACE * feature.count
    for at in range(0, count, WIDTH):
        values = load(x, at)
        bucket = smaller(larger((values - low) * scale, 0.0), last)
        store(buckets, at, where(values == values, bucket, last + 1))


@kernel
def fill_buckets(index: Index, scratch: Ints) -> None:
    """Choose each feature's buckets. `scratch` has an item for each place."""
    for feature in index.features:
        first, count = feature.first, feature.count
        thresholds, buckets = index.thresholds[first:], index.buckets[BUCKETS_PER_PLACE * first :]
        if count > WIDTH:  # the outermost few may be far out, and can share a bucket
            feature.low = thresholds[WIDTH // 2 - 1]
            extent = thresholds[count - WIDTH // 2] - feature.low
            feature.scale = BUCKETS_PER_PLACE * count / extent
        _write_buckets(thresholds, count, feature, scratch)
        below = 0
        for bucket in range(BUCKETS_PER_PLACE * count + 1):
            buckets[bucket] = first + below
            while below < count and scratch[below] == bucket:
                below += 1
            feature.crowd = max(feature.crowd, first + below - buckets[bucket])
        buckets[BUCKETS_PER_PLACE * count + 1] = first + count + 1


@step
def _mark_ranks(
    index: Index, feature: Any, x: Floats, size: int, places: Ints, bitmaps: Bytes
) -> None:
    """Set each row's bit at the place of the first threshold that its value is not above.

    Each stage has its own loop over the rows, so that many searches are in flight at once.
    """
    thresholds, buckets = index.thresholds, index.buckets[BUCKETS_PER_PLACE * feature.first :]
    _write_buckets(x, size, feature, places)
    for row in range(size):
        places[row] = buckets[u(places[row])]
    span, end = feature.crowd, feature.first + feature.count
    while span > WIDTH:
        half = (span + 1) >> 1
        for row in range(size):
            places[row] += half * (thresholds[u(min(places[row] + half - 1, end))] < x[row])
        span -= half
    for first_row in range(0, size, BITMAP_BYTES):
        bit = 1 << first_row // BITMAP_BYTES
        for byte in range(min(BITMAP_BYTES, size - first_row)):
            place, value = places[u(first_row + byte)], x[u(first_row + byte)]
            place += count_bits(bits(load(thresholds, place) < value))
            bitmaps[u(place * BITMAP_BYTES + byte)] |= bit


@step
def index_rows(
    index: Index, X: EitherCells, first_row: int, size: int, x: Floats, places: Ints, bitmaps: Bytes
) -> bool:
    """Fill the bitmaps for a block, and return whether any value is missing.

    `x` and `places` are scratch, with an item for each row.
    """
    missing = no_rows()
    for feature in index.features:
        column = u(feature.feature)
        for row in range(size if len(X.singles) else 0):
            x[row] = X.singles[u(first_row + row), column]
        for row in range(size if len(X.doubles) else 0):
            x[row] = X.doubles[u(first_row + row), column]
        first, last = feature.first, feature.first + feature.count
        for place in range(first, last + 2):
            store_bitmap(bitmaps, place * BITMAP_BYTES, no_rows())
        _mark_ranks(index, feature, x, size, places, bitmaps)
        above = no_rows()
        for back in range(0 if feature.by_level else feature.count):
            above = above | load_bitmap(bitmaps, (last - back) * BITMAP_BYTES)
            store_bitmap(bitmaps, (last - back) * BITMAP_BYTES, above)
        missing = missing | load_bitmap(bitmaps, (last + 1) * BITMAP_BYTES)
    return bool(has_rows(missing))
