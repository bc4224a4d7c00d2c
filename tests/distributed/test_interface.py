"""Collections in, lazy predictions out, and what goes wrong on the way."""

import socket
import subprocess
import sys
from importlib import import_module

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from sklearn.base import clone

import cobblers
from cobblers import AdaBoostClassifier, DecisionTreeClassifier, RandomForestRegressor
from cobblers.distributed import connect, fit, predict
from cobblers.distributed.cluster import Worker
from reference.partitions import cut, few_valued, from_parts


def test_workers_run_this_copy_of_the_library(client):
    homes = client.run(lambda: import_module("cobblers").__file__)
    assert set(homes.values()) == {cobblers.__file__}


def test_a_missing_extra_is_explained():
    code = "import sys, cobblers; sys.modules['dask'] = None; cobblers.distributed"
    result = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=False
    )
    assert 'pip install "dask[complete]"' in result.stderr.splitlines()[-1]


def test_an_unreachable_scheduler_is_explained():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(ConnectionError, match=f"No Dask scheduler answered at {address}"):
            connect(address, timeout=0.3)


@pytest.mark.parametrize("method", ["predict", "predict_proba", "decision_function"])
def test_predictions_are_lazy_and_in_order(client, method):
    X, y = few_valued(300, 3)
    X.index, y = X.index[::-1], np.array(["low", "middle", "high"])[y]
    model = AdaBoostClassifier(n_estimators=5).fit(X, y)
    lazy = predict(model, cut(X), method)
    assert lazy.npartitions == 5
    result = client.compute(lazy, sync=True)
    assert result.index.equals(X.index)
    assert np.array_equal(result, getattr(model, method)(X))

    numbers = X[["count", "size"]].to_numpy()
    model.fit(numbers, y == "low")
    lazy = predict(model, cut(numbers).rechunk({1: 1}), method)
    assert np.array_equal(client.compute(lazy, sync=True), getattr(model, method)(numbers))
    assert lazy.shape == getattr(model, method)(numbers).shape


def test_a_later_fit_does_not_change_a_lazy_prediction(client):
    X, y = few_valued(100, 2)
    model = AdaBoostClassifier(n_estimators=2).fit(X, y)
    lazy, expected = predict(model, cut(X)), model.predict(X)
    model.fit(X, 1 - y)
    assert np.array_equal(client.compute(lazy, sync=True), expected)


def test_several_outputs(client):
    X = np.random.default_rng(0).normal(size=(200, 3))
    local = RandomForestRegressor(2, random_state=0).fit(X, X[:, :2])
    spread = fit(clone(local), cut(X), da.from_array(X[:, :2], (70, 1)), client=client)
    assert np.array_equal(client.compute(predict(spread, cut(X)), sync=True), local.predict(X))


def test_parquet_files_with_unknown_categories(client, cluster, tmp_path):
    X, y = few_valued(900, 2)
    dd.from_pandas(X.assign(y=y), npartitions=6).to_parquet(
        tmp_path, compute_kwargs={"scheduler": "sync"}
    )
    table = dd.read_parquet(tmp_path).astype({"kind": "category"})
    spread = AdaBoostClassifier(n_estimators=5)
    fit(spread, table.drop(columns="y"), table["y"], client=cluster.scheduler_address)
    local = clone(spread).fit(X, y)
    np.testing.assert_allclose(spread.predict_proba(X), local.predict_proba(X))


def test_faults_in_the_table_are_named(client, monkeypatch):
    X, y = few_valued(100, 2)
    mixed = from_parts([X[:50], X[50:].assign(count="many")])
    for table, labels, message in [
        (cut(X), cut(y, (0.5,)), "X has 5 partitions, but y has 2"),
        (cut(X, (0.4,)), cut(y, (0.5,)), "must be partitioned alike"),
        (cut(X, ()), cut(y[::-1], ()), "index of X's in another order"),
        (cut(X), "label", "not a column of X"),
        (cut(X[:0]), cut(y[:0]), "X has no rows"),
        (cut(X), cut(y.where(y.index != 70)), "y contains NaN"),
        (mixed, cut(y, (0.5,)), "'count' of X holds categories in some partitions and numbers"),
    ]:
        with pytest.raises(ValueError, match=message):
            fit(AdaBoostClassifier(), table, labels, client=client)
    with pytest.raises(TypeError, match="X must be a Dask array or frame"):
        fit(AdaBoostClassifier(), X, y, client=client)
    with pytest.raises(TypeError, match="parallel_config"):
        fit(cobblers.VotingClassifier([]), cut(X), cut(y), client=client)
    monkeypatch.setattr(
        "cobblers.distributed.boosting.actor_pool.live_workers", lambda _: {"": Worker(1, 99)}
    )
    with pytest.raises(ValueError, match="Add workers"):
        fit(AdaBoostClassifier(), cut(X), cut(y), client=client)


@pytest.mark.parametrize("job", ["voting", "stacking", "compare"])
def test_members_and_folds_run_on_workers_under_joblib(client, monkeypatch, job):
    X = np.random.default_rng(0).normal(size=(200, 3))
    y = pd.Series(X[:, 0] > X[:, 1])
    members = [("tree", DecisionTreeClassifier(random_state=0)), ("boost", AdaBoostClassifier())]

    def run():
        if job == "compare":
            return cobblers.compare(members, X, y, cv=2).combined
        if job == "voting":
            return cobblers.VotingClassifier(members, voting="soft").fit(X, y).predict_proba(X)
        return cobblers.StackingClassifier(members, cv=2).fit(X, y).predict_proba(X)

    expected = run()
    for _, member in members:  # worker processes have their own, intact classes
        monkeypatch.setattr(type(member), "fit", lambda *_, **__: pytest.fail("on the driver"))
    with parallel_config("dask", client=client):
        assert np.array_equal(run(), expected)
