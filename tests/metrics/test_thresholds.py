"""Thresholds equal those found by trying each one with scikit-learn's metrics."""

import numpy as np
import pytest

from cobblers.columns.task import Task
from cobblers.metrics.scoring import Metric
from cobblers.metrics.stand_ins import Predictions
from cobblers.metrics.thresholds import TUNABLE, Goal, choices_at


def draw(seed, n_rows=80, digits=1):
    rng = np.random.default_rng(seed)
    shares = rng.beta(1, 2, n_rows).round(digits)
    y = 1 * (rng.random(n_rows) < shares)
    return np.column_stack([1 - shares, shares]), y, rng.uniform(0.2, 3, n_rows)


def score(name, positive, threshold, table, y, weights):
    metric = Metric.of(name, Task([np.arange(2)]), positive=positive)
    return metric.score(Predictions(table, choices_at(table, positive, threshold)), y, weights)


@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize("name", TUNABLE)
def test_no_other_threshold_scores_better(name, positive):
    rows = draw(positive)
    best = max(score(name, positive, each, *rows) for each in [*set(rows[0][:, positive]), 2])
    found = Goal(name, positive).cut(*rows).threshold
    assert score(name, positive, found, *rows) == pytest.approx(best)


@pytest.mark.parametrize(("kind", "other"), [("recall", "precision"), ("precision", "recall")])
def test_a_level_is_met_with_no_room_to_spare(kind, other):
    rows = draw(2, 300)
    found, is_met = Goal(kind, 1, 0.55).cut(*rows)
    meeting = [each for each in set(rows[0][:, 1]) if score(kind, 1, each, *rows) >= 0.55]
    tightest = max(meeting) if kind == "recall" else min(meeting)
    assert is_met
    assert score(other, 1, found, *rows) == score(other, 1, tightest, *rows)


def test_a_few_lucky_rows_do_not_meet_a_precision():
    shares, y = np.linspace(0.9, 0.1, 400), np.tile([1, 0, 0, 0], 100)
    y[:3] = 1
    assert not Goal("precision", 1, 0.9).cut(np.c_[1 - shares, shares], y, np.ones(400)).is_met


def test_the_cost_threshold_leaves_the_break_even_point_only_for_false_probabilities():
    (table, y, weights), goal = draw(3, 5000, 3), Goal("cost", 1, costs=(1, 3))
    assert goal.cut(table, y, weights).threshold == 0.25
    halved = np.c_[1 - table[:, 1] / 2, table[:, 1] / 2]
    assert goal.cut(halved, y, weights).threshold == pytest.approx(0.125, abs=0.025)


def test_a_folds_own_labels_do_not_move_its_choices():
    (table, y, weights), folds = draw(4, digits=3), np.arange(80) % 2
    first, second = (
        Goal("f1", 1).held_out_choices(table, labels, weights, folds)
        for labels in (y, np.where(folds == 0, 1 - y, y))
    )
    assert (first == second)[folds == 0].all()
    assert (first != second)[folds == 1].any()
