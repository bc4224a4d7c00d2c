"""The Gini grower's scratch arrays.

A sample is one word: its row, its label, and how often the row was drawn. A node's samples are
grouped by class. Weights are whole numbers, so their sums are exact: either the counts of a bag,
which are summed in 32 bits, or any weights in units of GRID, which take 64.
"""

from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cobblers.kernels.grow.gini.vectors import is_narrow
from cobblers.kernels.grow.workspace import BATCH, CODES, SPLIT
from cobblers.kernels.jit import step, u
from cobblers.kernels.jit.signatures import Array
from cobblers.kernels.layout import Bytes, Floats, Floats2D, Ints, Ints2D, Longs, Longs2D, Records

MOST_CLASSES = 2**8
MOST_COUNT = 2**24 - 1  # float32 holds whole numbers up to here: sums of counts, and ranks

FEW_ROWS = 32  # the most for which every row's rank can be a cut
PLANE = (BATCH + 1) * CODES + 16  # cells for one class; the excess spreads classes over the cache
ROW = CODES + 16  # candidates in a row of `left`

# A node that is waiting to be split or made a leaf. It owns places first:last of the samples.
WAITING = np.dtype(
    [(name, np.int32) for name in ("node", "first", "last", "depth")] + [("is_kept", np.bool_)],
    align=True,
)

Singles: TypeAlias = Annotated[NDArray[np.float32], Array(np.float32)]


class CountSums(NamedTuple):
    """Sums of a bag's counts. A channel is a class that the node has, and all before it."""

    cells: Ints  # [label, lane, code], clear between uses; then the kept histograms
    left: Singles  # [channel, candidate]; the first channel has no class, and stays 0
    totals: Singles  # [channel]
    cuts: Singles  # [candidate]
    impurities: Singles  # [candidate]
    weights: Longs  # empty


class WeightSums(NamedTuple):
    """The same for any weights."""

    cells: Longs
    left: Floats
    totals: Floats
    cuts: Floats
    impurities: Floats
    weights: Longs  # [row]


Sums: TypeAlias = CountSums | WeightSums


class GiniScratch(NamedTuple):
    samples: Longs2D  # [side, place]: a split moves its samples to the other side
    waiting: Annotated[Records, Array(WAITING)]  # a stack
    best: Annotated[Records, Array(SPLIT)]  # just one; its gain is minus the children's impurity
    features: Ints
    constant: Ints2D
    batch: Longs2D  # [2, lane]: the current features, and where the codes of some of them start
    codes: Bytes  # one feature's, for the node's samples
    seen: Bytes  # [code], clear between uses
    places: Bytes  # [code]: how many have been seen up to it
    fields: Ints2D
    lane_scratch: Floats2D
    lane_ranges: Ints2D
    starts: Ints  # [bin], for sorting
    keys: Ints  # the sorted samples' bins and labels
    floats: Floats  # their weights, or a leaf's samples as `class_leaf` takes them
    by_class: Floats  # [label, side], in whole vectors
    pure_value: Ints
    value_of_row: Ints
    orders: Ints  # a constant of `partition`


@step
def as_sample(row: int, label: int, count: int) -> int:
    return row << 32 | label << 24 | count


@step
def row_of(sample: Any) -> Any:
    return sample >> 32


@step
def label_of(sample: Any) -> Any:
    return sample >> 24 & MOST_CLASSES - 1


@step
def weight_of(sample: Any, cells: Any, weights: Longs) -> Any:
    return sample & MOST_COUNT if is_narrow(cells) else weights[u(row_of(sample))]
