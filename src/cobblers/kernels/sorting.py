"""Sorts for kernels. NumPy's cannot be called from one, and take 30 to 150 ns an item."""

from cobblers.kernels.jit import step, u
from cobblers.kernels.layout import Floats, Ints, Longs

MOST_DIGITS = 2**11
_FEW_WORDS = 32  # up to which insertion is quicker


@step
def sort_by_key(keys: Floats, items: Ints, count: int) -> None:
    """Shell sort, ascending by key and then by item. It is quick on what is nearly sorted."""
    gap = 1
    while gap * 9 < count:
        gap = 3 * gap + 1
    while gap:
        for end in range(gap, count):
            key, item, at = keys[u(end)], items[u(end)], end
            while at >= gap:
                other, other_item = keys[u(at - gap)], items[u(at - gap)]
                if other < key or (other == key and other_item < item):
                    break
                keys[u(at)], items[u(at)] = other, other_item
                at -= gap
            keys[u(at)], items[u(at)] = key, item
        gap //= 3


@step
def sort_words(words: Longs, count: int, low: int, high: int, starts: Ints) -> int:
    """Radix sort words[0] by their upper halves, which lie between low and high.

    Return the row of `words` that they end up in.
    """
    if count <= _FEW_WORDS:
        few = words[0]
        for end in range(1, count):
            word, at = few[end], end
            while at and few[u(at - 1)] >> 32 > word >> 32:
                few[u(at)] = few[u(at - 1)]
                at -= 1
            few[u(at)] = word
        return 0
    width = 11 if count > MOST_DIGITS else 8 if count > 128 else 6
    mask, shift, side = (1 << width) - 1, 0, 0
    while (high - low) >> shift:
        source, result = words[side], words[1 - side]
        for digit in range(mask + 1):
            starts[digit] = 0
        for i in range(count):
            starts[u((((source[i] >> 32) - low) >> shift) & mask)] += 1
        start = 0
        for digit in range(mask + 1):
            size, starts[digit] = starts[digit], start
            start += size
        for i in range(count):
            bucket = u((((source[i] >> 32) - low) >> shift) & mask)
            result[u(starts[bucket])] = source[i]
            starts[bucket] += 1
        shift, side = shift + width, 1 - side
    return side
