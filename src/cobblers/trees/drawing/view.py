"""What there is to show of a fitted tree, whether it is ours or scikit-learn's."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.tree import BaseDecisionTree
from sklearn.utils.validation import check_is_fitted

from cobblers.base.text import plain
from cobblers.kernels.layout import Floats
from cobblers.trees.base import TreeEstimator
from cobblers.trees.fitted import contents
from cobblers.trees.text import level_set


class TreeView:
    """Names have their control characters spelled out, and are otherwise as the user gave them."""

    def __init__(self, tree: Any, feature_names: Any, class_names: Any, caller: str) -> None:
        if not isinstance(tree, TreeEstimator | BaseDecisionTree):
            raise TypeError(
                f"{caller} needs a single tree, not {type(tree).__name__}.{_where_trees_are(tree)}"
            )
        check_is_fitted(tree)
        if getattr(tree, "categorical_features", None) is not None:
            raise ValueError(f"{caller} cannot show scikit-learn's own splits on categories.")
        self.nodes, self._schema = tree.tree_, contents(tree).schema
        # scikit-learn makes a new array each time that one is asked for.
        self.left, self.right = self.nodes.children_left, self.nodes.children_right
        criterion = getattr(tree, "criterion", "error")  # a stump has no choice
        self.criterion = criterion if isinstance(criterion, str) else "impurity"

        given = getattr(tree, "feature_names_in_", None) if feature_names is None else feature_names
        self.feature_names = (
            None if given is None else _names(given, self.nodes.n_features, "feature_names")
        )
        self.classes: list[list[str]] = []  # by output
        if is_classifier(tree):
            by_output = [tree.classes_] if self.nodes.n_outputs == 1 else tree.classes_
            self.classes = [list(map(plain, classes)) for classes in by_output]
        if len(self.classes) == 1 and class_names is not None:
            self.classes = [_names(class_names, len(self.classes[0]), "class_names")]

    def is_leaf(self, node: int) -> bool:
        return bool(self.left[node] < 0)

    def tests(
        self, node: int, decimals: int, write: Callable[[float], str]
    ) -> list[tuple[str, str]]:
        """The relation and the operand that send a row left, and those that send it right."""
        feature, threshold = self.nodes.feature[node], float(self.nodes.threshold[node])
        schema, missing_side = self._schema, 1 - int(self.nodes.missing_go_to_left[node])
        if schema and self.nodes.is_categorical[node]:
            levels = level_set(self.nodes, node, schema)
            tests = [("in", levels)]
            tests.insert(missing_side, ("not in", levels))
        elif math.isinf(threshold):
            tests = [("is not", "missing")]
            tests.insert(missing_side, ("is", "missing"))
        else:
            limit = write(threshold)
            if schema and feature in schema.codings:
                limit = plain(schema.format_threshold(feature, threshold, decimals))
            tests = [("<=", limit), (">", limit)]
        return tests

    def values(self, node: int, *, as_weights: bool) -> Floats:
        """[output, class], with one column in regression. Classes have shares, or their weights."""
        scale = self.nodes.weighted_n_node_samples[node] if as_weights and self.classes else 1.0
        return np.asarray(self.nodes.value[node] * scale)

    def likeliest(self, node: int) -> list[str]:
        """The class that the node predicts for each output."""
        shares = self.nodes.value[node]
        return [names[row.argmax()] for names, row in zip(self.classes, shares, strict=True)]


def _where_trees_are(given: Any) -> str:
    members = getattr(given, "estimators_", None)
    if isinstance(given, np.ndarray) or isinstance(members, np.ndarray):
        return " Gradient boosting's trees take two indices, as in estimators_[0, 0]."
    return "" if members is None else " Pass one of its estimators_."


def _names(given: Sequence[Any], count: int, parameter: str) -> list[str]:
    if isinstance(given, str) or not hasattr(given, "__len__"):
        raise ValueError(f"{parameter} must be a list of names. Got {given!r} instead.")
    if len(given) != count:
        raise ValueError(f"{parameter} must have {count} names, but has {len(given)}.")
    return list(map(plain, given))
