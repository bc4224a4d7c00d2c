import numpy as np
import pytest
from numpy.testing import assert_allclose

from cobblers import NeighborsClassifier, NeighborsRegressor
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
