"""Choosing members from tables and forests."""

import numpy as np
import pytest
from sklearn.datasets import make_friedman1
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import cobblers
from cobblers.diagnostics import select_members

X, Y = make_friedman1(800, random_state=0)


def test_errors_that_cancel_are_chosen_and_the_cap_bars_near_copies():
    noise = np.random.default_rng(0).normal(size=(3, len(Y)))
    result = select_members({"up": Y + noise[0], "bad": Y + 9, "down": Y - noise[0] / 2}, Y)
    assert result.weights == pytest.approx([1 / 3, 0, 2 / 3])
    assert [line.split()[0] for line in repr(result).splitlines()] == ["member", "down", "up"]

    table = np.column_stack(
        [Y + noise[0] + noise[1] / 5, Y + noise[0] - noise[1] / 5, Y + noise[2]]
    )
    assert np.count_nonzero(select_members(table, Y).weights) == 3
    capped = select_members(table, Y, max_correlation=0.8).weights
    assert (np.count_nonzero(capped[:2]), capped[2]) == (1, pytest.approx(0.5, abs=0.1))


def test_a_forest_is_scored_only_out_of_bag():
    forest = cobblers.RandomForestRegressor(30, random_state=0).fit(X, Y)
    result = select_members(forest, X, Y, max_members=8)
    table = forest.member_predictions(X, only="out_of_bag")

    def loss(members):
        return ((table[:, members].mean(axis=1).filled(Y.mean()) - Y) ** 2).mean()

    chosen = []
    for _ in range(8):
        chosen.append(min(set(range(30)) - set(chosen), key=lambda new: loss([*chosen, new])))
    assert (result.chosen, result.losses[-1]) == (chosen, pytest.approx(loss(chosen)))
    assert result.model.predict(X) == pytest.approx(table.data[:, chosen].mean(axis=1))
    assert len(forest) == 30


def test_random_labels_stay_unpredictable():
    y = np.random.default_rng(0).integers(2, size=len(Y))
    forest = cobblers.RandomForestClassifier(20, random_state=0).fit(X, y)
    assert select_members(forest, X, y).losses.min() > 0.49  # a coin's Brier score is 0.5


def test_held_out_rows_must_be_declared():
    forest = cobblers.RandomForestRegressor(30, max_features=1, random_state=0)
    model = make_pipeline(StandardScaler(), forest).fit(X[:200], Y[:200])
    with pytest.raises(ValueError, match="held_out=True"):
        select_members(model, X[200:500], Y[200:500])
    pruned = select_members(model, X[200:500], Y[200:500], held_out=True, max_members=8).model
    assert len(pruned[-1]) <= 8
    assert pruned.score(X[500:], Y[500:]) > model.score(X[500:], Y[500:])
    with pytest.raises(ValueError, match="size_curve"):
        select_members(cobblers.L2BoostRegressor(n_estimators=2).fit(X, Y), X, Y, held_out=True)
