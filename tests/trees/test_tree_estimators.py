import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import datasets
from sklearn import tree as peer
from sklearn.inspection import partial_dependence

from cobblers import (
    AdaBoostClassifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    StumpClassifier,
)
from reference.tables import noisy_data


def friedman(n_rows=400):
    X, y = datasets.make_friedman1(n_rows, 5, noise=1, random_state=0)
    return (X * 1e6).round(), y + 3


@pytest.mark.parametrize(
    "parameters",
    [
        {"criterion": "absolute_error"},
        {"criterion": "poisson"},
        {"criterion": "poisson", "min_impurity_decrease": 0.01},
        {"criterion": "absolute_error", "ccp_alpha": 0.05},
        {"monotonic_cst": [1, 0, -1, 1, 0]},
        {"monotonic_cst": [-1, 1, 1, 0, 0], "criterion": "poisson", "ccp_alpha": 0.001},
        {"monotonic_cst": [1, 0, -1, 1, 0], "criterion": "absolute_error"},
        {"min_samples_split": 0.2},
        {"min_weight_fraction_leaf": 0.1},
    ],
)
def test_rarer_parameters_equal_scikit_learns(parameters):
    X, y = friedman()
    weights = np.random.default_rng(0).random(len(y))
    ours, theirs = (
        kind(max_depth=3, min_samples_leaf=0.05, random_state=0, **parameters).fit(X, y, weights)
        for kind in (DecisionTreeRegressor, peer.DecisionTreeRegressor)
    )
    np.testing.assert_allclose(ours.predict(X[::-1] + 999), theirs.predict(X[::-1] + 999))
    for name in ("impurity", "value", "threshold", "n_node_samples", "weighted_n_node_samples"):
        np.testing.assert_allclose(
            *(np.sort(getattr(m.tree_, name), axis=None) for m in (ours, theirs))
        )
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-12)


def test_constraints_hold_beside_categories_and_missing_values():
    rng = np.random.default_rng(0)
    codes, x = rng.integers(0, 8, 600), rng.normal(size=600)
    X = pd.DataFrame({"x": np.where(rng.random(600) < 0.1, np.nan, x), "level": codes.astype(str)})
    y = x + 3 * (codes % 2) + rng.normal(size=600) > 1.5
    model = DecisionTreeClassifier(monotonic_cst=[1, 0], max_depth=5, random_state=0).fit(X, y)
    assert model.tree_.left_levels(0).tolist() == [0, 2, 4, 6]
    assert (
        np.bincount(model.apply(X))[model.apply(X)].tolist()
        == model.tree_.n_node_samples[model.apply(X)].tolist()
    )
    grid = pd.DataFrame({"x": np.linspace(-3, 3, 200), "level": "3"})
    assert np.diff(model.predict_proba(grid)[:, 1]).min() >= 0
    with pytest.raises(ValueError, match="is a category"):
        model.set_params(monotonic_cst=[0, 1]).fit(X, y)


def test_a_sparse_matrix_too_large_to_bin_keeps_its_precision():
    rng = np.random.default_rng(0)
    X = sparse.random_array((2000, 200_000), density=1e-4, random_state=rng).tolil()
    X[:, [77]] = rng.normal(size=(2000, 1)) * 1e-12
    y = np.abs(X[:, [77]].toarray().ravel()) > 5e-13
    assert DecisionTreeClassifier(max_depth=2).fit(X, y).score(X, y) == 1
    assert AdaBoostClassifier(n_estimators=5).fit(X, y).score(X, y) == 1


def test_the_pruning_path_equals_scikit_learns():
    X, y = friedman()
    ours, theirs = (
        kind(min_samples_leaf=8) for kind in (DecisionTreeRegressor, peer.DecisionTreeRegressor)
    )
    path, expected = (model.cost_complexity_pruning_path(X, y) for model in (ours, theirs))
    np.testing.assert_allclose(path.ccp_alphas, expected.ccp_alphas)
    np.testing.assert_allclose(path.impurities, expected.impurities)
    for alpha, impurity in zip(path.ccp_alphas, path.impurities, strict=True):
        pruned = ours.set_params(ccp_alpha=alpha).fit(X, y)
        assert np.mean((pruned.predict(X) - y) ** 2) == pytest.approx(impurity)
    assert pruned.get_n_leaves() == 1


def test_several_outputs_and_class_weights_equal_scikit_learns():
    X, y = friedman()
    Y = np.column_stack(
        [np.where(y > 17, "high", "low"), np.array(list("abc"))[np.digitize(X[:, 0], [3e5, 8e5])]]
    )
    for class_weight in ("balanced", [{"high": 3, "low": 1}, {"a": 1, "b": 2, "c": 5}]):
        ours, theirs = (
            kind(max_depth=2, class_weight=class_weight).fit(X, Y)
            for kind in (DecisionTreeClassifier, peer.DecisionTreeClassifier)
        )
        np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
        np.testing.assert_allclose(
            np.hstack(ours.predict_proba(X)), np.hstack(theirs.predict_proba(X))
        )


def test_scikit_learns_tools_read_our_trees():
    X, y = friedman()
    ours, theirs = (
        kind(max_depth=3).fit(X, y) for kind in (DecisionTreeRegressor, peer.DecisionTreeRegressor)
    )
    assert peer.export_text(ours) == peer.export_text(theirs)
    assert peer.export_graphviz(ours).count("->") == 14
    np.testing.assert_allclose(
        *(partial_dependence(m, X, [0, 3], grid_resolution=5).average for m in (ours, theirs))
    )


def test_partial_dependence_on_a_category():
    X = pd.DataFrame({"level": list("abc") * 20, "x": np.repeat([0.0, 1.0], 30)})
    model = DecisionTreeRegressor().fit(X, X["level"].map({"a": 1, "b": 5, "c": 2}) + 10 * X["x"])
    result = partial_dependence(model, X, ["level"], categorical_features=["level"])
    assert result.average[0] == pytest.approx([6, 10, 7])


def test_text_speaks_the_users_terms():
    X = pd.DataFrame(
        {
            "colour\x1b": ["red", "green", "blue"] * 4,
            "day": pd.to_datetime(["2024-01-01"] * 9 + ["2024-01-03"] * 3),
        }
    )
    y = np.where((X.iloc[:, 0] == "green") & (X["day"] < "2024-01-02"), "yes", "no")
    assert DecisionTreeClassifier().fit(X, y).to_text().splitlines() == [
        "|--- colour\\x1b is anything else",
        "|   |--- class: no (100%); 8 rows",
        "|--- colour\\x1b in {green}",
        "|   |--- day <= 2024-01-02 or missing",
        "|   |   |--- class: yes (100%); 3 rows",
        "|   |--- day >  2024-01-02",
        "|   |   |--- class: no (100%); 1 row",
    ]


def test_a_missing_value_first_seen_at_prediction_follows_most_rows():
    X = np.arange(10.0)[:, None]
    for cut in (2, 6):
        assert DecisionTreeClassifier().fit(X, X[:, 0] > cut).predict([[np.nan]]) == [cut == 2]


def test_tied_stumps_take_the_lowest_feature_then_the_lowest_threshold():
    x = np.arange(60.0)
    X, y = np.column_stack([np.zeros(60), x, -x, x]), (x < 10) | (x >= 50)
    for model in (
        DecisionTreeClassifier(max_depth=1).fit(X, y),
        AdaBoostClassifier(n_estimators=1).fit(X, y)[0],
        StumpClassifier().fit(X, y),
    ):
        assert (model.tree_.feature[0], model.tree_.threshold[0]) == (1, 9.5)


@pytest.mark.parametrize("parameters", [{"max_features": 1}, {"splitter": "random"}])
def test_the_seed_decides_a_random_tree(parameters):
    X, y = noisy_data()
    first, again, other = (
        DecisionTreeClassifier(random_state=s, **parameters).fit(X, y) for s in (0, 0, 1)
    )
    np.testing.assert_array_equal(first.apply(X), pickle.loads(pickle.dumps(again)).apply(X))
    assert (first.apply(X) != other.apply(X)).any()


def test_random_thresholds_are_uniform_between_the_extremes():
    X, y = np.array([[0.0], [1], [2], [100]]), [0, 1, 0, 1]
    thresholds = [
        DecisionTreeClassifier(splitter="random", max_depth=1, random_state=seed)
        .fit(X, y)
        .tree_.threshold[0]
        for seed in range(300)
    ]
    assert np.quantile(thresholds, [0.1, 0.5, 0.9]) == pytest.approx([10, 50, 90], abs=8)


def test_classes_that_tie_in_a_pruned_leaf_stay_tied():
    y = np.arange(60) % 2
    for seed in range(10):
        X = np.random.default_rng(seed).normal(size=(60, 1))
        model = DecisionTreeClassifier(ccp_alpha=1.0).fit(X, y)
        first, second = model.predict_proba(X[:1])[0]
        assert first == second
