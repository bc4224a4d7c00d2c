"""Gradient boosting on seeded tables and settings, and beside other fits."""

import multiprocessing
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import cobblers
from cobblers.boosting.losses import LOSSES
from reference.problems import SEEDS, draw_problem, pick


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("loss", LOSSES)
def test_a_warm_start_on_many_threads_equals_one_fit_on_one(loss, seed):
    rng = np.random.default_rng([seed, list(LOSSES).index(loss)])
    classify = loss in ("log_loss", "exponential")
    X, y, weights, new = draw_problem(rng, classify)
    if loss == "exponential":
        y = y == y[0]
    elif loss in ("poisson", "gamma", "tweedie"):
        y = np.abs(y) + 0.1
    family, rounds = pick(rng, ("", "n_estimators"), ("Hist", "max_iter"))
    kind = getattr(cobblers, f"{family}GradientBoosting{'Classifier' if classify else 'Regressor'}")
    model = kind(
        loss=loss,
        learning_rate=pick(rng, 0.1, 1.0, 1e-300),
        subsample=pick(rng, 1.0, 0.5, 0.001),
        l2_regularization=pick(rng, 0.0, 1.0, 1e300),
        max_features=pick(rng, None, 1, 0.5),
        max_depth=pick(rng, None, 1, 4),
        max_leaf_nodes=pick(rng, None, 2, 31),
        min_samples_leaf=pick(rng, 1, 5, 5000),
        interaction_cst=pick(rng, None, "pairwise", [[0]]),
        random_state=seed,
    )
    if family and not classify:
        model.set_params(quantile=0.8, max_bins=pick(rng, 2, 129, 255))
    whole = clone(model).set_params(n_jobs=1, **{rounds: 4}).fit(X, y, weights)
    model.set_params(n_jobs=7, warm_start=True, **{rounds: 2}).fit(X, y, weights)
    model.set_params(**{rounds: 4}).fit(X, y, weights)
    method = "decision_function" if classify else "predict"
    assert_array_equal(getattr(model, method)(new), getattr(whole, method)(new))


@pytest.mark.parametrize("loss", ["absolute_error", "huber", "poisson"])
def test_threads_share_the_loss_and_the_leaves_of_many_rows(loss):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(140_001, 2))
    y, weights = rng.poisson(np.exp(X[:, 0])), rng.random(len(X))
    model = cobblers.GradientBoostingRegressor(
        loss=loss, n_estimators=3, subsample=0.7, random_state=0
    )
    one, three = (clone(model).set_params(n_jobs=n).fit(X, y, weights) for n in (1, 3))
    assert_array_equal(one.train_score_, three.train_score_)
    assert_array_equal(one.predict(X[:500]), three.predict(X[:500]))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", ["HistGradientBoostingRegressor", "DecisionTreeRegressor"])
def test_a_frame_of_one_float_type_gives_the_model_of_any_other_frame(kind, dtype):
    cells = np.random.default_rng(0).normal(size=(23_000, 4)).astype(dtype)
    cells[:, 1] *= 2.0**60
    cells[::7, 2], cells[:, 3] = np.nan, np.nan
    y, alike = cells[:, 0] * cells[:, 1] + np.isnan(cells[:, 2]) * 2.0**60, pd.DataFrame(cells)
    mixed = alike.astype({3: np.float16})
    model = getattr(cobblers, kind)(max_depth=4, random_state=0)
    first, second = (clone(model).fit(X, y).predict(alike * 1.001) for X in (alike, mixed))
    assert_array_equal(first, second)
    alike.iloc[5:50, 2] = -np.inf
    with pytest.raises(ValueError, match="infinity"):
        model.fit(alike, y)


def test_a_fit_holds_no_copy_of_a_frame_of_floats():
    X = pd.DataFrame(np.random.default_rng(0).random((50_000, 100), np.float32))
    model = cobblers.HistGradientBoostingRegressor(max_iter=1, early_stopping=False, n_jobs=1)
    model.fit(X, X[0])  # loads the kernels
    tracemalloc.start()
    try:
        model.fit(X, X[0])
        assert tracemalloc.get_traced_memory()[1] < 1.2 * X.memory_usage().sum()
    finally:
        tracemalloc.stop()


def fit_on_threads(n_jobs):
    X = np.random.default_rng(0).normal(size=(20_000, 20))
    model = cobblers.HistGradientBoostingRegressor(max_iter=5, early_stopping=False, n_jobs=n_jobs)
    return model.fit(X, X[:, 0] * X[:, 1]).predict(X[:100])


def test_fits_at_the_same_time_do_not_meet():
    expected = fit_on_threads(1)
    with ThreadPoolExecutor(3) as pool:
        for found in pool.map(fit_on_threads, [2, 5, 40]):
            assert_array_equal(found, expected)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_starts_threads_of_its_own():
    expected = fit_on_threads(2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(fit_on_threads, [2]).get(120), expected)


def test_without_sampling_the_seed_does_not_change_a_model_of_many_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(17_000, 5))
    y = X[:, 0] + rng.normal(size=len(X)) > 0
    model = cobblers.HistGradientBoostingClassifier(max_iter=30, early_stopping=False)
    first, second = (clone(model).set_params(random_state=seed).fit(X, y) for seed in (0, 1))
    assert_array_equal(first.predict_proba(X), second.predict_proba(X))
