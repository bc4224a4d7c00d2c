"""Find a node's best split from its histograms alone, by the local grower's criteria."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobblers.kernels.grow.criteria import NO_SPLIT, best_gains, entropy, lowest_cuts, optimism
from cobblers.kernels.grow.histograms import accumulate
from cobblers.kernels.grow.leaves import to_shares
from cobblers.kernels.grow.levels import level_keys
from cobblers.kernels.grow.partition import write_set
from cobblers.kernels.grow.workspace import ENTROPY, Candidates, Summary
from cobblers.kernels.jit import kernel, step
from cobblers.kernels.layout import TIE, Bytes, Floats, Ints, Longs, Records
from cobblers.kernels.simd import largest, smallest
from cobblers.kernels.sorting import sort_by_key


class BinLayout(NamedTuple):
    first_bins: Longs  # each feature's, then the end; its last bin is for missing values
    by_level: NDArray[np.bool_]


@step
def _list_bins(sizes: Floats, n_bins: int, missing_first: bool, bins: Ints) -> int:
    count = 0
    for place in range(n_bins):
        code = (place + n_bins - 1) % n_bins if missing_first else place
        bins[count] = code
        count += sizes[2 * code] > 0
    return count


@kernel
def search_sums(
    cells: Floats,
    layout: BinLayout,
    features: Longs,
    node: Summary,
    totals: Floats,
    settings: Records,
    candidates: Candidates,
    bins: Ints,
    best_bins: Ints,
) -> tuple[float, int, int, int]:
    """Try `features` in order, on cells[plane, bin, 2].

    Return the gain, the feature, how many bins it has in `best_bins`, and how many go left.
    """
    rules: Any = settings[0]
    stride, flat = cells.shape[1], cells.reshape(cells.size)
    if rules.criterion == ENTROPY:
        bits = entropy(totals, node.n_channels, node.weight, rules)
        node = Summary(0, node.n_rows, node.n_channels, node.n_planes, node.weight, bits)
    best, to_beat, tie = (NO_SPLIT, 0, 0, 0), NO_SPLIT, TIE * node.impurity
    for drawn in range(len(features)):
        if to_beat >= (node.impurity if drawn < rules.max_features else 0):
            break
        feature = features[drawn]
        base, by_level = layout.first_bins[feature], layout.by_level[feature]
        n_bins = layout.first_bins[feature + 1] - base
        sizes = flat[2 * ((node.n_planes - 1) * stride + base) :]
        for missing_left in range(1 + (sizes[2 * n_bins - 2] > 0 and not by_level)):
            count, handicap = _list_bins(sizes, n_bins, missing_left > 0, bins), 0.0
            if count < 2:
                break
            if by_level:
                by_class, weights, keys = rules.n_classes > 0, candidates.cuts, candidates.gains
                level_keys(
                    flat, base, stride, bins, count, node.n_channels, by_class, weights, keys
                )
                sort_by_key(keys, bins, count)
                handicap = optimism(count, node.n_rows, node.impurity)
            accumulate(flat, base, stride, bins, count, node.n_planes, False, candidates)
            if missing_left:
                candidates.cuts[0] = -1.0
            gain = largest(best_gains(candidates, count, totals, node, rules))
            if gain - handicap > to_beat:
                cut = int(smallest(lowest_cuts(candidates, 0, count, gain - tie)))
                best, to_beat = (gain, feature, count, cut + 1), gain - handicap + tie
                for k in range(count):
                    best_bins[k] = bins[k]
    return best


@kernel
def write_levels(
    ordered: Ints, n_left: int, missing: int, more_left: bool, seen: Bytes, levels: Ints
) -> bool:
    return write_set(ordered, len(ordered), n_left, missing, more_left, seen, levels, 0)


@kernel
def fill_shares(masses: Floats) -> None:
    for leaf in range(len(masses)):
        to_shares(masses[leaf])
