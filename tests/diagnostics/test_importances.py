import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsClassifier

from cobblers import (
    BaggingClassifier,
    BaggingRegressor,
    DecisionTreeRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from cobblers.diagnostics import oob_importances
from reference.tables import messy_matrix, noisy_labels


def test_noise_is_near_zero_however_many_values_it_has():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"signal": rng.integers(0, 2, 1000), "noise": rng.random(1000)})
    y = X["signal"] ^ (rng.random(1000) < 0.25)
    model = RandomForestClassifier(random_state=0).fit(X, y)
    result = oob_importances(model, X, y)
    assert model.feature_importances_[1] > 0.7
    assert abs(result.mean[1]) < 3 * result.stderr[1] < result.mean[0]
    assert repr(result).splitlines()[1].startswith("signal")


def noise_of(kind, rng, n_rows):
    correlated = 3 * rng.normal(size=(n_rows, 1)) + rng.normal(size=(n_rows, 12))
    if kind == "many levels":
        return pd.DataFrame(rng.integers(200, size=(n_rows, 12)).astype(str))
    kinds = {
        "correlated": correlated,
        "duplicated": correlated[:, :4].repeat(3, axis=1),
        "rare flags": 1.0 * (correlated > 5),
    }
    return pd.DataFrame(kinds[kind])


@pytest.mark.parametrize("noise", ["correlated", "duplicated", "rare flags", "many levels"])
@pytest.mark.parametrize(
    "label", ["rare class", "shuffled rare class", "even classes", "regression"]
)
def test_noise_is_seldom_two_standard_errors_above_zero(noise, label):
    ratios = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = noise_of(noise, rng, 800).add_prefix("noise").assign(signal=rng.normal(size=800))
        y = 3 * X["signal"].to_numpy() + rng.logistic(size=800)
        if label != "regression":
            y = y > np.quantile(y, 0.5 if label == "even classes" else 0.94)
        if label == "shuffled rare class":
            y = rng.permutation(y)
        forest = RandomForestRegressor if label == "regression" else RandomForestClassifier
        found = oob_importances(forest(40, max_features=4, random_state=seed).fit(X, y), X, y)
        ratios.extend(found.mean[:-1] / found.stderr[:-1])
        if label != "shuffled rare class":
            assert found.mean[-1] > max(3 * found.stderr[-1], 5 * found.mean[:-1].max())
    assert np.mean(np.array(ratios) > 2) < 0.1
    assert np.sqrt(np.mean(np.square(ratios))) > 0.4  # nor are the errors simply huge


def test_other_members_give_correlated_columns_no_credit_for_shuffled_labels():
    rng = np.random.default_rng(0)
    X, y = noise_of("correlated", rng, 600).to_numpy()[:, :4], rng.random(600) < 0.08
    model = BaggingClassifier(KNeighborsClassifier(3), 15, random_state=0).fit(X, y)
    found = oob_importances(model, X, y)
    assert (found.mean < 2 * found.stderr).all()


def test_copies_of_a_feature_share_its_importance():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 1))
    X, y = x.repeat(2, axis=1), x[:, 0] + rng.normal(size=2000) / 4
    model = RandomForestRegressor(40, max_features=1, random_state=0).fit(X, y)
    assert oob_importances(model, X, y).mean == pytest.approx([1, 1], rel=0.35)


def rise_over_all_pairs(member, X, truth):
    """By feature: at each split, give each row the side of each other row in turn."""
    tree, visits = member.tree_, member.decision_path(X).toarray() == 1
    values, rises = tree.value.reshape(tree.node_count, -1), np.zeros(X.shape[1])
    for node in np.flatnonzero((tree.children_left >= 0) & (visits.sum(axis=0) > 1)):
        left, right, rows = tree.children_left[node], tree.children_right[node], visits[:, node]
        predicted = values[np.where(visits[rows, left], left, right)]
        losses = ((truth[rows, None] - predicted[None]) ** 2).sum(axis=2)
        others = (losses.sum() - losses.trace()) / (rows.sum() - 1)
        rises[tree.feature[node]] += others - losses.trace()
    return rises


@pytest.mark.parametrize("model", [RandomForestClassifier(5), RandomForestRegressor(5)], ids=repr)
@pytest.mark.parametrize("as_sparse", [False, True])
def test_trees_get_the_mean_over_all_shuffles_at_each_split(model, as_sparse):
    rng = np.random.default_rng(0)
    X = messy_matrix(rng, 200, 5, missing=not as_sparse)
    y = noisy_labels(rng, X, 3)
    X = sparse.csr_array(X) if as_sparse else X
    model = clone(model).set_params(random_state=0).fit(X, y)
    truth, unit = (np.eye(3)[y], 2) if hasattr(model, "classes_") else (y[:, None], 1)
    unseen = [np.setdiff1d(np.arange(200), bag) for bag in model.estimators_samples_]
    pairs = zip(model.estimators_, unseen, strict=True)
    rises = sum(rise_over_all_pairs(member, X[rows], truth[rows]) for member, rows in pairs)
    expected = rises / sum(map(len, unseen)) / unit
    assert expected.max() > 0.01
    np.testing.assert_allclose(oob_importances(model, X, y).mean, expected, atol=1e-12)


@pytest.mark.parametrize("member", [LinearRegression(), DecisionTreeRegressor()], ids=repr)
def test_several_outputs_give_their_mean_importance(member):
    X = np.random.default_rng(0).normal(size=(3000, 2))
    y = X * [2, 1]
    model = BaggingRegressor(member, 5, random_state=0).fit(X, y)
    assert oob_importances(model, X, y).mean == pytest.approx([4, 1], rel=0.1)


def test_a_linear_members_importance_is_twice_the_variance_it_explains():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(3000, 2)), columns=["a", "b"])
    model = BaggingRegressor(LinearRegression(), 5, random_state=0).fit(X, 3 * X["a"] + X["b"])
    assert oob_importances(model, X, 3 * X["a"] + X["b"]).mean == pytest.approx([18, 2], rel=0.08)
    with pytest.raises(ValueError, match="3000 rows"):
        oob_importances(model, X[:9], X["a"][:9])
