"""Find words in a list of distinct ones, by a hash table.

Each of the `slots` has a word's place in the list, or -1 if it is free. Most must be free.
"""

from cobblers.kernels.jit import kernel, step, u
from cobblers.kernels.layout import Longs
from cobblers.kernels.scalars import lowest_bit

_GOLDEN = 0x9E3779B97F4A7C15 - 2**64  # a product's high bits depend on all of the word's


@step
def _slot(word: int, distinct: Longs, slots: Longs) -> int:
    """The word's slot, or else the free one that it would take. Their number is a power of 2."""
    mask = len(slots) - 1
    slot = (word ^ word >> 32) * _GOLDEN >> 64 - lowest_bit(len(slots)) & mask
    while slots[u(slot)] >= 0 and distinct[u(slots[u(slot)])] != word:
        slot = slot + 1 & mask
    return int(slot)


@kernel
def fill_slots(distinct: Longs, first: int, last: int, slots: Longs) -> None:
    for place in range(first, last):
        slots[u(_slot(distinct[place], distinct, slots))] = place


@kernel
def find_places(words: Longs, distinct: Longs, slots: Longs, places: Longs) -> None:
    for at in range(len(words)):
        places[at] = slots[u(_slot(words[at], distinct, slots))]
