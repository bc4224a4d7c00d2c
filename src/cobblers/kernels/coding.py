"""Turn columns of numbers into ranks and byte codes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobblers.kernels.compiler import kernel, step, u
from cobblers.kernels.layout import MAX_BINS, Bytes, Floats, Ints, Longs

HASH_BITS = 12
_EMPTY = -1


@step
def _slot_of(word: int) -> int:
    folded = u(word) ^ (u(word) >> u(32))
    return (folded * u(0x9E3779B97F4A7C15)) >> u(64 - HASH_BITS)


@kernel
def code_few_values(
    columns: Floats, words: Longs, table: Longs, codes: Bytes, values: Floats, counts: Longs
) -> None:
    """Code each column that has few distinct values by hashing, which beats any sort.

    `words` is `columns` seen as integers, with one pattern for NaN and one for zero. A code is
    the value's rank, with missing (infinity) last; `values` lists them in order of appearance.
    A column's count is -1 if they do not fit in a byte.
    """
    word_in, code_in, slots, final_code = table[0], table[1], table[2], table[3]
    for slot in range(len(code_in)):
        code_in[slot] = _EMPTY
    for j in range(len(columns)):
        count = 0
        for row in range(columns.shape[1]):
            word = words[j, row]
            slot = _slot_of(word)
            while word_in[slot] != word or code_in[slot] == _EMPTY:
                if code_in[slot] == _EMPTY:
                    word_in[slot], code_in[slot], slots[count] = word, count, slot
                    values[j, count] = columns[j, row]
                    count += 1
                else:
                    slot = (slot + u(1)) & u((1 << HASH_BITS) - 1)
            codes[j, row] = code_in[slot]
            if count > MAX_BINS:
                break
        for code in range(count):
            code_in[slots[code]] = _EMPTY
        counts[j] = count if count <= MAX_BINS else -1
        if count > MAX_BINS:
            continue
        for code in range(count):
            rank = 0
            for other in range(count):
                rank += values[j, other] < values[j, code]
            final_code[code] = rank
        for row in range(columns.shape[1]):
            codes[j, row] = final_code[codes[j, row]]


@step
def cut_bins(ends: Ints, n_values: int, n_bins: int, last_rank: Ints) -> int:
    """Group values into at most `n_bins` bins of like size, and return how many there are.

    `ends[rank]` counts the rows up to and including a value. A value that would fill a bin gets
    one to itself, and the others share what is left.
    """
    n_rows = int(ends[n_values - 1])
    heavy = n_rows / n_bins
    light_rows, light_bins, before = n_rows, n_bins, 0
    for rank in range(n_values):
        if ends[rank] - before >= heavy:
            light_rows -= ends[rank] - before
            light_bins -= 1
        before = int(ends[rank])
    count, start, before = 0, 0, 0
    size = light_rows / max(light_bins, 1)
    for rank in range(n_values - 1):
        end = int(ends[rank])
        is_heavy = end - before >= heavy
        light_rows -= 0 if is_heavy else end - before
        before = end
        few_left = n_values - rank <= n_bins - count
        closes = is_heavy or end - start >= size or ends[rank + 1] - end >= heavy or few_left
        if closes and count < n_bins - 1:
            last_rank[count] = rank
            count, start = count + 1, end
            light_bins -= not is_heavy
            size = light_rows / max(light_bins, 1)
    last_rank[count] = n_values - 1
    return count + 1


@kernel
def code_sorted(
    column: Floats,
    order: NDArray[Any],
    ends: Ints,
    ranks: Ints,
    codes: Bytes,
    last_rank: Ints,
    values: Floats,
) -> tuple[int, int]:
    """Rank and bin one column, given its sort order. Return its counts of values and bins."""
    rank, previous = -1, -np.inf
    for position in range(len(order)):
        row = u(order[position])
        rank += column[row] != previous
        previous = values[u(rank)] = column[row]
        ranks[row] = rank
        ends[u(rank)] = position + 1
    n_values = rank + (previous < np.inf)
    n_bins = cut_bins(ends, n_values, int(MAX_BINS), last_rank)
    code = 0
    for rank in range(n_values):
        ends[rank] = code
        code += rank == last_rank[code]
    ends[n_values] = n_bins
    for row in range(len(ranks)):
        codes[row] = ends[u(ranks[row])]
    return n_values, n_bins
