import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss

import cobblers
from cobblers import NetClassifier, NetRegressor
from cobblers.learners import base
from cobblers.learners.encoder import Encoder
from storage.onnx_runs import run


def arm(n_rows, seed=0):
    """The distance from the tip of an arm of four links to a point."""
    angles = np.random.default_rng(seed).uniform(-2, 2, (n_rows, 4))
    return angles, np.abs(np.exp(1j * angles.cumsum(axis=1)).sum(axis=1) - 1j)


def shops(n_rows, n_shops, seed=0):
    rng, effects = np.random.default_rng(seed), np.random.default_rng(9).normal(size=n_shops)
    shop, size = rng.integers(n_shops, size=n_rows), rng.normal(size=n_rows)
    size[rng.random(n_rows) < 0.1] = np.nan
    X = pd.DataFrame({"shop": [f"s{each}" for each in shop], "size": size})
    return X, effects[shop] + np.nan_to_num(np.sin(2 * size), nan=2)


def test_it_learns_a_smooth_function_far_better_than_trees():
    (X, y), new = arm(1500), arm(1000, 1)
    trees = cobblers.HistGradientBoostingRegressor().fit(X, y)
    assert 1 - NetRegressor(random_state=0).fit(X, y).score(*new) < (1 - trees.score(*new)) / 10


def test_on_random_labels_it_stays_near_the_shares():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(2400, 20)), rng.random(2400) < 0.3
    model = NetClassifier(random_state=0).fit(X[:400], y[:400])
    chance = log_loss(y[400:], np.full(2000, 0.3))
    assert log_loss(y[400:], model.predict_proba(X[400:])) < 1.04 * chance


@pytest.fixture(scope="module")
def embedded():
    return NetRegressor(effort=0.3, random_state=0).fit(*shops(6000, 300))


def test_hundreds_of_levels_are_learned_and_a_new_one_counts_as_missing(embedded):
    assert embedded.score(*shops(1000, 300, 1)) > 0.95
    new, missing = embedded.predict(pd.DataFrame({"shop": ["new", None], "size": 0.0}))
    assert new == missing == pytest.approx(0, abs=0.5)


def test_sines_and_embeddings_are_saved_and_exported(embedded, tmp_path):
    X, shape = shops(200, 400, 1)[0], embedded._fitted.function.shape
    assert shape.n_periodic
    assert len(shape.n_levels)
    assert_allclose(run(embedded, X)["prediction"], embedded.predict(X), atol=1e-4)
    cobblers.save(embedded, tmp_path / "net")
    assert_array_equal(cobblers.load(tmp_path / "net").predict(X), embedded.predict(X))


@pytest.mark.parametrize(
    "change",
    [
        lambda shape: {"sources": shape.sources + 1},
        lambda shape: {"sources": shape.sources - 1},
        lambda shape: {"sources": shape.sources[::-1].copy()},
        lambda shape: {"n_levels": shape.n_levels + np.array([-1, 1, 0, 0])},
        lambda shape: {"sizes": shape.sizes * 10**9},
        lambda shape: {"n_periodic": 32},
    ],
)
def test_a_file_whose_shape_would_lead_a_kernel_astray_is_refused(embedded, change, tmp_path):
    fitted = embedded._fitted
    shape = replace(fitted.function.shape, **change(fitted.function.shape))
    damaged = NetRegressor().adopt(replace(fitted, function=replace(fitted.function, shape=shape)))
    with pytest.raises(ValueError, match="a net"):  # noqa: PT012 (saving may check it too)
        cobblers.save(damaged, tmp_path / "net")
        cobblers.load(tmp_path / "net")


def test_predicting_needs_no_scikit_learn():
    code = "import sys, cobblers.learners.net.function; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_rows_answer_does_not_depend_on_its_batch(embedded):
    X = shops(70, 300, 2)[0]
    assert_array_equal(
        embedded.predict(X)[-3:], [embedded.predict(X[at:][:1])[0] for at in (67, 68, 69)]
    )


def test_only_the_ratios_of_weights_matter():
    X, y = np.zeros((400, 1)), np.arange(400) % 2
    for scale in (1e-9, 1e9):
        model = NetClassifier(3, random_state=0).fit(X, y, scale * (1 + 3 * y))
        assert model.predict_proba(X[:1])[0, 1] == pytest.approx(0.8, abs=0.02)


@pytest.mark.parametrize(("offset", "scale"), [(1e12, 1), (0, 1e140), (0, 1e-140)])
def test_labels_of_any_size_are_learned_and_bound_the_answers(offset, scale):
    X = np.linspace(-1, 1, 200)[:, None]
    y = offset + scale * X[:, 0]
    model = NetRegressor(8, random_state=0).fit(X, y)
    assert_allclose((model.predict(X) - offset) / scale, X[:, 0], atol=0.05)
    assert_array_equal(
        model.predict([[-1e300], [1e300]]).clip(y[0], y[-1]), model.predict([[-1e300], [1e300]])
    )


def test_max_iter_counts_epochs_and_effort_buys_more():
    X, y = arm(640)
    assert NetRegressor(3, max_iter=7).fit(X, y).n_iter_ == 7
    usual, more = (NetRegressor(3, effort=each).fit(X, y).n_iter_ for each in (1, 3))
    assert more == pytest.approx(3 * usual, rel=0.02)


def test_progress_is_reported_often_and_can_end_the_fit(monkeypatch):
    seen = []

    def report(done):
        seen.append(done)
        if len(seen) == 3:
            raise TimeoutError

    monkeypatch.setattr(base, "progress", contextmanager(lambda *_: (yield report)))
    with pytest.raises(TimeoutError):
        NetRegressor(effort=200, early_stopping=False).fit(*arm(500))
    assert max(seen) <= 1


def test_bagged_nets_share_one_encoding_and_do_not_depend_on_threads(monkeypatch):
    (X, y), calls, learn = shops(300, 20), [], Encoder.learn
    monkeypatch.setattr(Encoder, "learn", lambda *a, **k: calls.append(1) or learn(*a, **k))
    one, two = (
        cobblers.BaggingRegressor(NetRegressor(3), 4, n_jobs=n_jobs, random_state=0).fit(X, y)
        for n_jobs in (1, 2)
    )
    assert len(calls) == 2
    assert_array_equal(one.predict(X), two.predict(X))


def test_boosting_lifts_nets_of_one_unit():
    X = np.random.default_rng(0).normal(size=(1500, 2))
    y = np.hypot(*X.T) > 1.2
    model = cobblers.AdaBoostClassifier(NetClassifier(1), n_estimators=30, random_state=0)
    first, *_, last = model.fit(X[:1000], y[:1000]).staged_score(X[1000:], y[1000:])
    assert first < 0.8 < 0.9 < last


@pytest.mark.parametrize(
    "wrong", [{"hidden_layer_sizes": (4, 0)}, {"activation": "step"}, {"effort": 0}]
)
def test_a_wrong_parameter_is_named(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        NetRegressor(**wrong).fit(*arm(20))


@pytest.mark.parametrize("n_rows", [6, 600])
def test_a_class_without_weight_gets_no_probability(n_rows):
    X, y = arm(n_rows)[0], np.arange(n_rows) % 3
    model = NetClassifier(effort=0.05, random_state=0).fit(X, y, 1.0 * (y != 1))
    assert_array_equal(model.predict_proba(X).any(axis=0), [True, False, True])
