"""Very deep trees, very many levels, very many draws, Ctrl-C, and very many fits."""

import gc
import inspect
import pickle
import sys
import tracemalloc
from itertools import count

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.inspection import partial_dependence

import cobblers
from storage.specimens import ESTIMATOR_NAMES, assert_same, specimen, table


def assert_survives_every_format(model, X, feed, path):
    expected = model.predict(X)
    cobblers.save(model, path)
    for copy in (cobblers.load(path), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.predict(X), expected)
    onnxruntime = pytest.importorskip("onnxruntime")
    session = onnxruntime.InferenceSession(cobblers.to_onnx(model).SerializeToString())
    assert_allclose(session.run(None, feed)[0], expected, atol=1e-12)


def test_a_tree_thousands_of_levels_deep(tmp_path):
    X, y = np.arange(3000.0)[:, None], np.arange(3000) % 2
    model = cobblers.DecisionTreeRegressor().fit(X, y)
    assert model.get_depth() == 2999
    assert_array_equal(model.predict(X), y)
    assert model.decision_path(X[-1:]).nnz == 3000
    assert model.feature_importances_.tolist() == [1]
    assert model.to_text().count("value:") == 3000
    assert model.cost_complexity_pruning_path(X, y).impurities[-1] == pytest.approx(0.25)
    effect = partial_dependence(model, X, [0], custom_values={0: X[-2:, 0]})
    assert effect.average.tolist() == [[0, 1]]
    assert_survives_every_format(model, X, {"X": X}, tmp_path / "model")
    explainer = pytest.importorskip("shap").TreeExplainer(cobblers.to_shap(model))
    assert_allclose(explainer.shap_values(X[-2:]), [[-0.5], [0.5]])


@pytest.mark.parametrize(
    "model",
    [
        cobblers.AdaBoostClassifier(),
        cobblers.L2BoostRegressor(n_estimators=1, learning_rate=1.0),
    ],
    ids=repr,
)
def test_a_category_of_100_000_levels(model, tmp_path):
    levels = np.array([f"L{k}" for k in range(100_000)], object)
    codes = np.arange(400_000) % 100_000
    X, y = pd.DataFrame({"k": pd.Categorical.from_codes(codes, levels)}), codes % 3 // 2
    model = clone(model).fit(X, y)
    assert_allclose(model.predict(X), y, atol=1e-9)
    assert "and 33321 more" in model[0].to_text()
    new = np.append(levels[::7], "unseen")
    assert_survives_every_format(model, pd.DataFrame({"k": new}), {"k": new}, tmp_path / "model")


def test_a_row_drawn_more_often_than_single_precision_counts():
    n_draws = 2**25 + 3
    model = cobblers.RandomForestClassifier(1, max_samples=n_draws).fit([[0], [1]], [0, 1])
    total, *sides = model[0].tree_.weighted_n_node_samples
    assert total == n_draws
    assert_allclose(sides, n_draws / 2, rtol=1e-3)


def interrupt(function, at_call):
    """Press Ctrl-C as our code makes its n-th call. Return how many it made."""
    calls = count(1)

    def watch(frame, event, _):
        is_ours = frame.f_globals.get("__name__", "").startswith("cobblers.")
        # An exception is ignored where a generator is being closed.
        is_generator = frame.f_code.co_flags & inspect.CO_GENERATOR
        if event == "call" and is_ours and not is_generator and next(calls) == at_call:
            raise KeyboardInterrupt

    sys.setprofile(watch)
    try:
        function()
    finally:
        sys.setprofile(None)
    return next(calls) - 1


@pytest.mark.parametrize("name", ESTIMATOR_NAMES)
def test_ctrl_c_leaves_the_earlier_fit_and_the_earlier_file(name, tmp_path):
    model, (X, *_), path = specimen(name), table(), tmp_path / "model"
    other = X[["age", "size"]], X["age"] % 2
    # Compiling, and the first save's imports, would add to the counts of calls.
    clone(model).fit(*other)
    cobblers.save(model, path)
    n_fitting = interrupt(lambda: clone(model).fit(*other), None)
    n_saving = interrupt(lambda: cobblers.save(model, path), None)
    earlier, content = cobblers.load(path), path.read_bytes()
    for share in (0.1, 0.3, 0.5, 0.7, 0.85):
        with pytest.raises(KeyboardInterrupt):
            interrupt(lambda: model.fit(*other), int(share * n_fitting))
        with pytest.raises(KeyboardInterrupt):
            interrupt(lambda: cobblers.save(model, path), int(share * n_saving))
    assert_same(model, earlier)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == {path: content}


def test_fit_after_fit_holds_no_more_memory():
    X = np.random.default_rng(0).normal(size=(100, 3))
    models = [  # seeded, or the last fit's trees could be larger than the first's
        cobblers.RandomForestClassifier(2, oob_score=True, random_state=0),
        cobblers.AdaBoostClassifier(n_estimators=2, random_state=0),
        cobblers.L2BoostRegressor(n_estimators=2, random_state=0),
    ]

    of_arrays = tracemalloc.DomainFilter(True, np.lib.tracemalloc_domain)

    def held_after(n_fits):
        for model in models * n_fits:
            model.fit(X, X[:, 0] > 0).predict(X)
        gc.collect()
        traces = tracemalloc.take_snapshot().filter_traces([of_arrays]).traces
        return sum(trace.size for trace in traces), len(gc.get_objects())

    for model in models:  # compile before tracing, which would slow it
        model.fit(X, X[:, 0] > 0).predict(X)
    tracemalloc.start()
    try:
        before = held_after(5)
        more_bytes, more_objects = np.subtract(held_after(100), before)
    finally:
        tracemalloc.stop()
    assert more_bytes < 800  # a single number, kept by each fit of one model
    assert more_objects < 100
