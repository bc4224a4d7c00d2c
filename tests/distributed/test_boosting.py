"""Boosting over partitions, against the local fit as its reference."""

import os

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

import cobblers
from cobblers import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    L2BoostRegressor,
    LogitBoostClassifier,
    StumpClassifier,
)
from cobblers.boosting.losses.poisson import PoissonLoss
from cobblers.boosting.stagewise import ChanceWarning
from cobblers.distributed import fit
from cobblers.distributed.boosting.actor_pool import ActorPool
from cobblers.distributed.cluster import Worker
from reference.partitions import cut, few_valued, from_parts


def scores(model, X):
    return getattr(model, "decision_function", model.predict)(X)


def deep(kind=DecisionTreeClassifier, **parameters):
    return kind(**{"max_depth": 3, "min_samples_leaf": 60} | parameters)


CASES = {
    "stumps": (AdaBoostClassifier(), 2),
    "M1 by error": (AdaBoostClassifier(StumpClassifier(), algorithm="M1"), 2),
    "real": (AdaBoostClassifier(algorithm="SAMME.R", class_weight={0: 3}), 2),
    "gentle values": (AdaBoostClassifier(deep(DecisionTreeRegressor), algorithm="gentle"), 2),
    "gentle classes": (AdaBoostClassifier(algorithm="gentle"), 3),
    "entropy": (AdaBoostClassifier(deep(criterion="entropy"), class_weight="balanced"), 5),
    "real classes": (AdaBoostClassifier(deep(), algorithm="SAMME.R", learning_rate=0.5), 3),
    "logit": (LogitBoostClassifier(deep(DecisionTreeRegressor)), 3),
    "best first": (
        L2BoostRegressor(deep(DecisionTreeRegressor, max_depth=None, max_leaf_nodes=9)),
        0,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_it_is_the_local_model_where_bins_lose_nothing(client, name):
    estimator, n_classes = CASES[name]
    estimator = clone(estimator).set_params(n_estimators=6, random_state=0)
    X, y = few_valued(3000, n_classes)
    weights = pd.Series(np.random.default_rng(1).exponential(size=len(y)) * (y.index >= 80))
    local = clone(estimator).fit(X, y, weights)
    spread = fit(estimator, cut(X), cut(y), cut(weights), client=client)
    new = few_valued(500, n_classes, seed=5)[0]
    np.testing.assert_allclose(scores(spread, new), scores(local, new), atol=1e-7)
    for figure, values in local.history_.items():
        np.testing.assert_allclose(spread.history_[figure], values, rtol=1e-7, err_msg=figure)
    np.testing.assert_allclose(spread.feature_importances_, local.feature_importances_, atol=1e-7)
    assert np.array_equal(spread[-1].tree_.n_node_samples[0], local[-1].tree_.n_node_samples[0])


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_class_without_weight_is_left_out_of_the_balance(client):
    X, y = few_valued(300, 3)
    weights, estimator = (y != 1) * 1.0, AdaBoostClassifier(n_estimators=3, class_weight="balanced")
    local = clone(estimator).fit(X, y, weights)
    fit(estimator, cut(X), cut(y), cut(weights), client=client)
    np.testing.assert_allclose(estimator.predict_proba(X), local.predict_proba(X))


def test_weights_keep_their_precision_as_the_loss_falls_out_of_range(client):
    X = np.random.default_rng(0).integers(4, size=(400, 3)).astype(float)
    y = (X > 1).sum(axis=1) > 1
    estimator = AdaBoostClassifier(n_estimators=150, learning_rate=1.9, algorithm="SAMME.R")
    local, spread = clone(estimator).fit(X, y), fit(estimator, cut(X), cut(y), client=client)
    assert spread.history_.training_error[-1] == local.history_.training_error[-1]
    np.testing.assert_allclose(spread.history_.error[:8], local.history_.error[:8], rtol=1e-6)
    assert np.isfinite(spread.decision_function(X)).all()


@pytest.mark.parametrize("scale", [1e-120, 1e120])
def test_the_scale_of_targets_and_weights_does_not_matter(client, scale):
    X, y = few_valued(1000, 0)
    estimator = L2BoostRegressor(n_estimators=2)
    local = clone(estimator).fit(X, y)
    fit(estimator, cut(X), cut(y * scale), cut(y * 0 + scale), client=client)
    assert np.corrcoef(estimator.predict(X) / scale, local.predict(X))[0, 1] > 0.995


@pytest.mark.parametrize(("low", "high"), [(0.999, 1), (0.4, 0.401)])
def test_a_rare_range_is_learned(client, low, high):
    random = np.random.default_rng(0)
    X, new = np.sort(random.random((60_000, 1)), axis=0), random.random((200_000, 1))
    y, truth = ((low < rows[:, 0]) & (rows[:, 0] < high) for rows in (X, new))
    model = AdaBoostClassifier(DecisionTreeClassifier(max_depth=2), n_estimators=3)
    fit(model, cut(X), cut(y), client=client)
    assert np.array_equal(model.predict(X), y)
    assert (model.predict(new) != truth).sum() < 0.1 * truth.sum()


def test_partitions_agree_on_levels_classes_and_empty_columns(client, tmp_path):
    random, parts = np.random.default_rng(0), []
    for place in range(3):
        code = random.integers(150 * place, 150 * place + 300, 4000)
        label = np.where(code % 3 == 0, "third", "other")
        label[code >= 590] = "last"
        parts.append(
            pd.DataFrame(
                {
                    "code": pd.Categorical(code),
                    "note": "late" if place == 2 else None,
                    "when": pd.to_datetime(2**60 + random.integers(10**9, size=len(code))),
                    "label": label,
                }
            )
        )
    model = AdaBoostClassifier(DecisionTreeClassifier(max_depth=2), n_estimators=2)
    fit(model, from_parts(parts), "label", client=client)
    whole = pd.concat(parts).astype({"code": "category"})
    assert model.classes_.tolist() == ["last", "other", "third"]
    assert model.score(whole.drop(columns="label"), whole["label"]) == 1
    cobblers.save(model, tmp_path / "model")
    assert cobblers.load(tmp_path / "model").score(whole.iloc[:, :3], whole["label"]) == 1


@pytest.mark.parametrize("at", [(), (0.5,)])
def test_too_many_levels_are_refused_before_they_reach_the_driver(client, monkeypatch, at):
    monkeypatch.setattr("cobblers.distributed.summary.DatasetSummary", None)
    table = pd.DataFrame({"id": pd.Categorical(range(2**16)), "y": np.arange(2**16) % 2})
    with pytest.raises(ValueError, match="'id' of X has over 65,535 levels"):
        fit(AdaBoostClassifier(), cut(table, at), "y", client=client)


def test_the_model_exports(client):
    runtime = pytest.importorskip("onnxruntime")
    X = np.random.default_rng(0).normal(size=(2000, 3)).astype(np.float32)
    model = fit(LogitBoostClassifier(n_estimators=2), cut(X), cut(X[:, 0] > X[:, 1]), client=client)
    session = runtime.InferenceSession(cobblers.to_onnx(model).SerializeToString())
    given = session.get_inputs()[0]
    answers = session.run(None, {given.name: X.astype(float) if "double" in given.type else X})
    np.testing.assert_allclose(answers[1], model.predict_proba(X), atol=1e-5)
    assert not hasattr(model, "sample_weight_")


def test_stopping(client):
    X, y = few_valued(600, 2)
    member = DecisionTreeRegressor(max_depth=4, max_features=2)
    model = LogitBoostClassifier(member, learning_rate=1.0, subsample=0.5, random_state=0)
    fit(model.set_params(early_stopping=True, n_iter_no_change=3), cut(X), cut(y), client=client)
    assert model.stop_reason_ == "early_stopping"
    assert model.history_.validation_error.argmin() == len(model) - 1
    assert 250 < model[0].tree_.n_node_samples[0] <= 270

    X = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]] * 10)
    for y, reason in (X[:, 0], "perfect_fit"), (X[:, 0] * 0, "one_class"):
        model = fit(AdaBoostClassifier(), cut(X), cut(y), client=client)
        assert (model.stop_reason_, model.score(X, y)) == (reason, 1)
    with pytest.warns(ChanceWarning):
        model = fit(AdaBoostClassifier(), cut(X), cut(X[:, 0] == X[:, 1]), client=client)
    assert len(model) == 0


def test_a_stump_takes_one_round_trip_and_a_tree_one_for_each_level(client, monkeypatch):
    trips, ask = [], ActorPool.ask
    monkeypatch.setattr(ActorPool, "ask", lambda *given: trips.append(1) or ask(*given))
    X, y = few_valued(2000, 2)
    for depth in 1, 3:
        trips.clear()
        model = AdaBoostClassifier(DecisionTreeClassifier(max_depth=depth), n_estimators=10)
        fit(model, cut(X), cut(y), client=client)
        assert len(trips) == 10 * depth + 2  # the first finds the grid, and the last the error


def test_neither_workers_nor_threads_nor_sparse_blocks_change_a_bit(client, monkeypatch):
    X = np.random.default_rng(0).normal(size=(3000, 4)).clip(0)
    y, estimator = (
        cut(X[:, 0] * X[:, 1]),
        L2BoostRegressor(n_estimators=3, subsample=0.7, random_state=0),
    )
    on_two = fit(clone(estimator), cut(X), y, client=client)
    one = {min(client.nthreads()): Worker(3, np.inf)}
    monkeypatch.setattr("cobblers.distributed.boosting.actor_pool.live_workers", lambda _: one)
    on_one = fit(estimator, cut(X).map_blocks(sparse.csr_array), y, client=client)
    assert np.array_equal(on_one.predict(X), on_two.predict(X))


@pytest.mark.parametrize("fatal_trip", [1, 10], ids=["while loading", "in the middle of a tree"])
def test_killing_a_worker_changes_nothing(client, monkeypatch, fatal_trip):
    X, y = few_valued(4000, 3)
    X["noise"] = np.random.default_rng(0).normal(size=len(X))
    member = DecisionTreeClassifier(max_depth=3)
    estimator = AdaBoostClassifier(member, n_estimators=6, early_stopping=True, random_state=0)
    calm = fit(clone(estimator), cut(X), cut(y), client=client)
    trips, ask, before = [], ActorPool.ask, client.run(os.getpid)

    def ask_after_a_death(*given):
        trips.append(1)
        if len(trips) == fatal_trip:
            os.kill(min(before.values()), 9)
        return ask(*given)

    monkeypatch.setattr(ActorPool, "ask", ask_after_a_death)
    if fatal_trip > 1:  # the survivor then takes over its rows
        monkeypatch.setattr("cobblers.distributed.boosting.actor_pool._SECONDS_FOR_A_RESTART", 0.01)
    disturbed = fit(estimator, cut(X), cut(y), client=client)
    assert not before.keys() <= client.nthreads().keys()
    assert np.array_equal(disturbed.decision_function(X), calm.decision_function(X))
    np.testing.assert_equal(dict(disturbed.history_), dict(calm.history_))


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (AdaBoostRegressor(), "Use L2BoostRegressor"),
        (AdaBoostClassifier(LogisticRegression()), "estimator=LogisticRegression"),
        (AdaBoostClassifier(DecisionTreeClassifier()), "estimator__max_depth"),
        (AdaBoostClassifier(deep(splitter="random")), "estimator__splitter"),
        (AdaBoostClassifier(deep(ccp_alpha=0.1)), "estimator__ccp_alpha"),
        (AdaBoostClassifier(deep(class_weight="balanced")), "estimator__class_weight"),
        (AdaBoostClassifier(deep(monotonic_cst=np.ones(2))), "estimator__monotonic_cst"),
        (AdaBoostClassifier(deep(interaction_cst=[[0, 1], [1]])), "estimator__interaction_cst"),
        (AdaBoostClassifier(StumpClassifier(n_steps=10)), "estimator__n_steps"),
        (
            L2BoostRegressor(deep(DecisionTreeRegressor, criterion="poisson")),
            "estimator__criterion",
        ),
    ],
)
def test_what_cannot_be_done_over_rows_is_refused_by_name(estimator, message):
    with pytest.raises(ValueError, match=message):
        fit(estimator, cut(np.ones((9, 2))), cut(np.ones(9)))


def test_an_ordered_category_keeps_its_order(client):
    codes = np.random.default_rng(0).choice([0, 1, 3, 4], 600)
    X = pd.DataFrame({"grade": pd.Categorical.from_codes(codes, list("edcba"), ordered=True)})
    y = pd.Series(codes % 3 == 0)
    local = cobblers.AdaBoostClassifier(n_estimators=4).fit(X, y)
    spread = fit(clone(local), cut(X), cut(y), client=client)
    assert [tree.to_text() for tree in spread] == [tree.to_text() for tree in local]
    assert "grade <= " in spread[0].to_text()


def test_another_loss_gives_the_local_model(client, monkeypatch):
    monkeypatch.setattr(L2BoostRegressor, "_loss", PoissonLoss())
    random = np.random.default_rng(0)
    X = random.integers(8, size=(600, 2)).astype(float)
    y = np.exp(np.sin(X[:, 0]) + random.normal(size=600) / 4)
    local, spread = (
        L2BoostRegressor(DecisionTreeRegressor(max_depth=2), n_estimators=4) for _ in range(2)
    )
    fit(spread, cut(X, (0.3,)), cut(y, (0.3,)), client=client)
    np.testing.assert_allclose(spread.predict(X), local.fit(X, y).predict(X), atol=1e-9)
