"""Importances and paths of many trees at once, against each tree's arrays."""

import numpy as np
import pytest

import cobblers
from reference.tables import messy_matrix, noisy_labels, noisy_signal


def fitted_forest(criterion, n_outputs):
    rng = np.random.default_rng(n_outputs)
    X, classify = messy_matrix(rng, 150, 5), criterion != "squared_error"
    y = [noisy_labels(rng, X, 4) if classify else noisy_signal(rng, X) for _ in range(n_outputs)]
    kind = cobblers.RandomForestClassifier if classify else cobblers.RandomForestRegressor
    forest = kind(4, criterion=criterion, min_samples_leaf=2, random_state=0)
    return forest.fit(X, np.squeeze(np.transpose(y)), rng.lognormal(size=len(X))), X


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
@pytest.mark.parametrize("n_outputs", [1, 2, 3])
def test_importances_are_the_falls_in_impurity(criterion, n_outputs):
    forest, _ = fitted_forest(criterion, n_outputs)
    falls = np.zeros((4, 5))
    for own, tree in zip(falls, (member.tree_ for member in forest), strict=True):
        costs = tree.impurity * tree.weighted_n_node_samples
        for node in np.flatnonzero(tree.children_left >= 0):
            children = [tree.children_left[node], tree.children_right[node]]
            own[tree.feature[node]] += costs[node] - costs[children].sum()
    shares = falls / falls.sum(axis=1, keepdims=True)
    np.testing.assert_allclose([member.feature_importances_ for member in forest], shares)
    np.testing.assert_allclose(forest.feature_importances_, shares.mean(axis=0))


def test_a_path_is_the_leaf_and_its_ancestors():
    forest, X = fitted_forest("gini", 1)
    paths, firsts = forest.decision_path(X)
    expected = np.zeros(paths.shape)
    for member, first, leaves in zip(forest, firsts, forest.apply(X).T, strict=False):
        left, right = member.tree_.children_left, member.tree_.children_right
        for row, leaf in enumerate(leaves):
            node = leaf
            expected[row, [first, first + node]] = 1
            while node:
                [node] = np.flatnonzero((left == node) | (right == node))
                expected[row, first + node] = 1
    np.testing.assert_array_equal(paths.toarray(), expected)
