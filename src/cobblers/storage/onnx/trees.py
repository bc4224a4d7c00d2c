"""Our trees as the attributes of ONNX's TreeEnsembleRegressor.

That operator compares in float64 but answers in float32. So it is asked only which leaf each tree
reaches, and the graph looks the values up in float64.

Every test is `x <= threshold`, even for a set of levels. ONNX Runtime merges neighbouring tests
for equality, and depending on its version then refuses the tree or answers wrongly.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobblers.kernels.layout import BY_LEVEL, MISSING_LEFT, RULE_SHIFT, Ints, Longs
from cobblers.trees.packed import Trees

_MOST_LEAVES = 2**24  # float32 counts no further
_LONGEST_PATH = 8000  # ONNX Runtime loads a path by recursion, and a longer one can crash it
_LONGEST_CHAIN = 8  # more cuts than this are bisected

# One of our nodes becomes one or more of ONNX's, here called links. A link is the number of the
# cut that it tests, and where true and false lead: to a later link, or to one of these exits.
_PASSED, _FAILED = -1, -2
_NO_CUT = -1
_Link = list[int]
_LEAF: _Link = [_NO_CUT, 0, 0]
_THRESHOLD: _Link = [0, _PASSED, _FAILED]


def leaf_finder(trees: Trees) -> dict[str, Any]:
    """An operator whose k-th target is the leaf's row in the value table of tree k."""
    if np.diff(trees.starts["value"]).max() > _MOST_LEAVES:
        raise ValueError(f"to_onnx takes trees of at most {_MOST_LEAVES} leaves.")
    nodes, starts = trees.nodes, trees.starts
    tree_of = np.repeat(np.arange(len(trees)), np.diff(starts["node"]))
    is_set = (nodes["child"] >= 0) & (nodes["rule"] & BY_LEVEL > 0)
    set_at = starts["level"][tree_of[is_set]] + nodes["threshold"][is_set].astype(np.int64)
    cuts, n_cuts = _cuts_around_runs(trees.levels, set_at)
    first_cut = np.zeros(len(nodes), np.int64)
    first_cut[is_set] = n_cuts.cumsum() - n_cuts

    kinds = (nodes["child"] >= 0).astype(np.intp)
    sizes, size_of = np.unique(n_cuts, return_inverse=True)
    kinds[is_set] = 2 + size_of
    patterns = [[_LEAF], [_THRESHOLD], *map(_set_links, sizes.tolist())]
    _check_depth(trees, tree_of, np.array(list(map(_height, patterns)))[kinds])

    pattern_ends = np.cumsum([0, *map(len, patterns)])
    lengths = np.diff(pattern_ends)[kinds]
    first_link = lengths.cumsum() - lengths
    source = np.repeat(np.arange(len(nodes)), lengths)
    place = np.arange(len(source)) - first_link[source]
    cut, *leads = np.vstack(patterns).T[:, pattern_ends[kinds[source]] + place]
    child, rule, thresholds = (nodes[field][source] for field in ("child", "rule", "threshold"))
    tree, is_split = tree_of[source], cut != _NO_CUT
    in_set = is_set[source] & is_split
    thresholds[in_set] = cuts[(first_cut[source] + cut)[in_set]]

    root = starts["node"][tree]
    ids = np.arange(len(source)) - first_link[root]
    missing_left = is_split & (rule & MISSING_LEFT > 0)
    passed_side = in_set & missing_left  # a set goes the way that missing values do not

    def ids_of(lead: Any) -> Any:
        exits = root + is_split * (child + (passed_side ^ (lead == _FAILED)))
        return np.where(lead > 0, first_link[source] + lead, first_link[exits]) - first_link[root]

    return {
        "n_targets": len(trees),
        "nodes_treeids": tree,
        "nodes_nodeids": ids,
        "nodes_modes": np.array([b"LEAF", b"BRANCH_LEQ"], object)[is_split.astype(np.intp)],
        "nodes_featureids": np.where(is_split, rule >> RULE_SHIFT, 0),
        "nodes_values_as_tensor": np.where(is_split, thresholds, 0.0),
        "nodes_truenodeids": ids_of(leads[0]),
        "nodes_falsenodeids": ids_of(leads[1]),
        "nodes_missing_value_tracks_true": (missing_left & ~in_set).astype(np.int64),
        "target_treeids": tree[~is_split],
        "target_nodeids": ids[~is_split],
        "target_ids": tree[~is_split],
        "target_weights_as_tensor": np.maximum(~child[~is_split], 0).astype(np.float64),
    }


def _cuts_around_runs(levels: Ints, set_at: Longs) -> tuple[NDArray[Any], NDArray[Any]]:
    """The level before each run of consecutive levels and its last; and each set's count."""
    sizes = levels[set_at].astype(np.int64)
    set_of = np.repeat(np.arange(len(sizes)), sizes)
    place = np.arange(len(set_of)) - (sizes.cumsum() - sizes)[set_of]
    members = levels[set_at[set_of] + 1 + place]
    starts_run = (place == 0) | (members != np.roll(members, 1) + 1)
    cuts = np.column_stack([members[starts_run] - 1, members[np.roll(starts_run, -1)]])
    return cuts.ravel(), 2 * np.bincount(set_of[starts_run], minlength=len(sizes))


def _set_links(n_cuts: int) -> list[_Link]:
    """Find the first cut that the level does not exceed. It is in the set if that cut ends a run.

    Missing values fail every test. ONNX Runtime lets only true branches share a child, so just the
    last chain leaves by a false branch. The others end in a leaf that no row reaches.
    """
    links: list[_Link] = []

    def add(low: int, high: int) -> None:
        if high - low > _LONGEST_CHAIN:
            middle = (low + high) // 2
            links.append(fork := [middle - 1, 0, len(links) + 1])
            add(middle, high)
            fork[1] = len(links)
            add(low, middle)
            return
        for cut in range(low, high):
            links.append([cut, _PASSED if cut % 2 else _FAILED, len(links) + 1])
        if high == n_cuts:
            links[-1][2] = _FAILED
        else:
            links.append(_LEAF)

    add(0, n_cuts)
    return links


def _height(links: list[_Link]) -> int:
    """The most links on a way through."""
    heights = [0] * len(links)
    for place in reversed(range(len(links))):
        below = [heights[lead] for lead in links[place][1:] if lead > 0]
        heights[place] = 1 + max(below, default=0)
    return heights[0]


def _check_depth(trees: Trees, tree_of: Longs, heights: Longs) -> None:
    roots, child = trees.starts["node"], trees.nodes["child"]
    level, depths = roots[:-1], np.zeros(len(trees), np.int64)
    while len(level):
        depths = depths + heights[level]
        if depths.max() > _LONGEST_PATH:
            raise ValueError(
                f"to_onnx takes trees of at most {_LONGEST_PATH:,} tests from root to leaf, since "
                "deeper ones crash ONNX Runtime. Fit with a max_depth."
            )
        is_split = child[level] >= 0
        left = (roots[tree_of[level]] + child[level])[is_split]
        level, depths = np.concatenate([left, left + 1]), np.tile(depths[is_split], 2)
