"""The nodes that rows pass through."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from cobblers.kernels.predict.node_statistics import fill_paths
from cobblers.trees.packed import Trees
from cobblers.trees.statistics import ancestry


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
    return sparse.csr_matrix(parts, shape=(len(leaves), len(child)))
