"""Regression forests' quantiles."""

import pickle
from statistics import NormalDist

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import ensemble
from sklearn.base import clone

import cobblers
from cobblers import ExtraTreesRegressor, RandomForestRegressor
from cobblers.bagging.quantiles import tree_quantile
from reference.problems import SEEDS, draw_problem, draw_tree_settings, pick
from reference.quantiles import leaf_weights, weighted_quantile

QUANTILES = [0, 0.05, 0.5, 0.9, 1]
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(400, 3))
Y = np.exp(X[:, 0] / 2 + RANDOM.normal(size=400))


def across_trees(answers):
    return np.quantile(answers, QUANTILES, axis=0, method="hazen").T


@pytest.mark.parametrize("seed", SEEDS)
def test_each_tree_answers_with_its_quantile_of_the_leaf(seed):
    rng = np.random.default_rng(seed)
    kind, settings = (
        pick(rng, RandomForestRegressor, ExtraTreesRegressor),
        draw_tree_settings(rng, False),
    )
    X, y, weights, new = draw_problem(rng, False)
    forest = kind(5, keep_targets=True, random_state=seed, **settings).fit(X, y, weights)
    shares = leaf_weights(forest, X, weights, new)
    # Rounding may go either way where a share ends at the very quantile.
    low, high = (
        across_trees([weighted_quantile(y, s, tree_quantile(t) + e) for t, s in enumerate(shares)])
        for e in (-1e-9, 1e-9)
    )
    found, slack = forest.predict(new, QUANTILES), 1e-12 * abs(y).max()
    assert ((low - slack <= found) & (found <= high + slack)).all()
    assert (np.diff(found) >= 0).all()
    plain = clone(forest).set_params(keep_targets=False).fit(X, y, weights)
    assert_array_equal(plain.predict(new), forest.predict(new))
    estimated, used = plain.predict(new, QUANTILES), y if weights is None else y[weights > 0]
    assert used.min() - slack <= estimated.min() <= estimated.max() <= used.max() + slack


def test_many_trees_give_the_weighted_distribution_of_the_neighbours():
    weights = RANDOM.lognormal(size=len(Y))
    forest = RandomForestRegressor(400, min_samples_leaf=40, keep_targets=True, random_state=0)
    shares = leaf_weights(forest.fit(X, Y, weights), X, weights, X[:20]).mean(axis=0)
    for quantile in 0.1, 0.5, 0.9:
        found = forest.predict(X[:20], quantile)
        assert (weighted_quantile(Y, shares, quantile - 0.05) <= found).all()
        assert (found <= weighted_quantile(Y, shares, quantile + 0.05)).all()


def test_full_trees_need_no_kept_targets():
    plain, kept = (ExtraTreesRegressor(9, keep_targets=on, random_state=0) for on in (False, True))
    found = plain.fit(X, Y).predict(X + 0.1, QUANTILES)
    assert_array_equal(found, kept.fit(X, Y).predict(X + 0.1, QUANTILES))
    assert_allclose(found, across_trees(plain.member_predictions(X + 0.1).T))


@pytest.mark.parametrize(
    "settings",
    [{}, {"criterion": "poisson"}, {"criterion": "absolute_error"}, {"monotonic_cst": [1]}, None],
)
def test_without_kept_targets_a_leaf_is_normal(settings):
    X, y = np.repeat([[0.0], [1.0]], 300, axis=0), np.random.default_rng(0).normal(size=600)
    y = np.where(X[:, 0], 200 + 5 * y, 100 + y)
    if settings is None:
        forest = cobblers.from_sklearn(ensemble.ExtraTreesRegressor(60).fit(X, y))
    else:
        forest = ExtraTreesRegressor(60, **settings).fit(X, y)
    found = forest.predict([[0], [1]], [0.1, 0.5, 0.9])
    for quantiles, leaf in zip(found, np.split(y, 2), strict=True):
        wanted = list(map(NormalDist(leaf.mean(), leaf.std()).inv_cdf, [0.1, 0.5, 0.9]))
        assert_allclose(quantiles, wanted, atol=0.2 * leaf.std())


@pytest.mark.parametrize("keep_targets", [False, True])
def test_quantiles_survive_files_threads_and_warm_starts(keep_targets, tmp_path):
    forest = RandomForestRegressor(8, min_samples_leaf=9, keep_targets=keep_targets, random_state=0)
    wanted = forest.fit(X, Y).predict(X, QUANTILES)
    cobblers.save(forest, tmp_path / "forest.cobblers")
    warm = clone(forest).set_params(n_estimators=3, warm_start=True, n_jobs=2).fit(X, Y)
    assert_array_equal(forest.with_members(range(3)).predict(X, 0.3), warm.predict(X, 0.3))
    for other in (
        cobblers.load(tmp_path / "forest.cobblers"),
        pickle.loads(pickle.dumps(forest)),
        warm.set_params(n_estimators=8).fit(X, Y),
    ):
        assert_array_equal(other.predict(X, QUANTILES), wanted)
    assert_array_equal(forest.predict(sparse.coo_array(X), QUANTILES), wanted)
    warm.set_params(n_estimators=9, keep_targets=not keep_targets).fit(X, Y)
    cobblers.save(warm, tmp_path / "mixed.cobblers")
    mixed = cobblers.load(tmp_path / "mixed.cobblers")
    assert_array_equal(mixed.with_members(range(8)).predict(X, QUANTILES), wanted)


def test_several_outputs_need_kept_targets():
    forest, both = RandomForestRegressor(5, min_samples_leaf=9), np.column_stack([Y, 2 * Y])
    with pytest.raises(ValueError, match="keep_targets=True"):
        forest.fit(X, both).predict(X, 0.5)
    found = forest.set_params(keep_targets=True).fit(X, both).predict(X, QUANTILES)
    assert found.shape == (len(X), 2, len(QUANTILES))
    assert_allclose(found[:, 1], 2 * found[:, 0])
    assert_array_equal(forest.predict(X, 0.5), found[..., 2])


@pytest.mark.parametrize("bad", [[], 50, [-0.1], [np.nan], "mean", [[0.5]], True, [0.1, [0.2]]])
def test_bad_quantiles_are_refused(bad):
    with pytest.raises(ValueError, match="quantiles must be"):
        RandomForestRegressor(2).fit(X, Y).predict(X, bad)
