"""The arithmetic behind the charts, and how numbers read."""

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.calibration import calibration_curve
from sklearn.metrics import average_precision_score, roc_auc_score

from cobblers.report import decisions, wording
from cobblers.report.axes import count_axis, linear_axis, share_axis
from cobblers.report.contents import ClassResults, ErrorCurve, HeldOutResults, LeaderboardSummary
from cobblers.report.drawing import Chart, Interval
from cobblers.report.performance import (
    commonest_mistakes,
    reliability,
    score_axis,
    size_chart,
    wilson_intervals,
)
from cobblers.selection.leaderboard import Entry


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([0, 1, np.nan, np.inf], "0 0.2 0.4 0.6 0.8 1.0"),
        ([0, 250_000], "0 50k 100k 150k 200k 250k"),
        ([1990, 2020], "1990 2000 2010 2020"),
        ([1e9, 1e9 + 4], "1000000000 1000000003"),
        ([0, 4e-9], "0 1e-09 2e-09 3e-09 4e-09"),
        ([5, 5], "4.6 4.8 5.0 5.2 5.4"),
    ],
)
def test_ticks_are_round_and_differ(values, labels):
    assert " ".join(linear_axis(values).ticks.values()) == labels


def test_sizes_are_placed_by_their_logarithm():
    assert count_axis(1, 100, "").place([1, 10, 100]).tolist() == [0, 50, 100]


def test_a_long_line_is_thinned_and_keeps_its_corner():
    chart, rising = Chart(share_axis(""), share_axis("")), np.linspace(0, 1, 100_000)
    chart.add_line(np.append(0 * rising, rising), np.append(rising, 0 * rising + 1), "")
    points = np.array([point.split(",") for point in chart.lines[0].points.split()], float)
    assert len(points) < 2000
    assert points[[0, -1]].tolist() == [[0, 100], [100, 0]]
    assert points.sum(axis=1).min() <= 0.25


def test_a_hopeless_model_does_not_flatten_the_leaderboard():
    candidates = [Entry("", score, 0.01, 1, np.array([score])) for score in (0.8, 0.7, -1e6)]
    axis = score_axis(LeaderboardSummary("r2", candidates, "", 0, 5, {}))
    assert axis.low > 0.6
    assert [Interval.on(axis, value.score, 0).is_inside for value in candidates] == [
        True,
        True,
        False,
    ]


def test_reliability_is_scikit_learns_and_takes_weights():
    random = np.random.default_rng(0)
    stated, repeats = random.random(600), random.integers(1, 4, 600)
    happened = random.random(600) < stated
    shares, means = calibration_curve(
        happened.repeat(repeats), stated.repeat(repeats), n_bins=10, strategy="uniform"
    )
    np.testing.assert_allclose(reliability(stated, happened, repeats)[:2], [means, shares])


@pytest.mark.parametrize(("scoring", "sign"), [("neg_log_loss", 1), ("r2", -1)])
def test_a_curve_that_starts_far_worse_is_cut_off_on_that_side(scoring, sign):
    losses = {"a": [0.5, 0.3], "b": [0.6, 0.2], "c": [50, 0.4]}
    curves = {n: ErrorCurve(np.array([1, 9]), sign * np.array(v)) for n, v in losses.items()}
    axis = size_chart(curves, LeaderboardSummary(scoring, [], "", 0, 5, {})).y
    assert all(axis.low < sign * loss < axis.high for loss in (0.2, 0.6))
    assert axis.high - axis.low < 1


def test_curves_and_thresholds_agree_with_plain_counts():
    random = np.random.default_rng(0)
    stated, weights = random.random(300).round(2), random.integers(1, 4, 300)
    is_case = random.random(300) < stated**3
    classes = ClassResults(["bad", "good"], np.ones((2, 2)), *np.ones((3, 2)), positive=0)
    table = np.column_stack([stated, 1 - stated])
    results = HeldOutResults({}, 1 * ~is_case, table, weights, classes, {}, {})
    ranked = decisions.rankings(results)
    for chart, score in (
        (decisions.roc_chart(ranked), roc_auc_score),
        (decisions.precision_chart(ranked, results), average_precision_score),
    ):
        [line] = [line for line in chart.lines if line.name == "bad"]
        assert line.remark.endswith(f"{score(is_case, stated, sample_weight=weights):.3f}")
    rows = decisions.cutoffs(ranked["bad"], 0.333)
    assert [row.threshold for row in rows if row.is_chosen] == [0.333]
    for row in rows:
        flagged = weights * (stated >= row.threshold)
        assert (row.caught, row.false_alarms) == (flagged @ is_case, flagged @ ~is_case)
    assert decisions.cutoffs(ranked["bad"], 2)[0].caught == 0


def test_intervals_are_wilsons():
    expected = binomtest(3, 20).proportion_ci(method="wilson")
    np.testing.assert_allclose(
        wilson_intervals(np.array([0.15]), np.array([20]))[0], expected, 1e-4
    )


def test_mistakes_leave_out_the_diagonal():
    classes = ClassResults(["a", "b"], np.array([[9, 1], [3, 3]]), *np.zeros((3, 2)))
    assert commonest_mistakes(classes) == [("b", "a", 3, 0.5), ("a", "b", 1, 0.1)]


def test_numbers_and_names_read_well():
    assert [wording.rounded(value) for value in (0.5, 12345.6, 2e-7)] == [
        "0.5000",
        "12,346",
        "2.000e\u221207",
    ]
    assert wording.with_error(12.345, 0.678) == "± 0.68"
    assert [wording.percent(value) for value in (0, 1e-4, 0.999, 1)] == [
        "0%",
        "<1%",
        ">99%",
        "100%",
    ]
    assert [wording.cell(value) for value in (2020, 2.5, 1234567.0)] == ["2020", "2.5", "1234567"]
    assert wording.score_name("neg_log_loss") == "log loss"
    assert wording.shortened("a long name, number 17", 12) == "a long …r 17"
    assert wording.visible("姓\u3000名\n\u2066") == "姓 名\\n\\u2066"
