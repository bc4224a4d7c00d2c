"""The four gradient boosting classes over partitions, against the local fit as their reference."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.linear_model import LinearRegression

import cobblers
from cobblers import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    LogitBoostClassifier,
)
from cobblers.distributed import fit, predict
from cobblers.distributed.cluster import Worker
from reference.partitions import cut, few_valued


def scores(model, X):
    return getattr(model, "decision_function", model.predict)(X)


def classic(kind=GradientBoostingRegressor, **parameters):
    return kind(**{"n_estimators": 3, "learning_rate": 0.5, "random_state": 0} | parameters)


def hist(kind=HistGradientBoostingRegressor, **parameters):
    shared = {"max_iter": 3, "learning_rate": 0.5, "max_leaf_nodes": 8, "random_state": 0}
    return kind(**shared | parameters)


CASES = {
    "squared": (hist(l2_regularization=300, min_samples_leaf=150), 0),
    "poisson": (hist(loss="poisson", max_bins=12), 0),
    "gamma": (hist(loss="gamma", monotonic_cst={"size": -1, "count": 1}), 0),
    "tweedie": (hist(loss="tweedie", power=1.2, interaction_cst=[["count", "kind"]]), 0),
    "log": (hist(HistGradientBoostingClassifier, class_weight="balanced"), 3),
    "exponential": (hist(HistGradientBoostingClassifier, loss="exponential", max_depth=3), 2),
    "categories": (hist(categorical_features=["count"], interaction_cst="pairwise"), 0),
    "training loss": (hist(early_stopping=True, validation_fraction=None), 0),
    "classic squared": (classic(init="zero", ccp_alpha=0.03, max_depth=5), 0),
    "classic poisson": (classic(loss="poisson", l2_regularization=50, min_samples_leaf=0.1), 0),
    "classic gamma": (classic(loss="gamma", min_impurity_decrease=2e-3, max_depth=5), 0),
    "classic tweedie": (classic(loss="tweedie", min_weight_fraction_leaf=0.1), 0),
    "classic log": (classic(GradientBoostingClassifier, class_weight={0: 4}), 3),
    "classic exponential": (
        classic(GradientBoostingClassifier, loss="exponential", min_samples_split=900),
        2,
    ),
    "default LogitBoost": (LogitBoostClassifier(n_estimators=2), 2),
}


@pytest.mark.parametrize("name", CASES)
def test_it_is_the_local_model_where_bins_lose_nothing(client, tmp_path, name):
    estimator, n_classes = CASES[name]
    X, y = few_valued(3000, n_classes)
    y = y if n_classes else np.exp(y / 2)
    weights = pd.Series(np.random.default_rng(1).uniform(1, 9, len(y)) * (y.index >= 80))
    local = clone(estimator).fit(X, y, weights)
    spread = fit(clone(estimator), cut(X), cut(y), cut(weights), client=client)
    np.testing.assert_allclose(scores(spread, X[80:]), scores(local, X[80:]), atol=1e-8)
    for figure in "train_score_", "feature_importances_", "estimator_errors_":
        np.testing.assert_allclose(getattr(spread, figure, 0), getattr(local, figure, 0), atol=1e-8)
    cobblers.save(spread, tmp_path / "model")
    method = "predict_proba" if is_classifier(local) else "predict"
    lazy = predict(cobblers.load(tmp_path / "model"), cut(X), method)
    assert np.array_equal(client.compute(lazy, sync=True), getattr(spread, method)(X))


def test_a_leaf_needs_the_least_hessian(client):
    X = np.repeat(np.arange(4.0), 50)[:, None]
    y, estimator = X[:, 0] > 1, hist(HistGradientBoostingClassifier, learning_rate=1, max_iter=14)
    local = clone(estimator).fit(X, y)
    fit(estimator, cut(X), cut(y), client=client)
    n_leaves = [tree.get_n_leaves() for tree in estimator.estimators_[:, 0]]
    assert (n_leaves[0], n_leaves[-1]) == (2, 1)
    np.testing.assert_allclose(scores(estimator, X), scores(local, X), rtol=1e-8)


@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_the_scale_of_targets_and_weights_does_not_matter(client, scale):
    X, y = few_valued(1000, 0)
    y, estimator = np.exp(y / 2) * scale, classic(loss="poisson", min_samples_leaf=20)
    local = clone(estimator).fit(X, y)
    fit(estimator, cut(X), cut(y), cut(y * 0 + scale), client=client)
    np.testing.assert_allclose(estimator.predict(X), local.predict(X), rtol=1e-8)


def test_samples_do_not_depend_on_the_workers_and_are_scored_apart(client, monkeypatch):
    X = np.random.default_rng(0).normal(size=(2000, 4))
    y = X[:, 0] + np.random.default_rng(1).normal(size=2000) > 0
    estimator = classic(GradientBoostingClassifier, subsample=0.25, max_features=1, max_depth=4)
    on_two = fit(clone(estimator), cut(X), cut(y), client=client)
    one = {min(client.nthreads()): Worker(3, np.inf)}
    monkeypatch.setattr("cobblers.distributed.boosting.actor_pool.live_workers", lambda _: one)
    on_one = fit(estimator, cut(X), cut(y), client=client)
    assert np.array_equal(scores(on_one, X), scores(on_two, X))
    assert np.array_equal(on_one.oob_improvement_, on_two.oob_improvement_)
    trees = [tree.tree_ for tree in on_one.estimators_[:, 0]]
    assert {tree.n_node_samples[0] for tree in trees} == {500}
    assert {tree.feature[0] for tree in trees} != {0}
    deviance = -2 * np.log(on_one.predict_proba(X)[np.arange(2000), y * 1]).mean()
    assert on_one.train_score_[-1] < deviance
    assert on_one.train_score_[-1] / 4 + on_one.oob_score_ * 3 / 4 == pytest.approx(deviance)


def test_random_thresholds_follow_the_seed(client):
    X = cut(np.arange(250.0)[:, None])
    models = [hist(splitter="random", max_iter=1, random_state=seed) for seed in (0, 0, 1)]
    first, again, other = (
        fit(model, X, X[:, 0], client=client).estimators_[0, 0].tree_.threshold[0]
        for model in models
    )
    assert first == again != other


def test_a_share_of_the_features_is_rounded_up(client):
    X, y = few_valued(200, 0)
    assert fit(hist(max_features=0.5), cut(X), cut(y), client=client).estimator_.max_features == 3


@pytest.mark.parametrize(
    ("estimator", "n_rows", "n_held"),
    [
        (hist(max_iter=50, n_iter_no_change=2), 12_000, 1200),
        (
            hist(max_iter=50, n_iter_no_change=2, early_stopping=True, validation_fraction=300),
            600,
            300,
        ),
        (classic(n_estimators=50, n_iter_no_change=2, validation_fraction=0.25), 800, 200),
    ],
)
def test_early_stopping(client, estimator, n_rows, n_held):
    X, y = np.random.default_rng(0).normal(size=(2, n_rows, 2))
    model = fit(clone(estimator), cut(X), cut(y[:, 0]), client=client)
    assert model.stop_reason_ == "early_stopping"
    assert model.estimators_[0, 0].tree_.n_node_samples[0] == n_rows - n_held
    if hasattr(model, "validation_score_"):
        losses = [np.mean((y[:, 0] - p) ** 2) for p in (y[:, 0].mean(), *model.staged_predict(X))]
        both = model.train_score_ * (n_rows - n_held) + model.validation_score_ * n_held
        np.testing.assert_allclose(-2 * both / n_rows, losses)


def test_faults_in_the_table_are_named(client):
    X, y = np.zeros((100, 2)), np.ones(100)
    y[[5, 37]] = -1
    weights = cut(1.0 * (np.arange(100) != 5))
    for loss in "poisson", "gamma", "tweedie":
        with pytest.raises(ValueError, match=rf"In partition 3, loss='{loss}' .* -1.0 in row 7\."):
            fit(hist(loss=loss), cut(X), cut(y), weights, client=client)
    with pytest.raises(ValueError, match="needs a y above 0"):
        fit(hist(loss="poisson"), cut(X), cut(y * 0), client=client)
    with pytest.raises(ValueError, match="categorical_features has position 2"):
        fit(hist(categorical_features=[2]), cut(X), cut(y), client=client)
    with pytest.raises(ValueError, match="cannot spare a validation row"):
        fit(hist(early_stopping=True), cut(X[:2], (0.5,)), cut(y[:2], (0.5,)), client=client)


def test_one_class_constant_targets_and_empty_columns(client):
    X = np.c_[np.arange(300.0), np.full(300, np.nan)]
    for estimator in hist(HistGradientBoostingClassifier), classic(), hist(max_bins=2):
        assert (fit(estimator, cut(X), cut(np.ones(300)), client=client).predict(X) == 1).all()


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (classic(loss="huber"), "loss='huber'"),
        (classic(loss="absolute_error"), "loss='absolute_error'"),
        (hist(loss="quantile", quantile=0.5), "loss='quantile'"),
        (classic(init=LinearRegression()), "init=LinearRegression"),
        (hist(scoring="r2"), "scoring='r2'"),
        (hist(max_leaf_nodes=None), "Set max_depth or max_leaf_nodes"),
    ],
)
def test_what_cannot_be_done_over_rows_is_refused_by_name(estimator, message):
    with pytest.raises(ValueError, match=message):
        fit(estimator, cut(np.ones((9, 2))), cut(np.ones(9)))
