"""The charts of how well the models do."""

from typing import NamedTuple

import numpy as np

from cobblers.diagnostics.pairwise import Diversity
from cobblers.kernels.layout import Floats
from cobblers.report.axes import Axis, count_axis, linear_axis, share_axis
from cobblers.report.contents import (
    ClassResults,
    ErrorCurve,
    HeldOutResults,
    IntervalCoverage,
    LeaderboardSummary,
)
from cobblers.report.drawing import Chart, colour
from cobblers.report.wording import is_loss, rounded, score_name, unsigned

_MOST_DOTS = 1000
_ROWS_FOR_TEN_BINS = 500
_Z_95 = 1.96


class Mistake(NamedTuple):
    truth: str
    prediction: str
    weight: float  # or the number of rows
    share: float  # of the true class


def score_axis(leaderboard: LeaderboardSummary) -> Axis:
    """Candidates far worse than guessing are left off, so that the others can be told apart."""
    best = leaderboard.candidates[0].score
    floor = min(best, leaderboard.baseline) - abs(best - leaderboard.baseline)
    ends = [
        unsigned(row.score + side * np.nan_to_num(row.stderr), leaderboard.scoring)
        for row in leaderboard.candidates
        if not row.score < floor
        for side in (-1, 1)
    ]
    return linear_axis(ends)


def size_chart(curves: dict[str, ErrorCurve], leaderboard: LeaderboardSummary) -> Chart:
    sizes = np.concatenate([curve.sizes for curve in curves.values()])
    sign = 1 if is_loss(leaderboard.scoring) else -1
    losses = [sign * curve.errors for curve in curves.values()]
    # A curve that starts far worse than the others is cut off, so that they stay readable.
    best = min(loss.min() for loss in losses)
    usual = max(np.median([loss.max() for loss in losses]), *(loss[-1] for loss in losses))
    limit = best + 1.5 * (usual - best) if usual > best else np.inf
    chart = Chart(
        count_axis(int(sizes.min()), int(sizes.max()), "members or rounds"),
        linear_axis(
            sign * np.concatenate(losses).clip(max=limit),
            score_name(leaderboard.scoring, leaderboard.positive),
        ),
    )
    for index, (name, (sizes, errors)) in enumerate(curves.items()):
        remark = f"{rounded(errors[-1], 3)} at {sizes[-1]:,}"
        # A short tail lets a curve of one point show.
        chart.add_line(
            [*sizes, sizes[-1] * 1.04], [*errors, errors[-1]], colour(index), name, remark
        )
    return chart


def calibration_chart(results: HeldOutResults) -> Chart:
    """For the positive one of two classes; with more, for each row's likeliest class."""
    assert results.classes is not None
    is_binary = results.answers.shape[1] == 2
    positive = np.full_like(results.truth, results.classes.positive)
    named = positive if is_binary else results.answers.argmax(axis=1)
    stated = results.answers[np.arange(len(named)), named]
    means, shares, counts = reliability(stated, results.truth == named, results.weights)
    chart = Chart(share_axis("stated probability"), share_axis("observed share"))
    chart.add_diagonal()
    chart.add_estimates(means, shares, wilson_intervals(shares, counts))
    return chart


def coverage_chart(coverage: IntervalCoverage) -> Chart:
    predictions, percents = coverage.predictions, 100 * coverage.covered
    ends = 100 * wilson_intervals(coverage.covered, coverage.counts)
    y = linear_axis([100 * coverage.level, 100, *ends.flat], "covered, %", margin=0)
    chart = Chart(linear_axis(predictions, "predicted"), y)
    chart.add_level(100 * coverage.level, "guide dashed")
    chart.add_estimates(predictions, percents, ends)
    return chart


def reliability(stated: Floats, happened: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """For each bin of probability in use: its mean, the observed share and the effective rows."""
    n_bins = 10 if len(stated) >= _ROWS_FOR_TEN_BINS else 5
    bins = np.minimum(stated * n_bins, n_bins - 1).astype(int)
    used = np.bincount(bins, weights) > 0
    total, stated_sum, observed_sum, squares = (
        np.bincount(bins, weights * factor)[used] for factor in (1, stated, happened, weights)
    )
    return stated_sum / total, observed_sum / total, total**2 / squares


def wilson_intervals(shares: Floats, counts: Floats) -> Floats:
    """[share, end], at 95%."""
    shrinkage = _Z_95**2 / counts
    half_width = np.sqrt(shrinkage * shares * (1 - shares) + shrinkage**2 / 4)
    return np.column_stack(
        [(shares + shrinkage / 2 + side * half_width) / (1 + shrinkage) for side in (-1, 1)]
    )


def commonest_mistakes(classes: ClassResults, most: int = 10) -> list[Mistake]:
    counts, names = classes.confusion, classes.names
    wrong = counts * (1 - np.eye(len(names)))
    order = np.argsort(-wrong, axis=None, kind="stable")[: min(most, np.count_nonzero(wrong))]
    return [
        Mistake(
            names[row], names[column], wrong[row, column], wrong[row, column] / counts[row].sum()
        )
        for row, column in zip(*np.unravel_index(order, wrong.shape), strict=True)
    ]


def palest_correlation(diversity: Diversity) -> float:
    """Errors mostly correlate, so shades from 0 would all be dark."""
    return float(np.nan_to_num(diversity.correlation, nan=1).min().clip(0, 0.8))


def residual_charts(results: HeldOutResults) -> tuple[Chart, Chart]:
    """The actual value, and the residual, against the prediction."""
    shown = np.random.default_rng(0).permutation(len(results.truth))[:_MOST_DOTS]
    actual, predicted = results.truth[shown], results.answers[shown]
    both, residuals = [actual, predicted], actual - predicted
    fit = Chart(linear_axis(both, "predicted"), linear_axis(both, "actual"))
    fit.add_diagonal()
    fit.add_dots(predicted, actual)
    misses = Chart(
        linear_axis(predicted, "predicted"),
        linear_axis([residuals, -residuals], "actual \N{MINUS SIGN} predicted"),
    )
    misses.add_level(0, "guide dashed")
    misses.add_dots(predicted, residuals)
    return fit, misses
