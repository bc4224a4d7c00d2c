"""Each loss against finite differences, scikit-learn's values, and a plain search."""

import numpy as np
import pytest
from sklearn import metrics

from cobblers.boosting.losses import LOSSES
from cobblers.boosting.losses.quantile import group_quantiles, one_group
from cobblers.boosting.newton import Newton
from cobblers.boosting.protocol import TargetSummary
from cobblers.columns.task import read_rows
from cobblers.kernels.boost.newton import Gradients
from reference.boosting import weighted_quantile

N_ROWS = 64
PARAMETERS = {"huber": (0.9, 0.7), "quantile": (0.8,), "tweedie": (1.3,), "log_loss": (1e12,)}
CASES = [(name, 1) for name in LOSSES] + [("log_loss", 4)]


def make(name):
    return LOSSES[name](*PARAMETERS.get(name, ()))


def draw(name, n_columns, n_rows=N_ROWS):
    random = np.random.default_rng(0)
    y = random.lognormal(size=n_rows)
    if name in ("log_loss", "exponential"):
        y = random.integers(max(n_columns, 2), size=n_rows).astype(float)
    elif name in ("poisson", "tweedie"):
        y[::3] = 0
    return y, random.lognormal(size=n_rows), random.normal(size=(n_columns, n_rows))


def evaluate(loss, y, weights, scores):
    arrays = Gradients(
        y, weights, scores, np.zeros_like(scores), np.tile(weights, (len(scores), 1))
    )
    return loss.set_newton_steps(arrays, 0, len(y)), arrays


@pytest.mark.parametrize(("name", "n_columns"), CASES)
def test_steps_and_weights_equal_finite_differences(name, n_columns):
    loss, (y, weights, scores) = make(name), draw(name, n_columns)
    middle, arrays = evaluate(loss, y, weights, scores)
    factor = 2 if name == "squared_error" else 1  # its sum has no half
    for place in np.ndindex(scores.shape):
        shift = np.zeros_like(scores)
        shift[place] = 1e-4
        up, down = (evaluate(loss, y, weights, scores + s)[0] for s in (shift, -shift))
        descent = factor * arrays.steps[place] * arrays.weights[place]
        assert descent == pytest.approx((down - up) / 2e-4, rel=1e-5, abs=1e-7)
        curvature = (up - 2 * middle + down) / 1e-8 / factor
        expected = weights[place[1]] if loss.refits_leaves else curvature
        if name == "tweedie":  # at least its mean over y
            expected = max(expected, weights[place[1]] * np.exp(scores[place] * (2 - loss.power)))
        assert arrays.weights[place] == pytest.approx(expected, rel=1e-3, abs=5e-5)


def huber(y, predicted, sample_weight):
    sizes = np.abs(y - predicted)
    return np.average(
        np.where(sizes < 0.7, sizes**2 / 2, 0.7 * (sizes - 0.35)), None, sample_weight
    )


def exponential(y, shares, sample_weight):
    right = shares[np.arange(len(y)), y.astype(int)]
    return np.average(np.sqrt((1 - right) / right), None, sample_weight)


def half_deviance(power):
    return lambda *data, **weights: metrics.mean_tweedie_deviance(*data, power=power, **weights) / 2


METRICS = {
    "squared_error": metrics.mean_squared_error,
    "absolute_error": metrics.mean_absolute_error,
    "huber": huber,
    "quantile": lambda *data, **weights: metrics.mean_pinball_loss(*data, alpha=0.8, **weights),
    "poisson": half_deviance(1),
    "gamma": half_deviance(2),
    "tweedie": half_deviance(1.3),
    "log_loss": metrics.log_loss,
    "exponential": exponential,
}


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(("name", "n_columns"), CASES)
def test_values_equal_the_metrics_of_scikit_learn(name, n_columns, is_weighted):
    loss, (y, weights, scores) = make(name), draw(name, n_columns, 9000)
    weights = weights if is_weighted else np.ones_like(y)

    def both(scores):
        predicted = loss.link.inverse(scores.T).squeeze()
        ours = evaluate(loss, y, weights, scores)[0] / weights.sum()
        return np.array([ours, METRICS[name](y, predicted, sample_weight=weights)])

    # A deviance has a further term in y alone.
    ours, theirs = both(scores) - both(scores * 0) * (name in ("poisson", "gamma", "tweedie"))
    assert ours == pytest.approx(theirs, rel=1e-11)


@pytest.mark.parametrize(("name", "n_columns"), [case for case in CASES if case[0] != "huber"])
def test_no_constant_beats_the_baseline(name, n_columns):
    loss, (y, weights, scores) = make(name), draw(name, n_columns)
    classify = name in ("log_loss", "exponential")
    task, rows = read_rows(scores.T, y, weights, None, classify=classify, multi_output=False)
    baseline = loss.baseline(TargetSummary.of(task, np.arange(sum(map(len, task.classes))), rows))
    least = evaluate(loss, y, weights, scores * 0 + baseline[:, None])[0]
    for shift in np.random.default_rng(0).normal(0, 0.01, (10, n_columns)):
        assert evaluate(loss, y, weights, scores * 0 + (baseline + shift)[:, None])[0] > least


@pytest.mark.parametrize("target", [1e-150, 1.0, 1e150])
@pytest.mark.parametrize("name", ["poisson", "gamma", "tweedie", "log_loss", "exponential"])
def test_extreme_scores_give_finite_steps(name, target):
    y = np.full(8, 1.0 if name in ("log_loss", "exponential") else target)
    scores = np.array([[-1e30, -800, -345, 0, 40, 345, 800, 1e30]])
    summed, arrays = evaluate(make(name), y, np.ones(8), scores)
    assert np.isfinite([summed, *arrays.steps[0], *arrays.weights[0]]).all()
    assert (arrays.weights > 0).all()
    assert np.isfinite(make(name).link.inverse(scores.T)).all()


@pytest.mark.parametrize("seed", range(60))
def test_quantiles_equal_those_of_a_sort(seed):
    random = np.random.default_rng(seed)
    size = int(random.choice([1, 2, 7, 20, 300]))
    values = random.normal(size=size).round(random.choice([0, 1, 9]))
    values = np.sort(values) if seed % 5 == 0 else values
    weights = random.integers(1, 4, size) / 10 if seed % 2 else np.ones(size)
    for quantile in (1e-20, 0.1, 0.25, 0.5, 0.9, 1 - 1e-15):
        [found] = group_quantiles(one_group(values, weights), quantile)
        assert found == weighted_quantile(values, weights, quantile)


def state_of(loss, y, weights):
    rows = read_rows(y[:, None], y, weights, None, classify=False, multi_output=False)[1]
    return Newton(np.array([0.5]), loss, 0, 0.1, 0.5, tracks_out_of_bag=True).start(rows)


@pytest.mark.parametrize("name", ["absolute_error", "quantile", "huber"])
def test_leaves_take_the_best_value_for_their_drawn_rows(name):
    (y, weights, _), random = draw(name, 1, 203), np.random.default_rng(1)
    leaf_index, drawn = random.integers(5, size=203, dtype=np.int32), random.random(203) < 0.6
    found = state_of(make(name), y, weights).leaf_values(0, leaf_index, 6, drawn)
    delta = weighted_quantile(np.abs(y - 0.5), weights, 0.9)
    for leaf in range(5):
        inside = drawn & (leaf_index == leaf)
        residuals, own = y[inside] - 0.5, weights[inside]
        expected = weighted_quantile(residuals, own, 0.8 if name == "quantile" else 0.5)
        if name == "huber":
            expected += np.average((residuals - expected).clip(-delta, delta), weights=own)
        assert found[leaf] == pytest.approx(expected)
    assert found[5] == 0


def test_a_round_ends_with_the_losses_of_the_drawn_rows_and_of_the_others():
    y, weights, _ = draw("squared_error", 1, 70_001)  # more than a block
    drawn = np.random.default_rng(1).random(len(y)) < 0.6
    expected = [np.average((y[part] - 0.5) ** 2, None, weights[part]) for part in (drawn, ~drawn)]
    assert state_of(make("squared_error"), y, weights).end_round(drawn) == pytest.approx(expected)
