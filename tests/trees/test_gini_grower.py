"""The Gini grower against the general one, which other tests hold to brute force."""

import numpy as np
import pytest

from cobblers import DecisionTreeClassifier
from cobblers.columns.binning import bin_columns
from cobblers.columns.schema import Schema
from cobblers.columns.task import Task
from cobblers.trees.growers import gini, native
from reference.tables import messy_matrix, noisy_labels


def make_problem(seed, n_rows):
    rng = np.random.default_rng(seed)
    mostly_zero = rng.lognormal(size=n_rows) * (rng.random(n_rows) < 0.3)
    X = np.column_stack([messy_matrix(rng, n_rows, rng.integers(1, 11)), mostly_zero])
    if seed % 11 == 0:  # kept histograms then skip the usual codes
        X = np.column_stack([X, rng.random((n_rows, 70)) < 0.05])
    classes, y = np.unique(noisy_labels(rng, X, rng.choice([2, 2, 3, 11, 70])), return_inverse=True)
    template = DecisionTreeClassifier(
        splitter=["best", "best", "random"][seed % 3],
        max_features=rng.choice([None, 1, 2, 0.7]) if X.shape[1] > 2 else None,
        max_depth=rng.choice([None, None, 4]),
        min_samples_split=rng.choice([2, 2, 7]),
    )
    task = Task([classes])
    settings = template.resolve(n_rows, Schema.learn(X)[0], task)
    return rng, X, y[None].astype(np.int32), task, settings


def assert_same_trees(monkeypatch, seed, n_rows, are_counts):
    rng, X, y, task, settings = make_problem(seed, n_rows)
    columns = bin_columns(X, np.zeros(X.shape[1], np.int64), 1)
    weights = 1.0 * rng.poisson(1, (3, n_rows))
    # With weights far more uneven, rounding decides some of the general grower's ties.
    weights *= 1 if are_counts else rng.lognormal(0, rng.choice([0, 1, 1.5]), n_rows)
    features = np.tile(np.arange(X.shape[1], dtype=np.int32), (3, 1))
    # Nodes up to this size are searched without bins, so both growers need the same.
    monkeypatch.setattr(gini, "FEW_ROWS", 8 + 2 * min(settings.max_features, 8))
    if seed % 5 == 0:  # large nodes then read codes by column
        monkeypatch.setattr(native, "_CACHED_BYTES", 0)

    def grow(is_gini):
        monkeypatch.setattr(native, "suits_gini", lambda *_: is_gini)
        grower = native.NativeGrower(columns, settings, task, False, seed % 4 == 0, seed % 2 == 1)
        return grower.grow(y, weights, [seed, 7, 8], features, are_counts)

    (found, value_rows), (expected, _) = grow(True), grow(False)
    assert found.nodes["rule"].tolist() == expected.nodes["rule"].tolist()
    np.testing.assert_allclose(found.nodes["threshold"], expected.nodes["threshold"], rtol=1e-12)
    for ours, theirs in zip(found.each(), expected.each(), strict=True):
        walked = ours.value_rows(X)
        np.testing.assert_allclose(ours.values[walked], theirs.values[theirs.value_rows(X)])
    if value_rows is not None:
        assert value_rows[weights[-1] > 0].tolist() == walked[weights[-1] > 0].tolist()


@pytest.mark.parametrize("seed", range(90))
def test_weights_give_the_general_growers_trees(monkeypatch, seed):
    assert_same_trees(monkeypatch, seed, [40, 300, 900, 2500][seed % 7 % 4], False)


@pytest.mark.parametrize("seed", range(100, 160))
def test_counts_give_the_general_growers_trees(monkeypatch, seed):
    # In much larger tables, float32 would settle a few near ties otherwise.
    assert_same_trees(monkeypatch, seed, [40, 300, 900][seed % 7 % 3], True)
