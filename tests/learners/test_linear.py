import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.feature_selection import RFE
from sklearn.linear_model import Lasso, LogisticRegression
from sklearn.metrics import log_loss

from cobblers import LinearClassifier, LinearRegressor
from reference.learners import ridge, ridge_leave_one_out_error
from reference.problems import SEEDS, pick


def problem(rng, n_rows, n_columns, n_classes=0):
    X = rng.normal(size=(n_rows, n_columns)) + rng.normal(size=(n_rows, 1))
    scores = X[:, :3] @ rng.normal(size=(3, n_classes or 1))
    scores += rng.gumbel(size=scores.shape)
    return X, scores.argmax(axis=1) if n_classes else scores[:, 0], rng.lognormal(size=n_rows)


def inputs_of(model, X):
    return model._fitted.read(X, "it")


@pytest.mark.parametrize("seed", SEEDS)
def test_ridge_solves_the_normal_equations_at_the_best_alpha(seed):
    rng = np.random.default_rng(seed)
    X, y, weights = problem(rng, 30, pick(rng, 3, 12, 45))
    model = LinearRegressor().fit(X, y, weights)
    inputs, alpha = inputs_of(model, X), model.alpha_
    found = np.append(model.input_coef_, model.intercept_)
    assert_allclose(found, ridge(inputs, y, weights, alpha), atol=1e-5)
    errors = [ridge_leave_one_out_error(inputs, y, weights, alpha * k) for k in (1, 0.1, 10)]
    assert errors[0] <= min(errors) * 1.002


@pytest.mark.parametrize("penalty", ["ridge", "lasso"])
@pytest.mark.parametrize(
    "shape", [(80, 5, 2), (30, 50, 2), (90, 6, 4), (900, 4, 3), (150, 110, 5)], ids=str
)
def test_logistic_regression_meets_the_conditions_for_a_minimum(penalty, shape):
    X, y, weights = problem(np.random.default_rng(0), *shape)
    model = LinearClassifier(penalty, alpha=2.0).fit(X, y, weights)
    residuals = (model.predict_proba(X) - (y[:, None] == model.classes_)).T * weights
    slopes = model.input_coef_
    gradient = residuals[-len(slopes) :] @ inputs_of(model, X)
    if penalty == "ridge":
        gradient += 2 * slopes
    else:
        assert (slopes == 0).any()
        gradient += np.where(slopes == 0, -gradient.clip(-2, 2), 2 * np.sign(slopes))
    assert_allclose(gradient, 0, atol=0.2)
    assert_allclose(residuals.sum(axis=1), 0, atol=0.2)


def test_alpha_means_what_it_does_in_scikit_learn():
    X, y, weights = problem(np.random.default_rng(0), 200, 8)
    model = LinearRegressor("lasso", alpha=0.1).fit(X, y, weights)
    theirs = Lasso(0.1, tol=1e-10).fit(inputs_of(model, X), y, weights)
    assert_allclose(model.input_coef_[0], theirs.coef_, atol=1e-3)
    model = LinearClassifier(alpha=20).fit(X, y > 0, weights)
    theirs = LogisticRegression(C=1 / 20, tol=1e-10).fit(inputs_of(model, X), y > 0, weights)
    assert_allclose(model.input_coef_, theirs.coef_, atol=2e-3)


@pytest.mark.parametrize("penalty", ["ridge", "lasso"])
@pytest.mark.parametrize("n_classes", [1, 2, 4])
def test_the_chosen_alpha_is_nearly_the_best(penalty, n_classes):
    X, y, _ = problem(np.random.default_rng(0), 3200, 30, n_classes)
    y = y if n_classes > 1 else np.arange(len(y)) % 2  # nothing to learn

    def loss(alpha):
        model = LinearClassifier(penalty, alpha=alpha).fit(X[:200], y[:200])
        return log_loss(y[200:], model.predict_proba(X[200:]))

    assert loss("auto") < 1.05 * min(map(loss, 10.0 ** np.arange(-1, 4, 0.5)))


def test_small_differences_between_collinear_columns_are_kept():
    rng = np.random.default_rng(0)
    detail = rng.normal(size=(300, 10))
    X, y = rng.uniform(size=(300, 1)) + 1e-4 * detail, detail[:, 0] - detail[:, 1]
    assert LinearRegressor().fit(X[:100], y[:100]).score(X[100:], y[100:]) > 0.999


def test_only_an_infinite_reach_extrapolates_in_a_line():
    X = np.arange(20.0)[:, None]
    assert LinearRegressor("none", reach=math.inf).fit(X, 2 * X[:, 0]).predict([[1e6]]) == (
        pytest.approx(2e6)
    )
    assert LinearRegressor("none").fit(X, 2 * X[:, 0]).predict([[1e6]]) < 300


@pytest.mark.filterwarnings("error")
def test_separable_classes_need_no_penalty():
    X = np.arange(20.0)[:, None]
    assert LinearClassifier("none").fit(X, X[:, 0] > 6).score(X, X[:, 0] > 6) == 1


def test_scikit_learn_can_select_columns_by_the_slopes():
    noise = np.random.default_rng(0).normal(size=(100, 4))
    X = np.column_stack([np.ones(100), noise[:, :3] * [1e-3, 1e3, 1]])
    y = 3 * noise[:, 0] - noise[:, 2] + noise[:, 3] / 100
    shares = LinearRegressor().fit(X, y).feature_importances_
    assert_allclose(shares, [0, 0.75, 0, 0.25], atol=0.04)
    selector = RFE(LinearClassifier(alpha=1.0), n_features_to_select=2).fit(X, y > 0)
    assert selector.support_.tolist() == [False, True, False, True]


@pytest.mark.parametrize("size", [1e7, 1e12])
def test_a_huge_row_of_little_weight_does_not_hide_the_others_in_a_wide_table(size):
    X, y, weights = problem(np.random.default_rng(0), 30, 80)
    X[0], weights[0] = X[0] * size, size**-2
    wide = LinearRegressor(alpha=1.0, reach=math.inf).fit(X, y, weights)
    inputs = wide._fitted.read(X, "the model")
    centred = inputs - np.average(inputs, 0, weights), y - np.average(y, weights=weights)
    system = centred[0].T * weights @ centred[0] + np.eye(80)
    slopes = np.linalg.solve(system, centred[0].T * weights @ centred[1])
    assert_allclose(wide.predict(X[1:]) - y[1:], (centred[0] @ slopes - centred[1])[1:], atol=1e-6)
