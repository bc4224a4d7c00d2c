"""The compiled Shapley values of trees equal the definition."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import cobblers
from cobblers.columns.task import NUMBER
from cobblers.explanations import tree_shapley
from cobblers.explanations.tree_shapley import TreeShapley
from cobblers.kernels.layout import NODE, RULE_SHIFT
from cobblers.trees.fitted import as_tree_sum
from cobblers.trees.packed import Trees
from cobblers.trees.tree_sum import TreeSum
from reference.shapley import expected_score, product_value, shapley_values
from reference.tree_sums import random_tree


@pytest.mark.parametrize("seed", range(25))
def test_random_trees(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(tree_shapley, "_STEPS_PER_CALL", rng.choice([50, 10**6]))
    n_features, width, n_rows = rng.integers(1, 7), rng.integers(1, 4), rng.choice([1, 9, 150])
    n_levels = rng.choice([0, 5], n_features)
    parts = [
        random_tree(rng, rng.integers(1, 25), [np.arange(5.0)] * n_features, n_levels, width)
        for _ in range(3)
    ]
    trees = Trees.join(parts, width)
    is_leaf = trees.nodes["child"] < 0
    trees.nodes["rule"][is_leaf] = rng.integers(1, 50, is_leaf.sum())
    trees.nodes["threshold"][is_leaf] = 10 ** rng.uniform(-6, 3, is_leaf.sum())
    columns, baseline = rng.integers(2, size=3), rng.normal(size=width + 1)
    summed = TreeSum(
        None, NUMBER, trees, trees.values, columns, baseline, 2, is_reweighted=seed % 2 == 0
    )
    X = rng.choice([0, 1, 2, 2.5, 3, 4, np.nan], (n_rows, n_features))
    players = rng.integers(n_features, size=n_features) if seed % 3 == 0 else np.arange(n_features)

    def worth(known):
        return expected_score(summed, X, np.flatnonzero(np.isin(players, list(known))))

    base, expected = shapley_values(worth, n_features)
    shapley, tolerance = TreeShapley(summed, players, n_features), 1e-13 * abs(trees.values).max()
    values = shapley.values(X, 1)
    assert_allclose(shapley.base, base[0], atol=tolerance)
    assert_allclose(values, expected, rtol=0, atol=tolerance)
    assert_array_equal(shapley.values(sparse.csc_matrix(X), 2), values)
    assert_array_equal(shapley.values(X[-1:], 1), values[-1:])


@pytest.mark.parametrize("depth", [64, 150])
def test_a_deep_path_equals_rational_arithmetic(depth):
    """Each split is on a new feature, and only the last leaf on the right is not 0."""
    rng, nodes = np.random.default_rng(depth), np.zeros(2 * depth + 1, NODE)
    nodes["child"], nodes["threshold"] = ~0, rng.integers(1, 4, len(nodes))
    nodes[-1] = ~1, 0, 1000
    covers = np.cumsum([1000, *nodes["threshold"][-2::-2]]).astype(int).tolist()[::-1]
    shares = list(map(Fraction, covers[1:], covers[:-1]))
    for level in range(depth):
        nodes[2 * level] = 2 * level + 1, level << RULE_SHIFT, 0.5
    tree = Trees.single(nodes, np.empty(0, np.int32), np.array([[0.0], [1.0]]))
    X = np.ones((3, depth), int)
    X[1, 5], X[2, ::9] = 0, 0
    shapley = TreeShapley(TreeSum.mean(None, NUMBER, tree, tree.values), np.arange(depth), depth)
    for row, values in zip(X.tolist(), shapley.values(X.astype(float), 1), strict=True):
        player = 0 if row[5] else 5
        assert values[player, 0] == pytest.approx(product_value(row, shares, player), abs=1e-13)
        assert values.sum() + shapley.base[0] == pytest.approx(min(row), abs=1e-12)


def test_a_tree_grown_deep_on_sparse_rows_adds_up():
    X, y = sparse.identity(200, format="csr"), np.random.default_rng(0).normal(size=200)
    model = cobblers.DecisionTreeRegressor().fit(X, y)
    explanation = cobblers.explain(model, X)
    assert model.get_depth() > 100
    assert_allclose(explanation.values.sum(axis=1) + explanation.base_values, y, atol=1e-11)


def messy_table(n_classes):
    rng = np.random.default_rng(n_classes)
    number, level, day = rng.normal(size=200), rng.integers(6, size=200), rng.integers(99, size=200)
    X = pd.DataFrame(
        {
            "number": np.where(rng.random(200) < 0.2, np.nan, number),
            "level": pd.Categorical.from_codes(level - 1, list("abcde")),
            "day": np.datetime64("2024-01-01") + day,
            "constant": 1.0,
        }
    )
    y = np.exp(number * (level % 2) + day / 50)
    return X, y.argsort().argsort() * n_classes // 200 if n_classes else y


@pytest.mark.parametrize(
    ("model", "n_classes", "output"),
    [
        (cobblers.DecisionTreeRegressor(max_depth=6), 0, "prediction"),
        (cobblers.RandomForestClassifier(3), 2, "probability"),
        (cobblers.ExtraTreesClassifier(3, max_depth=5), 4, "probability"),
        (cobblers.AdaBoostClassifier(n_estimators=8), 3, "score"),
        (cobblers.HistGradientBoostingClassifier(max_iter=5), 2, "score"),
        (cobblers.HistGradientBoostingClassifier(max_iter=3), 3, "score"),
        (cobblers.HistGradientBoostingRegressor(loss="poisson", max_iter=5), 0, "log prediction"),
    ],
    ids=str,
)
def test_fitted_models(model, n_classes, output):
    X, y = messy_table(n_classes)
    explanation = cobblers.explain(model.set_params(random_state=0).fit(X, y), X)
    summed = as_tree_sum(model, "the test")
    matrix = summed.schema.encode(X)
    _, expected = shapley_values(lambda known: expected_score(summed, matrix, known), 4)
    assert_allclose(explanation.values, expected.squeeze(), atol=1e-12)
    method = {"probability": "predict_proba", "score": "decision_function"}.get(output, "predict")
    answers = getattr(model, method)(X)
    answers = np.log(answers) if output == "log prediction" else answers
    assert_allclose(explanation.values.sum(axis=1) + explanation.base_values, answers, atol=1e-12)
    assert (explanation.output, explanation.feature_names) == (output, list(X))
    assert not explanation.values[:, 3].any()
    if output in ("score", "log prediction"):  # not a mean by Hessians or by AdaBoost's weights
        assert_allclose(explanation.base_values[0], answers.mean(axis=0), atol=1e-12)


def test_an_isolation_forest_gives_an_outliers_short_path_to_its_column():
    X = np.random.default_rng(0).normal(size=(200, 3))
    X[0] = 0, 9, 0
    model = cobblers.IsolationForest(random_state=0).fit(X)
    explanation = cobblers.explain(model, X)
    lengths = explanation.values.sum(axis=1) + explanation.base_values
    assert_allclose(-(2**-lengths), model.score_samples(X))
    assert (explanation.output, explanation.values[0].argmin()) == ("path length", 1)
