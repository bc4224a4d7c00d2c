"""Our trees as the attributes of ONNX's TreeEnsembleRegressor.

That operator compares in float64 but answers in float32. So it is asked only which leaf each tree
reaches, and the graph looks the values up in float64.
"""

from typing import Any

import numpy as np

from cobblers.kernels.layout import BY_LEVEL, MISSING_LEFT, RULE_SHIFT
from cobblers.trees.packed import Trees

_MODES = np.array([b"LEAF", b"BRANCH_LEQ", b"BRANCH_EQ"], object)
_LEAF, _AT_MOST, _EQUAL = range(3)
_MOST_LEAVES = 2**24  # float32 counts no further
_LONGEST_CHAIN = 8  # ONNX Runtime loads a path by recursion, and a long one overflows its stack

# One of our nodes becomes one or more links: mode, place of its level in the set, and where true
# and false lead, which is another of the node's links or else one of these exits.
_PASSED, _FAILED = -1, -2
_Link = list[int]


def leaf_finder(trees: Trees) -> dict[str, Any]:
    """An operator whose k-th target is the leaf's row in the value table of tree k."""
    if np.diff(trees.starts["value"]).max() > _MOST_LEAVES:
        raise ValueError(f"to_onnx takes trees of at most {_MOST_LEAVES} leaves.")
    nodes, starts = trees.nodes, trees.starts
    tree_of = np.repeat(np.arange(len(trees)), np.diff(starts["node"]))
    is_set = (nodes["child"] >= 0) & (nodes["rule"] & BY_LEVEL > 0)
    set_at = np.zeros(len(nodes), np.int64)
    set_at[is_set] = starts["level"][tree_of[is_set]] + nodes["threshold"][is_set].astype(np.int64)

    kinds = (nodes["child"] >= 0).astype(np.intp)
    sizes, size_of = np.unique(trees.levels[set_at[is_set]], return_inverse=True)
    kinds[is_set] = 2 + size_of
    patterns = [[[_LEAF, 0, 0, 0]], [[_AT_MOST, 0, _PASSED, _FAILED]], *map(_set_links, sizes)]
    pattern_ends = np.cumsum([0, *map(len, patterns)])
    lengths = np.diff(pattern_ends)[kinds]
    first_link = lengths.cumsum() - lengths
    source = np.repeat(np.arange(len(nodes)), lengths)
    place = np.arange(len(source)) - first_link[source]
    modes, level, *leads = np.vstack(patterns).T[:, pattern_ends[kinds[source]] + place]
    child, rule, thresholds = (nodes[field][source] for field in ("child", "rule", "threshold"))
    tree, in_set, is_split = tree_of[source], is_set[source], modes != _LEAF
    thresholds[in_set] = trees.levels[(set_at[source] + 1 + level)[in_set]]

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
        "nodes_modes": _MODES[modes],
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


def _set_links(n_levels: int) -> list[_Link]:
    """Bisect the set, then test a few levels for equality. Missing values fail every test."""
    links: list[_Link] = []

    def add(low: int, high: int) -> None:
        if high - low > _LONGEST_CHAIN:
            middle = (low + high) // 2
            links.append(fork := [_AT_MOST, middle - 1, 0, len(links) + 1])
            add(middle, high)
            fork[2] = len(links)
            add(low, middle)
            return
        for level in range(low, high):
            links.append([_EQUAL, level, _PASSED, len(links) + 1])
        if high == n_levels:
            links[-1][3] = _FAILED
        else:  # only true branches may share a child, so leave by a test that always holds
            links.extend([[_AT_MOST, high - 1, _FAILED, len(links) + 1], [_LEAF, 0, 0, 0]])

    add(0, int(n_levels))
    return links
