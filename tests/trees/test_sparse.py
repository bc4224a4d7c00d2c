"""Sparse matrices take their own routes, which must end where the same table as an array does."""

import numpy as np
import pytest
from scipy import sparse

import cobblers
from cobblers.columns.binning import bin_columns
from cobblers.trees.packed import Trees


def sparse_table(seed, n_rows=700, n_columns=40):
    """Counts, signed values, a full column with many values, an empty one, and stored zeros."""
    rng = np.random.default_rng(seed)
    shape = (n_rows, n_columns)
    X = rng.integers(1, 4, shape) * (rng.random(shape) < rng.uniform(0, 0.15, n_columns)) * 1.0
    X[:, 1::3] *= rng.normal(size=X[:, 1::3].shape)
    X[:, 5], X[:, 6] = rng.normal(size=n_rows), 0
    X[:, 7] = rng.normal(size=n_rows) * (rng.random(n_rows) < 0.5)
    matrix = sparse.csr_array(X)
    matrix.data[::17] = 0
    return rng, matrix, matrix @ rng.normal(size=n_columns) + rng.normal(size=n_rows)


@pytest.mark.parametrize("has_missing", [False, True])
def test_entries_are_coded_as_cells_are(has_missing):
    _, X, _ = sparse_table(0)
    X.data[::29] = np.nan if has_missing else -0.0
    own, expected = (bin_columns(form, np.zeros(40, np.int64), 1) for form in (X, X.toarray()))
    for name in "features", "codes", "ranks", "last_rank":
        np.testing.assert_array_equal(getattr(own, name), getattr(expected, name))


@pytest.mark.parametrize("by_rows", [False, True])
@pytest.mark.parametrize("n_rows", [1, 700])
@pytest.mark.parametrize("n_jobs", [1, 3])
def test_walking_entries_reaches_the_same_leaves(monkeypatch, by_rows, n_rows, n_jobs):
    _, X, y = sparse_table(1)
    X.data[::23] = np.nan
    forest = cobblers.ExtraTreesRegressor(5, max_depth=12, n_jobs=n_jobs, random_state=0).fit(X, y)
    monkeypatch.setattr(Trees, "_suits_rows", lambda *_: by_rows)
    monkeypatch.setattr("cobblers.trees.packed._FEW_CELLS", 0)
    monkeypatch.setattr("cobblers.trees.packed._WALKS_PER_TREE", 300)
    X = X[:n_rows]
    np.testing.assert_array_equal(forest.apply(X), forest.apply(X.toarray()))
    np.testing.assert_array_equal(forest.predict(X), forest.predict(X.toarray()))


@pytest.mark.parametrize("max_leaves", [None, 20])
def test_a_sklearn_trees_thresholds_lie_midway_between_its_rows(max_leaves):
    _, X, y = sparse_table(2)
    forest = cobblers.RandomForestRegressor(
        2, criterion="absolute_error", max_leaf_nodes=max_leaves, random_state=0
    ).fit(X, y)
    for member, rows in zip(forest, forest.estimators_samples_, strict=True):
        tree, bag = member.tree_, X.toarray()[rows]
        inside = member.decision_path(bag).toarray().T > 0
        for node in np.flatnonzero(tree.children_left >= 0):
            column = bag[:, tree.feature[node]]
            lower = column[inside[tree.children_left[node]]].max()
            upper = column[inside[tree.children_right[node]]].min()
            assert tree.threshold[node] == lower / 2 + upper / 2
