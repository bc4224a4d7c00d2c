"""Find each feature's best split in a node's histograms."""

from typing import Any, NamedTuple

from cobblers.kernels.histogram.counting import finish_histograms
from cobblers.kernels.histogram.words import (
    Singles,
    Words,
    count_of,
    gradient_of,
    gradients,
    hessian_of,
    hessians,
    largest_single,
    load_words,
    single_ramp,
)
from cobblers.kernels.histogram.workspace import Workspace
from cobblers.kernels.jit import step, u
from cobblers.kernels.layout import Longs
from cobblers.kernels.levels import optimism
from cobblers.kernels.random import STRIDE, mixed, scaled
from cobblers.kernels.simd import WIDTH, larger, smaller, store, where
from cobblers.kernels.sorting import sort_by_key

# Levels are ordered by their mean step, shrunk as if each had so many more rows at the node's mean.
_PRIOR_ROWS = 10
# Small steps overfit less than one whole tree, so a set of levels gets only part of its handicap.
_BOOSTED_OPTIMISM = 0.5

NO_GAIN = -3e38  # float32 holds it


class NodeLimits(NamedTuple):
    """What the search needs to know of a node, in the units of the words."""

    word: int
    value: float  # its Newton step
    l2: float
    least_change: float  # from `value`, under monotone constraints
    most_change: float
    has_signs: bool
    min_rows: int
    min_hessian: int
    sure_hessian: int  # so much must come from enough rows, even if the count has wrapped around
    gradient_bits: int


@step
def limits_of(work: Workspace, node: Any) -> NodeLimits:
    settings, progress = work.settings, work.progress[0]
    value = gradient_of(node.word, settings.gradient_bits) / (hessian_of(node.word) + progress.l2)
    return NodeLimits(
        node.word,
        value,
        progress.l2,
        node.least_value - value,
        node.most_value - value,
        settings.has_signs,
        settings.min_leaf,
        int(progress.min_hessian),
        int(progress.heaviest_row * settings.min_leaf),
        settings.gradient_bits,
    )


@step
def _too_few(word: int, limits: NodeLimits) -> Any:
    """All ones if these rows may not be a leaf, or else 0. A comparison would become a branch."""
    hessian, count = hessian_of(word), count_of(word, limits.gradient_bits)
    lacks_rows = count - limits.min_rows & hessian - limits.sure_hessian
    return (hessian - limits.min_hessian | lacks_rows) >> 63


@step
def _allowed_cuts(sums: Longs, n_cuts: int, extra: int, limits: NodeLimits) -> tuple[int, int]:
    """The range of cuts that leave enough on both sides. In a small node, most do not."""
    first, beyond, span, last = 0, 0, n_cuts + 1, n_cuts - 1
    while span > 1:
        half = span >> 1
        first += half & _too_few(sums[u(first + half - 1)] + extra, limits)
        beyond += half & _too_few(limits.word - extra - sums[u(last - (beyond + half - 1))], limits)
        span -= half
    return first, n_cuts - beyond


@step
def _gains(left: Words, sign: int, limits: NodeLimits) -> Singles:
    """The fall in the loss's quadratic model, less `base_gain`.

    It is G^2 / (H + l2) for each side, less the node's. Gradients are taken about the node's own
    step, since in float32 a small gain would be lost in the difference of large terms.
    """
    left_hessian = hessians(left)
    on_left, on_right = (
        left_hessian + limits.l2,
        (hessian_of(limits.word) - left_hessian) + limits.l2,
    )
    left_excess = gradients(left, limits.gradient_bits) - on_left * limits.value
    right_excess = -limits.value * limits.l2 - left_excess
    if not limits.has_signs:
        both = left_excess * left_excess * on_right + right_excess * right_excess * on_left
        return both / (on_left * on_right)
    to_left = smaller(larger(left_excess / on_left, limits.least_change), limits.most_change)
    to_right = smaller(larger(right_excess / on_right, limits.least_change), limits.most_change)
    gains = to_left * (2.0 * left_excess - on_left * to_left)
    gains += to_right * (2.0 * right_excess - on_right * to_right)
    return where((to_right - to_left) * sign >= 0.0, gains, NO_GAIN)


@step
def base_gain(limits: NodeLimits) -> float:
    """What `_gains` gives for a split that changes nothing."""
    change = min(max(0.0, limits.least_change), limits.most_change)
    return limits.value**2 * limits.l2 - (hessian_of(limits.word) + limits.l2) * change**2


@step
def order_levels(
    work: Workspace, sums: Longs, n_bins: int, node: Any, limits: NodeLimits, thread: int
) -> int:
    """Sort a category's codes by their mean step, and return how many there are.

    The best of all sets is then a prefix (Fisher 1958). Missing is one more level.
    """
    search, bits = work.search, limits.gradient_bits
    order, keys = search.level_order[thread], search.level_keys[thread]
    prior, count, before = _PRIOR_ROWS * hessian_of(limits.word) / node.n_rows, 0, 0
    for code in range(n_bins + 1):
        word, before = sums[code] - before, sums[code]
        hessian, order[u(count)] = hessian_of(word), code
        keys[u(count)] = (gradient_of(word, bits) - limits.value * hessian) / (hessian + prior)
        count += word != 0
    sort_by_key(keys, order, count)
    before = 0
    for k in range(count):
        code = order[k]
        before += sums[u(code)] - (sums[u(code - 1)] if code else 0)
        search.level_sums[thread, k] = before
    return count


@step
def search_feature(
    work: Workspace, index: int, node: Any, limits: NodeLimits, thread: int, wanted: float
) -> tuple[float, int, int]:
    """Return the feature's best gain, or else the first split that gains `wanted`.

    A split is its last cut on the left, and what else is there: the word of the missing values or
    0, or for a category the length of `level_order`.
    """
    feature, cut_gains = work.table.features[u(index)], work.search.cut_gains[u(thread)]
    sums, n_cuts = work.search.kept[u(node.kept), u(feature.first_slot) :], feature.n_bins
    missing, handicap, n_ordered = limits.word - sums[u(n_cuts - 1)], base_gain(limits), 0
    if feature.by_level:
        n_ordered = order_levels(work, sums, n_cuts, node, limits, thread)
        sums, n_cuts, missing = work.search.level_sums[u(thread)], n_ordered - 1, 0
        handicap += _BOOSTED_OPTIMISM * optimism(n_ordered, 2, work.progress[0].noise)
    best, extra, sign = NO_GAIN, 0, feature.sign
    while True:
        first, end = _allowed_cuts(sums, n_cuts, extra, limits)
        if work.settings.random_cuts:
            # It is drawn from the node's own sums, so that a second search draws the same one.
            word = mixed(u(limits.word) + u(work.progress[0].row_seed + index) * u(STRIDE))
            first += scaled(word, max(end - first, 0))
            end = min(end, first + 1)
        cut, highest = first, single_ramp() * 0.0 + NO_GAIN
        while cut < end:
            gains = _gains(load_words(sums, cut) + extra, sign, limits)
            gains = where(single_ramp() < end - cut, gains, NO_GAIN)
            store(cut_gains, cut, gains)
            cut, highest = cut + WIDTH, larger(gains, highest)
        best = max(best, largest_single(highest) - handicap)
        if best >= wanted:
            while cut_gains[u(first)] - handicap < wanted:
                first += 1
            return best, first, extra + n_ordered
        if extra == missing:
            return best, -1, 0
        extra = missing


@step
def search_features(work: Workspace, first: int, end: int, thread: int) -> None:
    """The sibling has taken over the parent's histograms."""
    search, progress = work.search, work.progress[0]
    node, sibling = work.nodes[u(progress.node)], work.nodes[u(max(progress.sibling, 0))]
    node_limits, sibling_limits = limits_of(work, node), limits_of(work, sibling)
    for index in range(first, end):
        finish_histograms(work, index, node, thread)
        side = 0
        while side < 2:
            gain = NO_GAIN
            if search.allowed[u(side), u(index)]:
                searched, limits = (sibling, sibling_limits) if side else (node, node_limits)
                gain = search_feature(work, index, searched, limits, thread, -NO_GAIN)[0]
            search.gains[u(side), u(index)] = gain
            side += 1
