"""Search a larger node through histograms of byte codes, with one integer for a class and bin."""

from typing import Any

import numpy as np

from cobblers.kernels.grow.gini.impurity import (
    adopt,
    improves,
    least_impurity,
    node_impurity,
    tie_of,
)
from cobblers.kernels.grow.gini.kept import kept_base
from cobblers.kernels.grow.gini.sorted_scan import scan_sorted
from cobblers.kernels.grow.gini.vectors import (
    filled,
    is_narrow,
    put_word,
    read,
    running_items,
    take_word,
)
from cobblers.kernels.grow.gini.workspace import (
    PLANE,
    ROW,
    GiniScratch,
    Sums,
    label_of,
    row_of,
    weight_of,
)
from cobblers.kernels.grow.hints import never_inline, pick
from cobblers.kernels.grow.ranked import rank_mask, zoom_shift
from cobblers.kernels.grow.search_feature import FEW_BINS
from cobblers.kernels.grow.search_vectors import note_constant
from cobblers.kernels.grow.workspace import BATCH, CODES, GrowerSettings, GrowerTable, NodeSummary
from cobblers.kernels.jit import shared_step, step, u
from cobblers.kernels.layout import MAX_BINS, Bytes, Longs
from cobblers.kernels.scalars import count_bits, flatten, load_word, lowest_bit
from cobblers.kernels.simd import WIDTH, bits, spread_last, store

_EVERY_BYTE = 0x0101010101010101


@step
def _count(
    samples: Longs, codes: Any, row_step: int, size: int, cells: Any, weights: Longs
) -> None:
    for i in range(len(samples)):
        plane, at = label_of(samples[i]) * PLANE, row_of(samples[i]) * row_step
        weight = weight_of(samples[i], cells, weights)
        cells[u(plane + codes[0][u(at)])] += weight
        if size > 1:
            cells[u(plane + CODES + codes[1][u(at)])] += weight
        if size > 2:
            cells[u(plane + 2 * CODES + codes[2][u(at)])] += weight
        if size > 3:
            cells[u(plane + 3 * CODES + codes[3][u(at)])] += weight


@shared_step
def _count_together(
    samples: Longs, flat: Bytes, starts: Longs, row_step: int, size: int, cells: Any, weights: Longs
) -> None:
    """Count up to four features."""
    never_inline()
    codes = flat[u(starts[0]) :], flat[u(starts[1]) :], flat[u(starts[2]) :], flat[u(starts[3]) :]
    if size == BATCH:  # each size is compiled on its own
        _count(samples, codes, row_step, BATCH, cells, weights)
    elif size == 3:
        _count(samples, codes, row_step, 3, cells, weights)
    elif size == 2:
        _count(samples, codes, row_step, 2, cells, weights)
    else:
        _count(samples, codes, row_step, 1, cells, weights)


@step
def _number_seen(scratch: GiniScratch, n_codes: int) -> int:
    """Give each code that was seen its place among those, and return how many they are."""
    count, at = 0, 0
    while at < n_codes:
        flags = take_word(scratch.seen, at)
        running = flags * _EVERY_BYTE
        put_word(scratch.places, at, running - flags + count * _EVERY_BYTE)
        count, at = count + (running >> 56), at + 8
    return count


@step
def _count_seen(samples: Longs, base: int, sums: Sums, scratch: GiniScratch) -> None:
    """Count `scratch.codes` by their places, which leaves no bin empty."""
    for i in range(len(samples)):
        label, place = label_of(samples[i]), scratch.places[scratch.codes[i]]
        sums.cells[u(label * PLANE + base + place)] += weight_of(
            samples[i], sums.cells, sums.weights
        )


@step
def _zoom(table: GrowerTable, samples: Longs, column: Any, scratch: GiniScratch) -> Any:
    """Code ranks over the node's own range. Return it, the bits dropped, and if any vary."""
    offset, mask, missing = column.rank_offset, rank_mask(column.rank_size), column.n_values
    row_size, low, high, top = table.by_row.shape[1], missing, -1, -1
    for sample in samples:
        rank = load_word(table.by_row, row_of(sample) * row_size + offset) & mask
        low, top, high = min(low, rank), max(top, rank), max(high, rank if rank < missing else -1)
    shift = zoom_shift(low, high)
    for i in range(len(samples) if low < top else 0):
        rank = load_word(table.by_row, row_of(samples[i]) * row_size + offset) & mask
        code = (rank - low) >> shift if rank < missing else MAX_BINS
        scratch.codes[i], scratch.seen[u(code)] = code, 1
    return low, high, shift, low < top


@step
def _accumulate(
    base: int, stride: int, count: int, present: int, n_classes: int, sums: Sums
) -> int:
    """Make a candidate of each bin, clear the batch's cells, and return the number of channels.

    `present` has a bit for each of the node's labels, modulo 64.
    """
    channel, first = 0, 0
    while first < n_classes:
        labels = present & ~(-2 << min(n_classes - first, 64) - 1)
        while labels:
            cell, at, k = (first + lowest_bit(labels)) * stride + base, channel * ROW, 0
            # A kept histogram must last, so its zeros go to cells that are clear already.
            running, cleared = filled(sums.left, 0.0), cell if base < PLANE else 0
            while k < count:
                in_block = running_items(sums.cells, cell + k)
                store(sums.cells, cleared + k, filled(sums.left, 0.0))
                store(sums.left, at + ROW + k, in_block + running + read(sums.left, at + k))
                running, k = running + spread_last(in_block), k + WIDTH
            channel, labels = channel + 1, labels & labels - 1
            sums.totals[u(channel)] = sums.left[u(at + ROW + k - 1)]
        first += 64
    return channel


@step
def _has_few_bins(weights: Any, count: int) -> bool:
    """Whether the running weights rise at only a few bins."""
    n_filled, k = np.int64(weights[0] > 0), 1
    while (k < count) & (n_filled < FEW_BINS):
        rises = bits(read(weights, k) > read(weights, k - 1))
        n_filled, k = n_filled + count_bits(rises & ~(-1 << min(count - k, WIDTH))), k + WIDTH
    return bool(n_filled < FEW_BINS)


@step
def _add_last_bin_left(count: int, n_channels: int, sums: Sums) -> bool:
    """Put the last bin on the left of every candidate. Return whether it has any rows."""
    missing = 0.0
    for channel in range(1, n_channels + 1):
        at, k = channel * ROW, 0
        missing = sums.totals[channel] - sums.left[at + count - 2]
        while k < count:
            store(sums.left, at + k, read(sums.left, at + k) + missing)
            k += WIDTH
        store(sums.left, at + count - 1, filled(sums.left, sums.totals[channel]))
    return missing > 0


@step
def _first_within(sums: Sums, most: float) -> int:
    """The first scored candidate that leaves at most so much impurity."""
    k = 0
    while bits(read(sums.impurities, k) <= most) == 0:
        k += WIDTH
    return int(k + lowest_bit(bits(read(sums.impurities, k) <= most)))


@step
def _code_at(places: Bytes, n_codes: int, place: int) -> int:
    """The code that was given this place: the last one with no more than that before it."""
    code, span = 0, n_codes
    while span > 1:
        middle = code + (span >> 1)
        code = pick(places[u(middle)] <= place, middle, code)
        span -= span >> 1
    return code


@step
def search_bins(
    table: GrowerTable,
    samples: Longs,
    node: NodeSummary,
    kept: int,
    present: int,
    size: int,
    sums: Sums,
    scratch: GiniScratch,
    settings: GrowerSettings,
) -> None:
    """Improve on the best split with the batch.

    Features whose bins the rows will mostly fill are counted together. Each other one first
    numbers the bins that it uses, so that it has no more candidates than rows.
    """
    best, batch, n_rows = scratch.best[0], scratch.batch, len(samples)
    by_row = n_rows < settings.by_row_below
    matrix = table.by_row if by_row else table.codes
    row_step, feature_step = (matrix.shape[1], 1) if by_row else (1, matrix.shape[1])
    flat, n_together = flatten(matrix), 0
    # Above so many bins, walking the sorted rows takes less time than adding up every class.
    n_present = count_bits(present)
    sorts_above = (10 if is_narrow(sums.left) else 5) * n_rows // n_present
    # Up to so many, adding up the empty ones takes less time than numbering the others.
    most_bins = min(n_rows + (4 * n_rows + 200) // n_present, sorts_above * 5 // 4)
    for place in range(size if kept < 0 else 0):
        batch[1, u(n_together)] = batch[0, place] * feature_step
        n_together += table.features[u(batch[0, place])].n_bins <= most_bins
    if n_together:
        _count_together(samples, flat, batch[1], row_step, n_together, sums.cells, sums.weights)
    n_together = 0
    for place in range(size):
        feature = batch[0, place]
        column = table.features[u(feature)]
        count = n_codes = column.n_bins + column.has_missing
        is_numbered, n_channels, low, high, shift = column.n_bins > most_bins, 0, 0, 0, -1
        if is_numbered:
            codes = flat[u(feature * feature_step) :]
            for i in range(n_rows):
                code = codes[u(row_of(samples[i]) * row_step)]
                scratch.codes[i], scratch.seen[code] = code, 1
            has_missing = scratch.seen[u(column.n_bins)] > 0
            count = _number_seen(scratch, n_codes)
            zooms = (column.ranked >= 0) & (count < FEW_BINS)
        else:
            base, stride = n_together * CODES, PLANE
            if kept >= 0:
                stride = table.first_bins[len(table.features)]
                base = kept_base(kept, stride, settings) + table.first_bins[u(feature)]
            n_channels = _accumulate(base, stride, count, present, settings.n_classes, sums)
            n_together, has_missing = n_together + 1, column.has_missing
            zooms = column.ranked >= 0 and _has_few_bins(sums.left[u(n_channels * ROW) :], count)
        if zooms:
            low, high, shift, varies = _zoom(table, samples, column, scratch)
            has_missing, is_numbered, n_codes = scratch.seen[MAX_BINS] > 0, True, CODES
            count = _number_seen(scratch, n_codes) if varies else 1
        sorts = is_numbered & (count > sorts_above) & (not has_missing)
        impurity, whole = np.inf, 0.0
        if sorts:
            impurity, whole = scan_sorted(samples, count, sums, scratch)
        elif is_numbered & (count > 1):
            _count_seen(samples, BATCH * CODES, sums, scratch)
            n_channels = _accumulate(BATCH * CODES, PLANE, count, present, settings.n_classes, sums)
        for missing_left in range(2):
            if (count > 1) & (not sorts):
                impurity = least_impurity(sums, 0, count, n_channels)
            if improves(impurity, best):
                tie = tie_of(sums, whole if sorts else node_impurity(sums, n_channels))
                cut = _first_within(sums, impurity + tie)
                cut = _code_at(scratch.places, n_codes, cut) if is_numbered else cut
                if zooms:
                    cut = min(low + (cut + 1 << shift) - 1, high)
                elif column.ranked >= 0:
                    cut = table.last_rank[u(column.ranked), u(cut)]
                adopt(best, impurity, tie, feature, cut, missing_left)
            if missing_left:
                break
            note_constant(scratch.constant, feature, node, impurity == np.inf)
            may_move = has_missing & (impurity < np.inf)
            if not (may_move and _add_last_bin_left(count, n_channels, sums)):
                break
