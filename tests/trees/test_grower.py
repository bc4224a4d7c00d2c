"""The grower against brute force and against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from sklearn import tree as peer

from cobblers import DecisionTreeClassifier, DecisionTreeRegressor, StumpClassifier
from cobblers.columns.schema import Schema
from cobblers.columns.task import Task
from cobblers.trees.builder import TreeBuilder
from reference import splits
from reference.tables import messy_matrix, noisy_labels, noisy_signal


def make_problem(seed, n_rows):
    rng = np.random.default_rng(seed)
    X = messy_matrix(rng, n_rows, rng.integers(1, 6))
    criterion = ["gini", "squared_error", "entropy"][seed % 3]
    n_outputs = rng.choice([1, 1, 2])
    if criterion == "squared_error":
        kind, columns = DecisionTreeRegressor, [noisy_signal(rng, X) for _ in range(n_outputs)]
    else:
        kind = DecisionTreeClassifier
        columns = [noisy_labels(rng, X, rng.integers(2, 6)) for _ in range(n_outputs)]
    weights = rng.lognormal(size=n_rows) if rng.random() < 0.5 else np.ones(n_rows)
    return rng, kind, criterion, X, np.column_stack(columns), weights


def rows_by_node(model, X):
    return model.decision_path(X).toarray().T > 0


@pytest.mark.parametrize("seed", range(48))
def test_every_split_is_the_best_and_every_node_describes_its_rows(seed):
    n_rows = [12, 45, 90, 330][seed % 4]
    rng, kind, criterion, X, y, weights = make_problem(seed, n_rows)
    min_leaf, share = rng.choice([1, 1, 3]), rng.choice([0, 0, 0.03])
    max_depth = 2 if n_rows > 100 else 30
    model = kind(
        criterion=criterion,
        max_depth=max_depth,
        min_samples_leaf=min_leaf,
        min_weight_fraction_leaf=share,
        random_state=seed,
    ).fit(X, y, weights)
    tree, inside = model.tree_, rows_by_node(model, X)
    for node, rows in enumerate(inside):
        own = y[rows], weights[rows], criterion
        assert tree.n_node_samples[node] == rows.sum()
        assert tree.weighted_n_node_samples[node] == pytest.approx(weights[rows].sum())
        assert tree.impurity[node] * weights[rows].sum() == pytest.approx(
            splits.impurity(*own), abs=1e-9
        )
        if tree.compute_node_depths()[node] > max_depth:
            continue
        best = splits.best_gain(X[rows], *own, min_leaf, share * weights.sum())
        if tree.children_left[node] >= 0:
            left = inside[tree.children_left[node]][rows]
            assert splits.gain(left, *own) == pytest.approx(best, abs=1e-9)
        else:
            assert best is None or (y[rows] == y[rows][0]).all()


@pytest.mark.parametrize("seed", range(24))
def test_binned_trees_fit_every_row_that_can_be_told_apart(seed):
    rng, kind, criterion, X, y, weights = make_problem(seed, 3000)
    X = np.column_stack([X, rng.normal(size=len(X)) ** 5])
    frame = pd.DataFrame(X).rename(columns=str)
    frame["few"] = pd.Categorical(rng.integers(0, 6, len(X)).astype(str))
    frame["many"] = pd.Categorical(
        np.where(rng.random(len(X)) < 0.1, None, rng.integers(0, 600, len(X)).astype(str))
    )
    schema, matrix = Schema.learn(frame)
    task = Task(
        [np.unique(column) for column in y.T] * (kind is DecisionTreeClassifier), y.shape[1]
    )
    template = kind(
        criterion=criterion,
        splitter=rng.choice(["best", "best", "random"]),
        max_features=[None, None, 1, 3][seed % 4],
        max_leaf_nodes=rng.choice([None, 10**6]),
    )
    settings = template.resolve(len(X), schema, task)
    builder = TreeBuilder(
        matrix,
        schema.n_levels,
        settings,
        task,
        exact=False,
        track_rows=True,
        resampled=seed % 2 == 0,
    )
    coded = np.ascontiguousarray(y.T, np.int32 if task.classes else float)
    for _ in range(2):  # the second tree reuses the scratch arrays
        bag = weights * rng.integers(0, 3, len(X))
        tree, value_rows = builder.grow(coded, bag[None], [seed])
        walked = tree.value_rows(matrix)
        np.testing.assert_array_equal(walked[bag > 0], value_rows[bag > 0])
        fitted = task.predictions(tree.values[walked]).reshape(y.shape)
        np.testing.assert_allclose(fitted[bag > 0], y[bag > 0])


@pytest.mark.parametrize(
    "limit",
    [
        {"max_depth": 5},
        {"max_leaf_nodes": 25},
        {"min_impurity_decrease": 2e-3},
        {"max_depth": 6, "ccp_alpha": 3e-3},
    ],
)
@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
@pytest.mark.parametrize("n_values", [40, 100_000])
def test_large_trees_equal_scikit_learns(limit, criterion, n_values):
    rng = np.random.default_rng(1)
    X = rng.integers(0, n_values, (4000, 5)).astype(float)
    regress = criterion == "squared_error"
    y = (
        noisy_signal(rng, X / n_values * 4 - 2)
        if regress
        else noisy_labels(rng, X / n_values * 4 - 2, 3)
    )
    weights, settings = (
        rng.random(len(X)),
        {"criterion": criterion, "min_samples_leaf": 15, **limit},
    )
    name = "DecisionTreeRegressor" if regress else "DecisionTreeClassifier"
    theirs = getattr(peer, name)(**settings).fit(X, y, weights)
    ours = (DecisionTreeRegressor if regress else DecisionTreeClassifier)(**settings).fit(
        X, y, weights
    )
    unseen = rng.integers(0, n_values, (2000, 5))
    method = "predict" if regress else "predict_proba"
    np.testing.assert_allclose(
        getattr(ours, method)(unseen), getattr(theirs, method)(unseen), atol=1e-12
    )
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-9)
    assert ours.get_depth() == theirs.get_depth()


@pytest.mark.parametrize("seed", range(12))
def test_a_category_splits_on_its_best_set(seed):
    rng = np.random.default_rng(seed)
    n_rows = [20, 200][seed % 2]
    codes = rng.integers(0, 7, n_rows).astype(float)
    signal = rng.normal(size=7)[codes.astype(int)] + rng.normal(size=n_rows)
    codes[codes == 6] = np.nan
    frame = pd.DataFrame({"level": [None if np.isnan(c) else f"L{c:.0f}" for c in codes]})
    kind, y = (
        (DecisionTreeRegressor, signal)
        if seed % 3
        else (DecisionTreeClassifier, signal > np.median(signal))
    )
    weights = rng.lognormal(size=n_rows)
    model = kind(max_depth=1).fit(frame, y, weights)
    own = y[:, None], weights, model.criterion
    best = max(splits.gain(left, *own) for left in splits.set_splits(codes))
    assert splits.gain(model.apply(frame) == 1, *own) == pytest.approx(best)


@pytest.mark.parametrize("seed", range(12))
def test_the_exact_stump_has_the_least_weighted_error(seed):
    rng = np.random.default_rng(seed)
    X = messy_matrix(rng, [15, 300][seed % 2], 3)
    y, weights = noisy_labels(rng, X, 2 + seed % 3), rng.lognormal(size=len(X))
    error = weights @ (StumpClassifier().fit(X, y, weights).predict(X) != y)
    own = y[:, None], weights, "error"
    assert error == pytest.approx(splits.impurity(*own) - splits.best_gain(X, *own))


@pytest.mark.parametrize("seed", range(6))
def test_prediction_equals_a_plain_walk(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(messy_matrix(rng, 700, 3), columns=["a", "b", "c"])
    frame["level"] = rng.choice([f"L{k}" for k in range(40)] + [None], 700)
    model = DecisionTreeRegressor(max_depth=9, random_state=0).fit(
        frame[:400], rng.normal(size=400)
    )
    frame.loc[::9, "level"] = "unseen"
    frame.loc[::7, "a"] = np.nan
    on_b = model.tree_.threshold[(model.tree_.feature == 1) & np.isfinite(model.tree_.threshold)]
    frame.loc[: len(on_b) - 1, "b"] = on_b
    paths = [splits.walk(model.tree_, row) for row in model._read(frame)]
    assert model.apply(frame).tolist() == [path[-1] for path in paths]
    assert model.decision_path(frame).indices.tolist() == [node for path in paths for node in path]
