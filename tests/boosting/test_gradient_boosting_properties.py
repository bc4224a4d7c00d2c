"""Gradient boosting on seeded tables and settings, and beside other fits."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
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
