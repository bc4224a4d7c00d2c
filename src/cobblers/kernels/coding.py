"""Turn columns of numbers into ranks and byte codes."""

import numpy as np

from cobblers.kernels.jit import kernel, step, u
from cobblers.kernels.layout import (
    MAX_BINS,
    BinnedColumns,
    Bytes,
    Bytes2D,
    Floats,
    Floats2D,
    Ints,
    Ints2D,
    Longs,
    Longs2D,
)
from cobblers.kernels.scalars import lowest_bit
from cobblers.kernels.sorting import sort_by_key, sort_words

HASH_BITS = 12
_EMPTY = -1
_HALF_GAPS = 64  # a gap is wide from 1/128 of the range


@step
def _slot_of(word: int) -> int:
    folded = u(word) ^ (u(word) >> u(32))
    return (folded * u(0x9E3779B97F4A7C15)) >> u(64 - HASH_BITS)


@step
def _code_small_integers(column: Floats, codes: Bytes, values: Floats, table: Longs) -> int:
    """Flags, counts and levels need no hashing. Return their count of values, or -1 for others."""
    for start in range(0, len(column), 512):
        part, part_codes, fits = column[start : start + 512], codes[start:], True
        for row in range(len(part)):
            code = np.int32(min(max(part[row], 0.0), MAX_BINS))
            part_codes[row] = code
            fits &= ((code == part[row]) & (code < MAX_BINS)) | (part[row] == np.inf)
        if not fits:
            return -1
    for value in range(MAX_BINS + 1):
        table[value] = 0
    for row in range(len(column)):
        table[codes[row]] = 1
    count, has_gaps = 0, False
    for value in range(MAX_BINS + 1):
        if table[value]:
            values[count], table[value] = value if value < MAX_BINS else np.inf, count
            has_gaps |= value != count
            count += 1
    for row in range(len(column) if has_gaps else 0):
        codes[row] = table[codes[row]]
    return count


@step
def _code_column(column: Floats, words: Longs, table: Longs, codes: Bytes, values: Floats) -> int:
    word_in, code_in, slots, final_code = table[0], table[1], table[2], table[3]
    count = _code_small_integers(column, codes, values, final_code)
    if count >= 0:
        return count
    count = 0
    for row in range(len(column)):
        word = words[row]
        slot = _slot_of(word)
        while word_in[slot] != word or code_in[slot] == _EMPTY:
            if code_in[slot] == _EMPTY:
                word_in[slot], code_in[slot], slots[count] = word, count, slot
                values[count] = column[row]
                count += 1
            else:
                slot = (slot + u(1)) & u((1 << HASH_BITS) - 1)
        codes[row] = code_in[slot]
        if count > MAX_BINS:
            break
    for code in range(count):
        code_in[slots[code]] = _EMPTY
    if count > MAX_BINS:
        return -1
    for code in range(count):
        rank = 0
        for other in range(count):
            rank += values[other] < values[code]
        final_code[code] = rank
    for row in range(len(column)):
        codes[row] = final_code[codes[row]]
    return count


@kernel
def code_few_values(
    cells: Floats,
    words: Longs,
    starts: Longs,
    table: Longs2D,
    codes: Bytes,
    values: Floats2D,
    counts: Longs,
) -> None:
    """Code each column that has few distinct values by hashing, which beats any sort.

    The columns lie end to end in `cells` and `codes`. `words` is `cells` seen as integers, with
    one pattern for NaN and one for zero. A code is the value's rank, with missing (infinity)
    last; `values` lists them in order of appearance. A column's count is -1 if they do not fit
    in a byte.
    """
    for slot in range(table.shape[1]):
        table[1, slot] = _EMPTY
    for j in range(len(counts)):
        first, last = starts[j], starts[j + 1]
        counts[j] = _code_column(cells[first:last], words[first:], table, codes[first:], values[j])


@step
def cut_bins(ends: Ints, n_values: int, n_bins: int, values: Floats, last_rank: Ints) -> int:
    """Group values into at most `n_bins` bins of like size, and return how many there are.

    `ends[rank]` counts the rows up to and including a value. A value that would fill a bin gets
    one to itself, and the others share what is left. If `values` is not empty, no bin spans a
    wide gap in them: that is where clusters part, and where a heavy tail has its few rows.
    """
    n_rows = int(ends[n_values - 1])
    heavy = n_rows / n_bins
    light_rows, light_bins, before = n_rows, n_bins, 0
    wide_gap = (values[n_values - 1] / 2 - values[0] / 2) / _HALF_GAPS if len(values) else np.inf
    for rank in range(n_values - 1 if len(values) else 0):
        light_bins -= values[rank + 1] - values[rank] > wide_gap
    for rank in range(n_values):
        if ends[rank] - before >= heavy:
            light_rows -= ends[rank] - before
            light_bins -= 1
        before = int(ends[rank])
    count, start, before = 0, 0, 0
    shared_rows = light_rows  # when the current bin began
    for rank in range(n_values - 1):
        end = int(ends[rank])
        is_heavy = end - before >= heavy
        light_rows -= 0 if is_heavy else end - before
        before = end
        few_left = n_values - rank <= n_bins - count
        is_full = (end - start) * max(light_bins, 1) >= shared_rows
        closes = is_heavy | is_full | (ends[rank + 1] - end >= heavy) | few_left
        at_gap = len(values) > 0 and values[rank + 1] - values[rank] > wide_gap
        if (closes or at_gap) and count < n_bins - 1:
            last_rank[count] = rank
            count, start = count + 1, end
            light_bins -= not (is_heavy or at_gap)
            shared_rows = light_rows
    last_rank[count] = n_values - 1
    return count + 1


@step
def _in_order(word: int) -> int:
    """A float's bits as an integer that sorts like it, halved so that differences fit."""
    return (word ^ ((word >> 63) & (2**63 - 1))) >> 1


@step
def sort_column(
    column: Floats, words: Longs, sorting: Longs, digits: Ints, values: Floats, order: Ints
) -> None:
    """Sort by the leading 31 bits of the column's range, then settle what those leave open."""
    n_rows, low, high, varying = len(column), 2**62, -(2**62), 2**62
    for row in range(n_rows):
        key = _in_order(words[row])
        low, high, varying = min(low, key), max(high, key), varying | key ^ _in_order(words[0])
    shift = lowest_bit(varying)  # small whole numbers differ only in a few leading bits
    while (high - low) >> shift >= 2**31:
        shift += 1
    for row in range(n_rows):
        sorting[0, row] = (_in_order(words[row]) - low) >> shift << 32 | row
    ordered = sorting[sort_words(sorting, n_rows, 0, (high - low) >> shift, digits)]
    for place in range(n_rows):
        order[place] = ordered[place] & 0xFFFFFFFF
        values[place] = column[u(order[place])]
    place = 1
    while place < n_rows:
        if values[u(place)] < values[u(place - 1)]:
            first, lead = place, ordered[place] >> 32
            while first and ordered[first - 1] >> 32 == lead:
                first -= 1
            while place + 1 < n_rows and ordered[place + 1] >> 32 == lead:
                place += 1
            sort_by_key(values[first:], order[first:], place + 1 - first)
        place += 1


@kernel
def code_many_values(
    block: Floats2D,
    words: Longs2D,
    chosen: Longs,
    columns: BinnedColumns,
    sorting: Longs2D,
    digits: Ints,
    scratch: Ints2D,
) -> None:
    """Rank and bin the chosen features, whose values are the rows of `block`."""
    order, ends = scratch[0], scratch[1]
    for k in range(len(chosen)):
        feature = columns.features[chosen[k]]
        values, codes = columns.values[feature.first_value :], columns.codes[chosen[k]]
        ranks, last_rank = columns.ranks[feature.ranked], columns.last_rank[feature.ranked]
        sort_column(block[k], words[k], sorting, digits, values, order)
        rank, previous = -1, -np.inf
        for place in range(len(ranks)):
            rank += values[place] != previous
            previous = values[u(rank)] = values[place]
            ranks[u(order[place])] = rank
            ends[u(rank)] = place + 1
        feature.has_missing = previous == np.inf
        feature.n_values = rank + 1 - feature.has_missing
        feature.n_bins = cut_bins(ends, feature.n_values, MAX_BINS, values, last_rank)
        for rank in range(feature.n_values + 1):
            ends[rank] = 0
        for code in range(feature.n_bins):
            ends[u(last_rank[code] + 1)] = 1
        code = 0
        for rank in range(feature.n_values + 1):
            code = ends[rank] = code + ends[rank]
        for row in range(len(ranks)):
            codes[row] = ends[u(ranks[row])]


@kernel
def copy_by_row(columns: BinnedColumns, by_row: Bytes2D) -> None:
    n_rows = columns.codes.shape[1]
    for start in range(0, n_rows, 64):
        block, size = by_row[start:], min(64, n_rows - start)
        for j in range(len(columns.features)):
            feature, codes = columns.features[j], columns.codes[j, start:]
            for row in range(size):
                block[row, j] = codes[row]
            for byte in range(feature.rank_size if feature.ranked >= 0 else 0):
                ranks, offset = columns.ranks[feature.ranked, start:], u(feature.rank_offset + byte)
                for row in range(size):
                    block[row, offset] = ranks[row] >> 8 * byte
