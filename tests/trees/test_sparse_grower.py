"""The search of a sparse matrix's entries, against brute force and against the dense grower."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse, stats

import cobblers
from cobblers.columns.entries import rank_entries
from cobblers.trees import builder
from reference import splits

CRITERIA = ["gini", "squared_error", "entropy", "gini", "poisson"]


@pytest.fixture(autouse=True)
def always_by_entries(monkeypatch):
    monkeypatch.setattr(builder, "suits_entries", lambda X, **_: sparse.issparse(X))


def messy_entries(rng, n_rows, n_columns, has_missing=True):
    """Counts and signed values, in columns from empty to full, with stored zeros."""
    shape = (n_rows, n_columns)
    shares = rng.choice([0, 0.02, 0.05, 0.1, 0.4, 1], n_columns, p=[0.1, 0.3, 0.3, 0.2, 0.05, 0.05])
    X = rng.integers(1, 4, shape) * (rng.random(shape) < shares) * 1.0
    X[:, 1::3] *= rng.normal(size=X[:, 1::3].shape)
    X[:, 2::7] *= -1
    matrix = sparse.csr_array(X)
    matrix.data[::17] = -0.0
    if has_missing:
        matrix.data[(matrix.indices % 2 == 0) & (rng.random(matrix.nnz) < 0.2)] = np.nan
    return matrix


def targets(rng, X, criterion, n_outputs=1, n_classes=None):
    signal = np.tanh(np.nan_to_num(X.toarray(), nan=2)) @ rng.normal(size=(X.shape[1], n_outputs))
    y = signal + rng.normal(size=signal.shape)
    if criterion == "poisson":
        return rng.poisson(np.exp(y / y.std()))
    if criterion == "squared_error":
        return y
    return y.argsort(axis=0).argsort(axis=0) * (n_classes or rng.choice([2, 3, 8])) // len(y)


def tree_for(criterion, **options):
    regresses = criterion in ("squared_error", "poisson")
    kind = cobblers.DecisionTreeRegressor if regresses else cobblers.DecisionTreeClassifier
    return kind(criterion=criterion, **options)


def each_node(model, X):
    """Its number, its rows, and which of them go left, or None at a leaf."""
    inside = model.decision_path(X).toarray().T > 0
    for node, (rows, left) in enumerate(zip(inside, model.tree_.children_left, strict=True)):
        assert model.tree_.n_node_samples[node] == rows.sum()
        yield node, rows, inside[left][rows] if left >= 0 else None


def assert_same_trees(one, other):
    for name in "feature", "threshold", "missing_go_to_left", "children_left", "n_node_samples":
        np.testing.assert_array_equal(getattr(one.tree_, name), getattr(other.tree_, name))
    np.testing.assert_allclose(one.tree_.value, other.tree_.value, atol=1e-12)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_ranked_entries_hold_the_matrix_by_column_and_by_row(monkeypatch, dtype):
    monkeypatch.setattr("cobblers.columns.entries._ENTRIES_PER_CALL", 500)
    X = messy_entries(np.random.default_rng(0), 300, 60).astype(dtype).tocsc()
    columns, table = rank_entries(X, by_row=True)
    expected, (_, starts, rows, slots) = np.nan_to_num(X.toarray(), nan=np.inf), table.by_column
    by_column = sparse.csc_array((columns.values[slots[: starts[-1]]], rows[: starts[-1]], starts))
    parts = columns.values[table.row_slots[: starts[-1]]], table.row_features[: starts[-1]]
    by_row = sparse.csr_array((*parts, table.row_starts), X.shape)
    for listed in by_column, by_row:
        np.testing.assert_array_equal(listed.toarray(), expected)
    assert (np.diff(slots[: starts[-1]]) >= 0).all()
    for j, values in enumerate(np.split(columns.values, table.first_slots[1:])[:-1]):
        np.testing.assert_array_equal(values, np.unique([*expected[:, j], 0, np.inf]))
    assert not columns.values[table.zero_slots].any()


@pytest.mark.parametrize("seed", range(30))
def test_every_split_is_the_best_with_its_threshold_midway(seed):
    rng, criterion = np.random.default_rng(seed), CRITERIA[seed % 5]
    n_rows, max_depth = [(14, 30), (40, 30), (150, 2)][seed % 3]
    X = messy_entries(rng, n_rows, 12)
    y, cells = targets(rng, X, criterion, rng.choice([1, 1, 2])), X.toarray()
    weights = rng.lognormal(size=n_rows) if seed % 2 else np.ones(n_rows)
    min_leaf, share = rng.choice([1, 1, 3]), rng.choice([0, 0, 0.03])
    limits = {"min_samples_leaf": min_leaf, "min_weight_fraction_leaf": share}
    model = tree_for(criterion, max_depth=max_depth, random_state=seed, **limits).fit(X, y, weights)
    for node, rows, left in each_node(model, X):
        if model.tree_.compute_node_depths()[node] > max_depth:
            continue
        own = y[rows], weights[rows], criterion
        best = splits.best_gain(cells[rows], *own, min_leaf, share * weights.sum())
        if left is None:
            assert best is None or (y[rows] == y[rows][0]).all()
            continue
        assert splits.gain(left, *own) == pytest.approx(best, abs=1e-9)
        column = cells[rows, model.tree_.feature[node]]
        lower, upper = np.nanmax(column[left]), np.fmin.reduce(column[~left], initial=np.inf)
        assert model.tree_.threshold[node] == lower / 2 + upper / 2


@pytest.mark.parametrize("seed", range(20))
def test_stumps_are_those_of_the_dense_table(seed):
    rng, criterion = np.random.default_rng(seed), ["gini", "error", "entropy", "gini"][seed % 4]
    X = messy_entries(rng, 900, 50)
    y = targets(rng, X, criterion)[:, 0]
    weights = rng.lognormal(sigma=[0, 1, 6][seed % 3], size=len(y))
    stumps = (
        cobblers.StumpClassifier() if criterion == "error" else tree_for(criterion, max_depth=1)
        for _ in range(2)
    )
    forms = X, X.toarray()
    assert_same_trees(*(own.fit(form, y, weights) for own, form in zip(stumps, forms, strict=True)))


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(
    "limit",
    [
        {"max_leaf_nodes": 14},
        {"max_depth": 5, "min_impurity_decrease": 2e-3},
        {"max_depth": 4, "monotonic_cst": [1, -1, 0, 1] * 10},
        {"max_depth": 4, "interaction_cst": [list(range(j, 40, 3)) for j in range(3)]},
    ],
)
def test_limited_trees_fit_as_on_the_dense_table(limit, seed):
    rng, criterion = np.random.default_rng(seed), CRITERIA[seed % 2]
    X = messy_entries(rng, 1200, 40, has_missing="monotonic_cst" not in limit)
    y = targets(rng, X, criterion, n_classes=2 if "monotonic_cst" in limit else None)[:, 0]
    weights = rng.lognormal(size=len(y))
    own, expected = (
        tree_for(criterion, min_samples_leaf=12, **limit).fit(form, y, weights)
        for form in (X, X.toarray())
    )
    method = "predict_proba" if criterion == "gini" else "predict"
    np.testing.assert_allclose(getattr(own, method)(X), getattr(expected, method)(X), atol=1e-12)


@pytest.mark.parametrize("seed", range(24))
def test_the_tree_is_the_same_from_any_listing_and_fits_every_row(monkeypatch, seed):
    rng, criterion = np.random.default_rng(seed), CRITERIA[seed % 4]
    X = sparse.hstack([messy_entries(rng, 500, 150), sparse.csr_array((500, 700))], "csr")
    y = targets(rng, X, criterion)[:, 0]
    options = {
        "max_features": [None, "sqrt", 1, 0.4, 90, "sqrt"][seed % 6],
        "splitter": rng.choice(["best", "random"]),
        "max_leaf_nodes": rng.choice([None, None, 10**6]),
        "random_state": seed,
    }
    listed = tree_for(criterion, **options).fit(X, y)
    np.testing.assert_allclose(listed.predict(X), y)
    assert len(list(each_node(listed, X))) == listed.tree_.node_count
    monkeypatch.setattr(builder, "rank_entries", lambda X, by_row: rank_entries(X, by_row=False))
    assert_same_trees(listed, tree_for(criterion, **options).fit(X, y))


@pytest.mark.parametrize(("n_empty", "max_features"), [(0, 2), (26, 10), (3000, 1)])
def test_constant_features_count_as_drawn_but_do_not_end_the_search(n_empty, max_features):
    """Of four features, each better than the next, a root takes the best that it drew."""
    y = np.arange(40) < 20
    X = np.arange(40)[:, None] < [20, 15, 10, 5]
    X = sparse.hstack([sparse.csr_array(X * 1.0), sparse.csr_array((40, n_empty))], "csr")
    options = {"max_features": max_features, "max_depth": 2, "bootstrap": False}
    forest = cobblers.RandomForestClassifier(600, random_state=0, **options).fit(X, y)
    counts = np.bincount([member.tree_.feature[0] for member in forest], minlength=4)
    none_of = stats.hypergeom.pmf(0, X.shape[1], np.arange(5), max_features)
    expected = 600 * (none_of[:-1] - none_of[1:] + none_of[-1] / 4)
    assert (abs(counts - expected) <= 4 * np.sqrt(expected) + 1e-6).all()


def test_random_thresholds_are_even_between_the_extreme_values():
    X = sparse.csr_array(np.array([-1.0, 0, 0, 0, 0.5, 3])[:, None])
    forest = cobblers.ExtraTreesRegressor(400, max_depth=1, random_state=0).fit(X, np.arange(6))
    thresholds = [member.tree_.threshold[0] for member in forest]
    assert stats.kstest(thresholds, stats.uniform(-1, 4).cdf).pvalue > 1e-3


@pytest.mark.parametrize("repeats", [False, True])
def test_bagged_trees_keep_to_their_features_for_any_number_of_threads(repeats):
    rng = np.random.default_rng(0)
    X = messy_entries(rng, 400, 200)
    y = targets(rng, X, "gini")[:, 0]
    options = {"max_features": 20, "bootstrap_features": repeats, "random_state": 0}
    one, other = (cobblers.BaggingClassifier(n_jobs=n, **options).fit(X, y) for n in (1, 3))
    np.testing.assert_array_equal(one.predict_proba(X), other.predict_proba(X))
    pairs = zip(one, one.estimators_features_, strict=True)
    each = [member.predict_proba(X[:, features]) for member, features in pairs]
    np.testing.assert_allclose(np.mean(each, axis=0), one.predict_proba(X))


@pytest.mark.parametrize("n_classes", [2, 5])
def test_adaboost_equals_that_on_the_dense_table(n_classes):
    rng = np.random.default_rng(n_classes)
    X = messy_entries(rng, 600, 50)
    y = targets(rng, X, "gini", n_classes=n_classes)[:, 0]
    own, expected = (cobblers.AdaBoostClassifier().fit(form, y) for form in (X, X.toarray()))
    np.testing.assert_allclose(own.decision_function(X), expected.decision_function(X), atol=1e-9)


@pytest.mark.parametrize(
    "model",
    [
        cobblers.RandomForestClassifier(2, max_depth=20),
        cobblers.AdaBoostClassifier(n_estimators=2),
        cobblers.GradientBoostingClassifier(n_estimators=2),
        cobblers.LogitBoostClassifier(n_estimators=2),
        cobblers.HistGradientBoostingClassifier(max_iter=2, interaction_cst="pairwise"),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_large_matrix_is_never_made_dense(monkeypatch, model):
    monkeypatch.undo()
    rng, size = np.random.default_rng(0), 20_000
    places = np.repeat(np.arange(size), 3), (size ** rng.random(3 * size)).astype(int)
    X = sparse.csr_array((rng.random(3 * size), places), (size, size))
    y, X.data[::50] = X[:, :20].sum(axis=1) > 0.5, np.nan
    model.fit(X, y)  # may compile
    tracemalloc.start()
    try:
        model.fit(X, y).predict(X)
        assert tracemalloc.get_traced_memory()[1] < size * size / 8
    finally:
        tracemalloc.stop()
