"""Find a node's best split from its histograms alone, by the local grower's criteria."""

from typing import NamedTuple

from cobblers.kernels.class_shares import to_shares
from cobblers.kernels.grow.criteria import best_gains, entropy, lowest_cuts
from cobblers.kernels.grow.histograms import accumulate
from cobblers.kernels.grow.workspace import (
    ENTROPY,
    GrowerSettings,
    NodeSummary,
    SettingsRecord,
    SplitCandidates,
)
from cobblers.kernels.jit import kernel, step
from cobblers.kernels.layout import (
    NO_SPLIT,
    TIE,
    Bools,
    Bytes,
    Floats,
    Floats2D,
    Floats3D,
    Ints,
    Longs,
)
from cobblers.kernels.levels import level_keys, optimism, write_set
from cobblers.kernels.scalars import flatten
from cobblers.kernels.simd import largest, smallest
from cobblers.kernels.sorting import sort_by_key


class BinLayout(NamedTuple):
    first_bins: Longs  # each feature's, then the end; its last bin is for missing values
    by_level: Bools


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
    cells: Floats3D,
    layout: BinLayout,
    features: Longs,
    node: NodeSummary,
    totals: Floats,
    settings_record: SettingsRecord,
    candidates: SplitCandidates,
    bins: Ints,
    best_bins: Ints,
) -> tuple[float, int, int, int]:
    """Try `features` in order, on cells[plane, bin, 2].

    Return the gain, the feature, how many bins it has in `best_bins`, and how many go left.
    """
    settings: GrowerSettings = settings_record[0]
    stride, flat = cells.shape[1], flatten(cells)
    if settings.criterion == ENTROPY:
        bits = entropy(totals, node.n_channels, node.weight, settings)
        node = NodeSummary(
            0, node.n_rows, node.n_channels, node.n_planes, node.weight, bits, node.min_weight
        )
    best, to_beat, tie = (NO_SPLIT, 0, 0, 0), NO_SPLIT, TIE * node.impurity
    for drawn in range(len(features)):
        if to_beat >= (node.impurity if drawn < settings.max_features else 0):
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
                by_class, weights, keys = settings.n_classes > 0, candidates.cuts, candidates.gains
                level_keys(
                    flat, base, stride, bins, count, node.n_channels, by_class, weights, keys
                )
                sort_by_key(keys, bins, count)
                handicap = optimism(count, node.n_rows, node.impurity)
            accumulate(flat, base, stride, bins, count, node.n_planes, False, candidates)
            if missing_left:
                candidates.cuts[0] = -1.0
            gain = largest(best_gains(candidates, count, totals, node, settings))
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
def fill_shares(masses: Floats2D) -> None:
    for leaf in range(len(masses)):
        to_shares(masses[leaf])
