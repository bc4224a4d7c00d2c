"""Every node's size, value, impurity and path from the root."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobblers.kernels.layout import RULE_SHIFT, Floats, Ints, Longs
from cobblers.kernels.predict.node_statistics import (
    add_variance_decreases,
    fill_ancestry,
    fill_paths,
    merge_upwards,
)
from cobblers.trees.packed import Trees


class Statistics(NamedTuple):
    child: Ints
    counts: Longs
    weights: Floats
    values: Floats  # [node, class or output]
    impurity: Floats

    @property
    def costs(self) -> Floats:
        """Impurity times the node's share of all weight."""
        costs: Floats = self.impurity * (self.weights / self.weights[0])
        return costs


def statistics(tree: Trees, criterion: str, n_outputs: int) -> Statistics:
    child = np.array(tree.nodes["child"])
    counts, weights = tree.nodes["rule"].astype(np.int64), np.array(tree.nodes["threshold"])
    value_rows = np.maximum(~child, 0)
    values = tree.values[value_rows]
    variances = np.zeros(len(tree.values))
    variances[tree.variances["value"]] = tree.variances["variance"]
    variances = variances[value_rows]
    merge_upwards(child, counts, weights, values, variances, criterion == "poisson")
    if tree.recorded is not None:
        return Statistics(child, counts, weights, tree.recorded[:, :-1], tree.recorded[:, -1])
    if criterion == "gini":
        summed = (values * (1 - values)).sum(axis=1)
    elif criterion in ("entropy", "log_loss"):
        from scipy.special import entr

        summed = entr(values).sum(axis=1) / np.log(2)
    else:
        summed = 1 - values.max(axis=1) if criterion == "error" else variances
    return Statistics(child, counts, weights, values, summed / n_outputs)


def with_record(tree: Trees, criterion: str, n_outputs: int) -> Trees:
    """The tree with every node's values and impurity written out."""
    nodes = statistics(tree, criterion, n_outputs)
    return replace(tree, recorded=np.column_stack([nodes.values, nodes.impurity]))


def ancestry(child: Ints) -> tuple[Longs, Longs]:
    """Each node's parent (-1 for the root) and depth."""
    parents, depths = np.full(len(child), -1, np.int64), np.zeros(len(child), np.int64)
    fill_ancestry(np.array(child), parents, depths)
    return parents, depths


def paths_to(trees: Trees, leaves: NDArray[np.intp]) -> Any:
    """Given leaves[row, tree], a sparse matrix of rows by all nodes, with a 1 along each path."""
    firsts, child = trees.starts["node"], trees.nodes["child"]
    shifts = np.repeat(firsts[:-1].astype(np.int32), np.diff(firsts))
    parents, depths = ancestry(np.where(child < 0, child, child + shifts))
    lasts = (leaves + firsts[:-1]).ravel()
    ends = np.append(0, np.cumsum(depths.take(lasts) + 1))
    visited = np.empty(ends[-1], np.int32)
    fill_paths(parents, lasts, ends, visited)
    parts = (np.ones(len(visited), np.intp), visited, ends[:: len(trees)].copy())
    return sparse_rows(parts, (len(leaves), len(child)))


def sparse_rows(parts: tuple[NDArray[Any], ...], shape: tuple[int, int]) -> Any:
    """A CSR matrix or array, whichever scikit-learn's `sparse_interface` asks for."""
    from scipy import sparse
    from sklearn import get_config

    wants_array = get_config()["sparse_interface"] == "sparray"
    # A matrix narrows its indices to 32 bits where it can, as liblinear needs. An array does not.
    matrix = sparse.csr_matrix(parts, shape=shape)
    return sparse.csr_array(matrix) if wants_array else matrix


def impurity_decreases(tree: Trees, nodes: Statistics, n_features: int) -> Floats:
    """How much of the root's impurity the splits on each feature remove."""
    splits, costs = np.flatnonzero(nodes.child >= 0), nodes.costs
    left = nodes.child[splits]
    decreases = np.maximum(costs[splits] - costs[left] - costs[left + 1], 0)
    features = tree.nodes["rule"][splits] >> RULE_SHIFT
    return np.bincount(features, decreases, n_features).astype(np.float64)


def importances(trees: Trees, criterion: str, n_features: int) -> Floats:
    """[tree, feature]: the feature's share of the impurity that the tree's splits remove."""
    if trees.recorded is None and criterion in ("gini", "squared_error"):
        return as_shares(variance_decreases(trees, n_features))
    decreases = np.zeros((len(trees), n_features))
    for row, tree in zip(decreases, trees.each(), strict=True):
        row[:] = impurity_decreases(tree, statistics(tree, criterion, 1), n_features)
    return as_shares(decreases)


def variance_decreases(trees: Trees, n_features: int) -> Floats:
    """[tree, feature]: the weighted variance between the leaves that the feature's splits part."""
    decreases = np.zeros((len(trees), n_features))
    n_pairs = np.diff(trees.starts["node"]).max(initial=0) // 2
    means, weights = np.empty((n_pairs, trees.values.shape[1])), np.empty(n_pairs)
    add_variance_decreases(trees.arrays, trees.values, means, weights, decreases)
    return decreases


def as_shares(values: Floats) -> Floats:
    """Divide by the sums along the last axis. Where a sum is 0, the zeros stay."""
    totals = values.sum(axis=-1, keepdims=True)
    shares: Floats = values / np.where(totals > 0, totals, 1.0)
    return shares
