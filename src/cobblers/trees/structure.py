"""One tree's nodes as the parallel arrays of scikit-learn's `tree_`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobblers.columns.header import Header
from cobblers.columns.schema import Schema
from cobblers.columns.task import Task
from cobblers.kernels.layout import BY_LEVEL, MISSING_LEFT, RULE_SHIFT, Floats, Longs
from cobblers.trees.packed import Trees
from cobblers.trees.statistics import ancestry, as_shares, impurity_decreases, paths_to, statistics

LEAF, UNDEFINED = -1, -2


class TreeStructure:
    """A read-only view. Node 0 is the root, and children come after their parent.

    A split on a category has a `threshold` of NaN: see `is_categorical` and `left_levels`.
    """

    def __init__(self, tree: Trees, criterion: str, task: Task, n_levels: Longs) -> None:
        self._tree, self._n_levels = tree, n_levels
        nodes = self._nodes = statistics(tree, criterion, task.n_outputs)
        is_split, rules = nodes.child >= 0, tree.nodes["rule"].astype(np.intp)
        self._depths = ancestry(nodes.child)[1]

        self.n_features, self.n_outputs = len(n_levels), task.n_outputs
        self.n_classes, self.max_n_classes = np.array(task.widths), max(task.widths)
        self.node_count = self.capacity = len(is_split)
        self.n_leaves, self.max_depth = int((~is_split).sum()), int(self._depths.max())
        self.children_left = np.where(is_split, nodes.child, LEAF).astype(np.intp)
        self.children_right = np.where(is_split, nodes.child + 1, LEAF).astype(np.intp)
        self.feature = np.where(is_split, rules >> RULE_SHIFT, UNDEFINED)
        self.missing_go_to_left = (is_split & (rules & MISSING_LEFT > 0)).astype(np.uint8)
        self.is_categorical = is_split & (n_levels[np.maximum(self.feature, 0)] > 0)
        self.threshold = np.where(is_split, tree.nodes["threshold"], UNDEFINED)
        self.threshold[self.is_categorical] = np.nan
        self.impurity = nodes.impurity.view()
        self.n_node_samples, self.weighted_n_node_samples = nodes.counts, nodes.weights
        self.value = np.zeros((self.node_count, self.n_outputs, self.max_n_classes))
        for output, values in enumerate(task.by_output(nodes.values)):
            self.value[:, output, : values.shape[1]] = values
        for array in vars(self).values():
            if isinstance(array, np.ndarray) and array is not n_levels:
                array.flags.writeable = False  # an edit would not reach the model

    def left_levels(self, node: int) -> Longs:
        """The codes of the levels that a split on a category sends left."""
        goes_left = np.full(self._n_levels[self.feature[node]], self.missing_go_to_left[node])
        goes_left[self.levels_apart(node)] ^= 1
        return np.flatnonzero(goes_left)

    def levels_apart(self, node: int) -> Longs:
        """The codes of the levels that go the way that missing values do not, ascending."""
        n_levels = self._n_levels[self.feature[node]]
        _, rule, threshold = self._tree.nodes[node].item()
        if not rule & BY_LEVEL:
            first_right = int(np.clip(np.floor(threshold) + 1, 0, n_levels))
            return np.arange(*(first_right, n_levels) if rule & MISSING_LEFT else (0, first_right))
        first = int(threshold) + 1
        listed = self._tree.levels[first : first + self._tree.levels[first - 1]]
        return np.asarray(listed[listed < n_levels], np.int64)

    def apply(self, X: Any) -> NDArray[np.intp]:
        """Each row's leaf. X must be numbers already, with categories as codes."""
        matrix = Schema(Header(self.n_features), {}).encode(X)
        return self._tree.leaves(matrix).astype(np.intp)

    def predict(self, X: Any) -> Floats:
        values = self.value[self.apply(X)]
        return values[:, 0] if self.n_outputs == 1 else values

    def decision_path(self, X: Any) -> Any:
        return paths_to(self._tree, self.apply(X)[:, None])

    def compute_node_depths(self) -> Longs:
        """Each node's depth, counting the root as 1."""
        return self._depths + 1

    def compute_feature_importances(self, normalize: bool = True) -> Floats:
        decreases = impurity_decreases(self._tree, self._nodes, self.n_features)
        return as_shares(decreases) if normalize else decreases
