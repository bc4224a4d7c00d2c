import numpy as np
import pytest
from numpy.testing import assert_allclose

from cobblers import NeighborsClassifier, NeighborsRegressor
from cobblers.learners.neighbours.search import searcher
from reference.learners import neighbours_mean
from reference.problems import SEEDS, pick


@pytest.mark.parametrize("classify", [True, False])
@pytest.mark.parametrize("seed", SEEDS)
def test_it_follows_the_formula_whatever_the_ties(seed, classify):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(120, 3)).round(pick(rng, 0, 3)), rng.integers(3, size=100)
    weights, kind = rng.lognormal(size=100), NeighborsClassifier if classify else NeighborsRegressor
    model = kind(pick(rng, 1, 7, "auto")).fit(X[:100], y, weights)
    inputs, targets = model._fitted.read(X, "it"), np.eye(3)[y] if classify else y
    settings = model.n_neighbors_, model._fitted.function.smoothing
    expected = [neighbours_mean(inputs[:100], targets, weights, *settings, row) for row in inputs]
    assert_allclose(model.predict_proba(X) if classify else model.predict(X), expected, atol=1e-8)


def test_only_a_signal_gets_confidence():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(600, 2))
    clear = NeighborsClassifier().fit(X[:500], np.sin(20 * X[:500, 0]) > 0)
    noisy = NeighborsClassifier().fit(X[:500], rng.random(500) < 0.5)
    assert clear.n_neighbors_ <= 16
    assert clear.predict_proba(X[500:]).max(axis=1).mean() > 0.85
    assert clear.predict_proba(X).min() > 0
    assert noisy.predict_proba(X[500:]).max() < 0.65


@pytest.mark.parametrize(("n_points", "n_inputs"), [(3001, 12), (9000, 3)])
@pytest.mark.parametrize("count", [2, 40])
def test_the_nearest_of_many_points_are_those_that_a_sort_finds(count, n_points, n_inputs):
    rng = np.random.default_rng(0)
    points, queries = rng.normal(size=(n_points, n_inputs)).round(1), rng.normal(size=(9, n_inputs))
    places, squares = searcher(points, 10**6)(queries, count)
    all_squares = ((queries[:, None] - points) ** 2).sum(axis=2)
    assert_allclose(squares, np.sort(all_squares)[:, :count], atol=1e-12)
    assert_allclose(np.take_along_axis(all_squares, places, axis=1), squares, atol=1e-12)
    assert all(len(set(own)) == count for own in places)
