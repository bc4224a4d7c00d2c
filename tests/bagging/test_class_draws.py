"""Weights that favour a class shape the draw, and every row is still out of bag at times."""

import numpy as np
import pytest
import sklearn.ensemble
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.utils.class_weight import compute_sample_weight

import cobblers
from cobblers.bagging.class_draws import chances_in_bag, draw_bag, draw_rates


def rare_class(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 8))
    return X, (X[:, 0] + X[:, 1] + 1.5 * rng.normal(size=n_rows) > 3).astype(int)


X, Y = rare_class(1500, 0)
LATER_X, LATER_Y = rare_class(6000, 1)
BALANCED = compute_sample_weight("balanced", Y)
NOISE = np.random.default_rng(2).uniform(0.5, 2, len(Y))


@pytest.mark.filterwarnings("ignore:When fitting BaggingClassifier")
@pytest.mark.parametrize(
    ("name", "settings", "weights"),
    [
        ("RandomForest", {"class_weight": "balanced"}, None),
        ("RandomForest", {"class_weight": "balanced", "min_samples_leaf": 5}, None),
        ("RandomForest", {"class_weight": "balanced", "max_samples": 0.3}, None),
        ("RandomForest", {"class_weight": {0: 1, 1: 20}, "max_samples": 0.2}, None),
        ("RandomForest", {"class_weight": "balanced_subsample", "min_samples_leaf": 5}, None),
        ("RandomForest", {"class_weight": "balanced_subsample"}, BALANCED),
        ("RandomForest", {"min_samples_leaf": 3}, BALANCED * NOISE),
        ("ExtraTrees", {"class_weight": "balanced", "bootstrap": True}, None),
        ("Bagging", {}, BALANCED),
        ("Bagging", {"bootstrap": False, "max_samples": 0.3}, BALANCED),
    ],
)
def test_recall_is_that_of_scikit_learn(name, settings, weights):
    def recall(source):
        model = getattr(source, f"{name}Classifier")(n_estimators=60, random_state=0, **settings)
        return model.fit(X, Y, sample_weight=weights).predict(LATER_X[LATER_Y == 1]).mean()

    assert recall(cobblers) == pytest.approx(recall(sklearn.ensemble), abs=0.06)


@pytest.mark.parametrize("groups", [None, np.arange(len(Y)) // 3])
@pytest.mark.parametrize("settings", [{}, {"bootstrap": False, "max_samples": 0.5}])
def test_every_rare_row_has_an_out_of_bag_answer(settings, groups):
    forest = cobblers.RandomForestClassifier(
        class_weight={0: 1, 1: 1000}, max_depth=2, oob_score=True, random_state=0, **settings
    ).fit(X, Y, groups=groups)
    assert not np.isnan(forest.oob_decision_function_).any()
    counts = np.array([np.bincount(bag, minlength=len(Y)) for bag in forest.estimators_samples_])
    assert counts[:, Y == 1].mean() > 2 * counts[:, Y == 0].mean()
    if groups is not None:
        assert_array_equal(counts[:, ::3], counts[:, 1::3])


@pytest.mark.parametrize("settings", [{}, {"bootstrap": False, "max_samples": 0.3}])
def test_each_class_keeps_its_share_of_the_weight(settings):
    bagging = cobblers.BaggingClassifier(DummyClassifier(), 40, random_state=0, **settings)
    assert_allclose(bagging.fit(X, Y, BALANCED).predict_proba(X[:1]), 0.5, atol=0.01)


@pytest.mark.parametrize("replace", [True, False])
def test_rows_are_in_bags_as_often_as_their_rates_say(replace):
    rates = draw_rates(np.repeat([1.0, 4, 50], [700, 250, 50]), 0.4, replace, 1.0)
    chances = chances_in_bag(rates)
    n_draws = round((rates if replace else chances).sum())
    bags = np.array([draw_bag(rates, n_draws, replace, seed) for seed in range(200)])
    assert_array_equal(bags.sum(axis=1), n_draws)
    for rate in np.unique(rates):
        assert_allclose((bags[:, rates == rate] > 0).mean(), chances[rates == rate], rtol=0.04)


def test_weights_that_favour_no_class_leave_the_bags_even():
    forest = cobblers.RandomForestClassifier(3, random_state=0)
    plain, weighted = (clone(forest).fit(X, Y, weights) for weights in (None, NOISE))
    assert_array_equal(weighted.estimators_samples_, plain.estimators_samples_)


def test_the_bags_survive_threads_a_warm_start_and_a_file(tmp_path):
    forest = cobblers.RandomForestClassifier(6, class_weight="balanced", random_state=0)
    grown = clone(forest).set_params(n_estimators=2, warm_start=True, n_jobs=2).fit(X, Y)
    cobblers.save(grown.set_params(n_estimators=6).fit(X, Y), tmp_path / "forest.cobblers")
    loaded = cobblers.load(tmp_path / "forest.cobblers")
    assert_array_equal(loaded.estimators_samples_, forest.fit(X, Y).estimators_samples_)
    assert_array_equal(loaded.predict_proba(X), forest.predict_proba(X))
    assert [tree.tree_.n_node_samples[0] for tree in loaded] == [
        len(set(bag)) for bag in loaded.estimators_samples_
    ]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("heavy", [1e-100, 1e100])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"max_samples": 1},
        {"max_samples": 60.0},
        {"bootstrap": False, "max_samples": 1},
        {"bootstrap": False, "max_samples": 39},
    ],
)
def test_extreme_weights_and_sizes_give_usable_bags(settings, heavy, tmp_path):
    y = np.column_stack([np.arange(40) == 0, np.arange(40) % 2])
    class_weight = [{0: 1, 1: heavy}, {0: 1, 1: 2}]
    forest = cobblers.RandomForestClassifier(3, class_weight=class_weight, **settings)
    cobblers.save(forest.fit(X[:40], y), tmp_path / "forest.cobblers")
    loaded = cobblers.load(tmp_path / "forest.cobblers")
    assert all(0 < len(bag) < 10_000 for bag in loaded.estimators_samples_)
    assert_allclose(np.sum(loaded.predict_proba(X[:40]), axis=2), 1)
