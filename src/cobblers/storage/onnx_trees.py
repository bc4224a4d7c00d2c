"""Our trees as the attributes of ONNX's TreeEnsembleRegressor.

That operator compares in float64 but answers in float32. So it is asked only which leaf each tree
reaches, and the graph looks the values up in float64.
"""

from typing import Any

import numpy as np

from cobblers.kernels.layout import BY_LEVEL, MISSING_LEFT, RULE_SHIFT
from cobblers.trees.packed import Trees

_MODES = np.array([b"LEAF", b"BRANCH_LEQ", b"BRANCH_EQ"], object)
_MOST_LEAVES = 2**24  # float32 counts no further


def leaf_finder(trees: Trees) -> dict[str, Any]:
    """An operator whose k-th target is the leaf's row in the value table of tree k."""
    if np.diff(trees.starts["value"]).max() > _MOST_LEAVES:
        raise ValueError(f"to_onnx takes trees of at most {_MOST_LEAVES} leaves.")
    nodes, starts = trees.nodes, trees.starts
    tree_of = np.repeat(np.arange(len(trees)), np.diff(starts["node"]))
    is_set = (nodes["child"] >= 0) & (nodes["rule"] & BY_LEVEL > 0)
    set_at = np.zeros(len(nodes), np.int64)
    set_at[is_set] = starts["level"][tree_of[is_set]] + nodes["threshold"][is_set].astype(np.int64)

    # A set becomes a chain of tests for equality, one link for each level, that share a child.
    lengths = np.ones(len(nodes), np.int64)
    lengths[is_set] = trees.levels[set_at[is_set]]
    first_link = lengths.cumsum() - lengths
    source = np.repeat(np.arange(len(nodes)), lengths)
    place = np.arange(len(source)) - first_link[source]
    child, rule, thresholds = (nodes[field][source] for field in ("child", "rule", "threshold"))
    tree, in_chain, is_split = tree_of[source], is_set[source], child >= 0
    thresholds[in_chain] = trees.levels[(set_at[source] + 1 + place)[in_chain]]

    root = starts["node"][tree]
    ids = np.arange(len(source)) - first_link[root]
    missing_left = is_split & (rule & MISSING_LEFT > 0)
    true_side = in_chain & missing_left  # a set goes the way that missing values do not
    if_true, if_false = (
        first_link[root + is_split * (child + side)] - first_link[root]
        for side in (true_side, ~true_side)
    )
    return {
        "n_targets": len(trees),
        "nodes_treeids": tree,
        "nodes_nodeids": ids,
        "nodes_modes": _MODES[is_split.astype(np.intp) + in_chain],
        "nodes_featureids": np.where(is_split, rule >> RULE_SHIFT, 0),
        "nodes_values_as_tensor": np.where(is_split, thresholds, 0.0),
        "nodes_truenodeids": if_true,
        "nodes_falsenodeids": np.where(place + 1 < lengths[source], ids + 1, if_false),
        "nodes_missing_value_tracks_true": (missing_left & ~in_chain).astype(np.int64),
        "target_treeids": tree[~is_split],
        "target_nodeids": ids[~is_split],
        "target_ids": tree[~is_split],
        "target_weights_as_tensor": (~child[~is_split]).astype(np.float64),
    }
