import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logit
from sklearn.datasets import make_friedman1
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error

from cobblers import KernelClassifier, KernelRegressor, LinearClassifier
from cobblers.learners.kernel.cells import overlapping_cells
from cobblers.learners.kernel.likelihood import likelihood_gradients
from cobblers.learners.kernel.search import Hyperparameters
from cobblers.learners.kernel.trainer import solve
from reference.learners import kernel_matrix, log_likelihood, process_mean
from reference.problems import SEEDS, pick


def draw(seed):
    rng = np.random.default_rng(seed)
    n_rows = pick(rng, 7, 40, 400)
    points, targets = rng.normal(size=(n_rows, 3)), rng.normal(size=(n_rows, pick(rng, 1, 3)))
    return rng, points, targets, rng.lognormal(size=n_rows), rng.uniform(0.1, 0.9)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_gradients_are_those_of_the_likelihood(seed):
    rng, points, targets, weights, roughness = draw(seed)
    found, move = (
        likelihood_gradients(points, targets, weights, roughness, 0.1),
        rng.normal(size=points.shape),
    )

    def at(by_points, by_roughness, by_noise):
        rough, noise = expit(logit(roughness) + by_roughness), 0.1 * np.exp(by_noise)
        return log_likelihood(points + by_points * move, targets, weights, rough, noise)

    expected = [(at(*step) - at(*-step)) / 2e-6 for step in 1e-6 * np.eye(3)]
    assert_allclose([np.vdot(found.by_points, move), *found[1:3]], expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(("noise", "tolerance"), [(1e-4, 1e-7), (0.1, 1e-3)])
@pytest.mark.parametrize("seed", SEEDS)
def test_a_cell_is_a_gaussian_process(seed, noise, tolerance):
    rng, points, targets, weights, roughness = draw(seed)
    points, new = points.astype(np.float32), rng.normal(size=(5, 3))
    kernel = Hyperparameters(np.ones(3), roughness, noise)
    coefficients, residuals = solve(points, targets, weights, kernel, 5)
    expected = process_mean(points, targets, weights, roughness, noise, new)
    assert_allclose(kernel_matrix(new, points, roughness) @ coefficients, expected, atol=tolerance)
    for row in range(-5, 0):
        others = (np.delete(each, row, axis=0) for each in (points, targets, weights))
        without = process_mean(*others, roughness, noise, points[[row]])
        assert_allclose(residuals[[row]], targets[[row]] - without, atol=tolerance)


def test_cells_hold_nearly_all_the_rows_that_they_answer():
    rng = np.random.default_rng(0)
    _, cells, homes = overlapping_cells(rng.normal(size=(3000, 4)), 400, rng)
    assert {len(cell) for cell in cells} == {400}
    assert sum((homes[cell] == place).sum() for place, cell in enumerate(cells)) > 2950


@pytest.mark.parametrize(("n_rows", "effort"), [(400, 1), (2500, 0.05)])
def test_it_learns_a_smooth_function_among_irrelevant_columns(n_rows, effort):
    X, y = make_friedman1(n_rows + 500, 20, noise=1, random_state=0)
    model = KernelRegressor(effort=effort, random_state=0).fit(X[500:], y[500:])
    assert (len(model._fitted.function.anchors) > 1) == (effort < 1)
    assert root_mean_squared_error(y[:500], model.predict(X[:500])) < 1.35


def test_it_finds_a_direction_that_no_column_has():
    X = np.random.default_rng(0).uniform(-1, 1, (1000, 8))
    y = np.sin(X.sum(axis=1) * 1.3)
    assert KernelRegressor(random_state=0).fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.98


@pytest.mark.parametrize("signal", [0, 3])
def test_its_probabilities_are_nearly_the_true_ones(signal):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 4))
    chances = expit(signal * np.sin(X[:, 0] * X[:, 1]) - 1)
    y = rng.random(3000) < chances
    found = KernelClassifier(random_state=0).fit(X[:800], y[:800]).predict_proba(X[800:])
    assert log_loss(y[800:], found) < log_loss(y[800:], chances[800:]) + 0.01 + 0.015 * signal


def test_it_ranks_a_class_of_a_dozen_rows_nearly_as_well_as_the_true_form():
    shortfalls = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(1300, 8)), np.arange(1300) % 25 == 0
        X[y, :2] += 1
        kernel, linear = (
            roc_auc_score(y[300:], model.fit(X[:300], y[:300]).predict_proba(X[300:])[:, 1])
            for model in (KernelClassifier(random_state=0), LinearClassifier())
        )
        shortfalls.append(linear - kernel)
    assert np.mean(shortfalls) < 0.05
