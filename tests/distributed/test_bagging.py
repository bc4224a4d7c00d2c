"""Forests and bagging on a cluster."""

import os
from contextlib import suppress
from itertools import pairwise

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.linear_model import LogisticRegression

import cobblers
from cobblers import (
    AdaBoostClassifier,
    BaggingClassifier,
    BaggingRegressor,
    ExtraTreesRegressor,
    RandomForestClassifier,
)
from cobblers.distributed import fit
from cobblers.distributed.bagging.sampled_bags import class_quotas, spread_quotas
from reference.partitions import UNEVEN, cut, few_valued, from_parts


@pytest.mark.parametrize(
    ("estimator", "n_classes"),
    [
        (RandomForestClassifier(7, oob_score=True, class_weight="balanced_subsample"), 3),
        (RandomForestClassifier("auto", max_depth=6), 2),
        (ExtraTreesRegressor(1), 0),
        (RandomForestClassifier(4, oob_score=True, balanced_sampling=True), 2),
        (ExtraTreesRegressor(4, max_depth=3, keep_targets=True), 0),
        (RandomForestClassifier(3, monotonic_cst={"noise": 1}, interaction_cst=[["count"]]), 2),
        (BaggingClassifier(n_estimators=5, max_features=3, voting="hard"), 2),
    ],
)
def test_a_table_that_fits_a_worker_gives_the_local_model(client, estimator, n_classes):
    X, y = few_valued(600, n_classes)
    X["noise"], weights = np.random.default_rng(0).normal(size=len(X)), X["count"] % 3
    local = clone(estimator).set_params(random_state=4).fit(X, y, weights)
    spread = fit(clone(local), cut(X), cut(y), cut(weights), client=client)
    trees, others = (model._model.members.trees for model in (spread, local))
    for field in "child", "rule", "threshold":
        assert np.array_equal(trees.nodes[field], others.nodes[field])
    assert np.array_equal(spread.predict(X), local.predict(X))
    if not n_classes:
        assert np.array_equal(spread.predict(X, 0.8), local.predict(X, 0.8))
    assert np.array_equal(spread.estimators_samples_, local.estimators_samples_)
    for name in "oob_score_", "oob_curve_", "n_estimators_", "stop_reason_":
        np.testing.assert_equal(getattr(spread, name, None), getattr(local, name, None))
    assert not hasattr(spread, "bag_rows_")


def test_constraints_by_name_hold_in_bags_drawn_across_partitions(client):
    X, y = few_valued(600, 0)
    model = ExtraTreesRegressor(3, criterion="poisson", monotonic_cst={"count": -1})
    fit(model, cut(X), cut(y - y.min()), client=client, bag_rows=200)
    by_count = [model.predict(X.assign(count=count)) for count in np.unique(X["count"])]
    assert np.diff(by_count, axis=0).max() <= 0


@pytest.mark.parametrize("bag_rows", [None, 200])
def test_any_estimator_can_be_bagged(client, bag_rows):
    X = np.sort(np.random.default_rng(0).normal(size=(900, 2)), axis=0)
    local = BaggingClassifier(LogisticRegression(), 3, random_state=0).fit(X, X[:, 0] > 0)
    spread = fit(clone(local), cut(X), cut(X[:, 0] > 0), client=client, bag_rows=bag_rows)
    if bag_rows is None:
        np.testing.assert_allclose(spread.predict_proba(X), local.predict_proba(X))
    assert spread.score(X, X[:, 0] > 0) > 0.95


def test_a_bag_has_its_share_of_every_partition(client):
    class Witness(RegressorMixin, BaseEstimator):
        def fit(self, X, y):
            self.rows_, self.process_ = X[:, 0], os.getpid()
            return self

        def predict(self, X):
            return X[:, 0]

    X = np.arange(10_000.0)[:, None]
    model = BaggingRegressor(Witness(), 3, bootstrap=False, random_state=0)
    fit(model, cut(X), cut(X[:, 0]), client=client, bag_rows=500)
    for member in model:
        shares = np.histogram(member.rows_, [0, 200, 3000, 8500, 10_000])[0]
        assert shares.tolist() == [10, 140, 275, 75]
        assert member.process_ != os.getpid()
    assert len(np.unique([member.rows_ for member in model])) > 1300


def test_a_rare_class_and_its_level_survive_in_small_bags(client, tmp_path):
    random = np.random.default_rng(0)
    parts = [
        pd.DataFrame({"x": random.normal(size=size), "kind": kind, "y": label})
        for size, kind, label in [(9000, "c", "p"), (3000, "c", "q"), (4, "a", "r"), (99, "b", "q")]
    ]
    model = RandomForestClassifier(8, min_samples_leaf=2, max_features=None, random_state=0)
    fit(model, from_parts(parts), "y", client=client, bag_rows=300)
    cobblers.save(model, tmp_path / "model")
    model = cobblers.load(tmp_path / "model")
    assert model.bag_rows_ == 300
    assert set(model.predict(parts[2][["x", "kind"]])) == {"r"}
    # The rare class was drawn more often than its share, and weighs no more for it.
    np.testing.assert_allclose(model[0].tree_.value[0, 0], np.array([9000, 3099, 4]) / 12_103)
    with pytest.raises(ValueError, match="across partitions"):
        _ = model.estimators_samples_
    with pytest.raises(ValueError, match="oob_score=True needs the whole table"):
        fit(model.set_params(oob_score=True), from_parts(parts), "y", client=client, bag_rows=300)
    assert not hasattr(model.fit(parts[0][["x"]], parts[0]["x"] > 0), "bag_rows_")


@pytest.mark.parametrize("bag_rows", [None, 80])
def test_gaps_may_give_a_partitions_levels_another_dtype(client, bag_rows):
    parts = [
        pd.DataFrame({"word": words * 15, "code": codes * 15, "y": labels * 15}).astype(
            {"word": "category", "code": "category"}
        )
        for words, codes, labels in [
            ([np.nan, np.nan], [1, 2], [0, 1]),
            (["a", "b"], [2, 2], [2, 3]),
            (["a", "a"], [1, np.nan], [4, 5]),
        ]
    ]
    model = RandomForestClassifier(3, max_features=None, random_state=0)
    fit(model, from_parts(parts), "y", client=client, bag_rows=bag_rows)
    assert [model.score(part[["word", "code"]], part["y"]) for part in parts] == [1, 1, 1]


def test_quotas_add_up_and_never_exceed_the_rows():
    random = np.random.default_rng(0)
    for seed in range(200):
        counts = random.integers(2, size=(5, 3)) * 10 ** random.integers(11, size=(5, 3))
        counts[0, 0] += 3
        totals = counts.sum(axis=0)
        size = int(random.integers(3, totals.sum() + 1))
        quotas = class_quotas(totals, size)
        shares = spread_quotas(counts, quotas, seed)
        assert quotas.sum() == size
        assert np.array_equal(quotas > 0, totals > 0)
        assert np.array_equal(shares.sum(axis=0), quotas)
        assert (shares <= counts).all()


def test_flights_sorted_by_class_score_as_they_do_locally(client, data_dir, tmp_path):
    table = pd.read_csv(data_dir / "open" / "flights.csv.gz").sample(frac=1, random_state=0)
    test, train = table[:60_000], table[60_000:].sort_values("target", kind="stable")
    train.to_parquet(tmp_path / "flights")
    ends = (np.array([0, *UNEVEN, 1]) * len(train)).astype(int)
    whole = dask.delayed(pd.read_parquet)(tmp_path / "flights")
    parts = dd.from_delayed([whole[start:stop] for start, stop in pairwise(ends)], train[:0])
    for estimator in AdaBoostClassifier(), RandomForestClassifier(4, max_depth=10):
        local = clone(estimator).set_params(random_state=0)
        spread = fit(clone(local), parts, "target", client=client)
        local.fit(train.drop(columns="target"), train["target"])
        result, others = (
            m.score(test.drop(columns="target"), test["target"]) for m in (spread, local)
        )
        assert result == pytest.approx(others, abs=0.003)


@pytest.mark.parametrize("bag_rows", [None, 200])
def test_a_worker_that_dies_changes_nothing(client, tmp_path, bag_rows):
    def die_on_the_second_reading(block):
        with suppress(FileExistsError):
            if (tmp_path / "read").exists():
                (tmp_path / "died").touch(exist_ok=False)
                os.kill(os.getpid(), 9)
        (tmp_path / "read").touch()
        return block

    X = np.random.default_rng(0).normal(size=(600, 3))
    y, forest = cut(X[:, 0] > X[:, 1]), RandomForestClassifier(4, random_state=0)
    calm = fit(clone(forest), cut(X), y, client=client, bag_rows=bag_rows)
    fatal = da.concatenate(
        [cut(X).blocks[:4], cut(X).blocks[4].map_blocks(die_on_the_second_reading, meta=X)]
    )
    fit(forest, fatal, y, client=client, bag_rows=bag_rows)
    assert (tmp_path / "died").exists()
    assert np.array_equal(forest.predict_proba(X), calm.predict_proba(X))


@pytest.mark.parametrize("bootstrap", [True, False])
def test_class_weights_shape_bags_that_are_drawn_across_partitions(client, bootstrap):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(3000, 4)), columns=list("abcd"))
    y = X["a"] + rng.normal(size=len(X)) > 1.8
    forest = RandomForestClassifier(
        30, class_weight="balanced", bootstrap=bootstrap, max_samples=300, random_state=0
    )
    spread = fit(clone(forest), cut(X), cut(y), client=client, bag_rows=500)
    share = forest.fit(X, y).predict(X).mean()
    assert spread.predict(X).mean() == pytest.approx(share, abs=0.04)
    assert share > 2 * y.mean()


@pytest.mark.parametrize(
    ("estimator", "option", "bag_rows"),
    [
        (RandomForestClassifier(2), "balanced_sampling", 100),
        (ExtraTreesRegressor(2), "keep_targets", 100),
        (AdaBoostClassifier(), "balanced_sampling", None),
    ],
)
def test_options_that_need_all_rows_are_refused(client, estimator, option, bag_rows):
    X, y = few_valued(600, 2)
    estimator = clone(estimator).set_params(**{option: True})
    with pytest.raises(ValueError, match=option):
        fit(estimator, cut(X), cut(pd.Series(pd.factorize(y)[0])), client=client, bag_rows=bag_rows)
