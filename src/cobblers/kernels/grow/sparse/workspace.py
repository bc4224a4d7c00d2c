"""What the search of a sparse matrix reads, and one thread's scratch for it.

A *slot* is a place in the table's `values`. A feature's slots hold its distinct values in order,
with zero always among them, and then one for missing. So entries that are sorted by slot are
grouped by feature, and ranked within it.
"""

from typing import Annotated, NamedTuple

import numpy as np

from cobblers.kernels.jit.signatures import Array
from cobblers.kernels.layout import Bytes, Floats, Ints, Longs, Longs2D, Records, record_dtype

LOW_HALF = 0xFFFFFFFF  # of a word that has a slot above, and a row or its place below
MOST_LISTINGS = 34  # at once, since each has at most half the entries of the one before


class Listing(NamedTuple):
    """Entries in the order of their slots."""

    features: Ints  # [column]
    starts: Longs  # [column], and the end
    rows: Ints
    slots: Ints


class EntryTable(NamedTuple):
    """A sparse matrix without its zeros, coded once for all the trees that grow on it."""

    by_column: Listing  # with a column for every feature
    first_slots: Ints  # [feature], and the end
    zero_slots: Ints  # [feature]
    slot_features: Ints
    row_starts: Longs  # [row], and the end
    row_features: Ints  # empty for stumps, as is the next
    row_slots: Ints


class SearchProgress:
    """One thread's, as a record."""

    level: int  # the last of `extents` that is in use; 0 stands for the whole table
    salt: int  # the node's random word, from which each feature's follows
    takes_first: bool  # the feature of lowest priority that can split wins, whatever it gains
    class_squares: float  # the sum of the squares of the node's class weights
    weight: float  # of `moved`, with three classes or more
    squares: float  # the sum of its squares
    products: float  # and of its products with the node's totals
    n_offers: int
    priority: int  # of the best split, as is the next
    column: int


# A listing that serves the nodes within the samples first:last. Its columns follow those of the
# one before, up to `end`.
EXTENT = np.dtype([("first", np.int64), ("last", np.int64), ("end", np.int64)])

# Where a candidate split comes from.
OFFER = np.dtype(
    [
        ("feature", np.int64),
        ("column", np.int64),
        ("priority", np.int64),  # the lowest wins a tie
        ("threshold", np.float64),  # where one was drawn at random; otherwise NaN
        ("missing_left", np.bool_),
    ],
    align=True,
)
PROGRESS = record_dtype(SearchProgress)


class Entries(NamedTuple):
    """The table, and then one thread's scratch."""

    table: EntryTable
    progress: Annotated[Records, Array(PROGRESS)]  # just one
    listed: Listing  # the entries of some nested nodes, end to end
    extents: Annotated[Records, Array(EXTENT)]
    sorting: Longs2D  # [2, entry]
    allowed: Bytes  # [feature]: 1 or 0, as is the next
    drawn: Bytes
    inside: Bytes  # [row]: 1 if it is in the node, and 0 between searches
    places: Ints  # [row]: its place in the node
    class_planes: Ints  # [place]
    found: Longs  # one column's words in the node, from the middle on
    moved: Floats  # [channel]: the sums of the side that has no zeros
    offers: Annotated[Records, Array(OFFER)]  # [lane]
