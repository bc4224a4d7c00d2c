"""What each threshold would catch, and at the price of how many false alarms."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from cobblers.kernels.layout import Floats
from cobblers.report.axes import linear_axis, share_axis
from cobblers.report.contents import HeldOutResults
from cobblers.report.drawing import N_COLOURS, Chart, colour
from cobblers.report.wording import fixed, percent

_RECALLS = (0.1, 0.25, 0.5, 0.75, 0.9, 0.99)
_LEAST_SHARE, _LEADING_SHARE = 0.02, 0.1  # of the rows; lift among fewer is mostly luck


class Cutoff(NamedTuple):
    threshold: float
    flagged: float  # the share of all rows
    caught: float  # rows, or their weight
    false_alarms: float
    precision: float
    recall: float
    is_chosen: bool


@dataclass(frozen=True, eq=False)
class Ranking:
    """One class against the rest, if the rows at or above each falling threshold are flagged."""

    thresholds: Floats
    caught: Floats
    false_alarms: Floats

    @classmethod
    def of(cls, results: HeldOutResults, code: int) -> Self:
        negated, places = np.unique(-results.answers[:, code], return_inverse=True)
        is_case, weights = results.truth == code, results.weights
        sums = (np.bincount(places, weights * side).cumsum() for side in (is_case, ~is_case))
        return cls(-negated, *sums)

    @property
    def recall(self) -> Floats:
        return np.asarray(self.caught / self.caught[-1])

    @property
    def precision(self) -> Floats:
        return self.caught / (self.caught + self.false_alarms)

    @property
    def flagged(self) -> Floats:
        totals = self.caught + self.false_alarms
        return np.asarray(totals / totals[-1])


def rankings(results: HeldOutResults) -> dict[str, Ranking]:
    """The positive one of two classes; of more, those with the lowest F1. Empty with only one."""
    classes = results.classes
    assert classes is not None
    present = np.flatnonzero(np.bincount(results.truth, results.weights))
    if len(present) < 2:
        return {}
    weakest = np.sort(present[np.argsort(classes.f1[present], kind="stable")[:N_COLOURS]])
    codes = [classes.positive] if len(classes.names) == 2 else weakest.tolist()
    return {classes.names[code]: Ranking.of(results, code) for code in codes}


def roc_chart(by_class: dict[str, Ranking]) -> Chart:
    chart = Chart(share_axis("false positive rate"), share_axis("true positive rate"))
    chart.add_diagonal()
    for index, (name, ranking) in enumerate(by_class.items()):
        x = np.append(0, ranking.false_alarms / ranking.false_alarms[-1])
        y = np.append(0, ranking.recall)
        area = np.diff(x) @ (y[1:] + y[:-1]) / 2
        chart.add_line(x, y, colour(index), name, f"AUC {fixed(area)}")
    return chart


def precision_chart(by_class: dict[str, Ranking], results: HeldOutResults) -> Chart:
    chart = Chart(share_axis("recall"), share_axis("precision"))
    for index, (name, ranking) in enumerate(by_class.items()):
        gains = np.diff(ranking.recall, prepend=0)
        recall, precision = ranking.recall[gains > 0], ranking.precision[gains > 0]
        remark = f"average precision {fixed(float(gains[gains > 0] @ precision))}"
        x = np.append(0, recall).repeat(2)[1:-1]
        chart.add_line(x, precision.repeat(2), colour(index), name, remark)
    if (classes := results.classes) and len(classes.names) == 2:
        chart.add_level(ranking.precision[-1], "guide dashed")
        if classes.confusion[:, classes.positive].any():
            chart.add_dots(
                [classes.recall[classes.positive]], [classes.precision[classes.positive]]
            )
    return chart


def lift_chart(name: str, ranking: Ranking) -> Chart:
    shares = np.linspace(_LEAST_SHARE, 1, 99)

    def recall_at(share: Floats | float) -> Floats:
        return np.asarray(
            np.interp(share, np.append(0, ranking.flagged), np.append(0, ranking.recall))
        )

    lift = recall_at(shares) / shares
    chart = Chart(share_axis("rows flagged, likeliest first"), linear_axis([0, *lift], "lift"))
    chart.add_level(1, "guide dashed")
    remark = f"the first {_LEADING_SHARE:.0%} hold {percent(float(recall_at(_LEADING_SHARE)))}"
    chart.add_line(shares, lift, colour(0), name, remark)
    return chart


def cutoffs(ranking: Ranking, chosen: float) -> list[Cutoff]:
    """The chosen threshold, and the highest that reach some round recalls."""

    def cutoff(threshold: float, is_chosen: bool) -> Cutoff:
        last = int((ranking.thresholds >= threshold).sum()) - 1
        if last < 0:
            return Cutoff(threshold, 0, 0, 0, np.nan, 0, is_chosen)
        parts = "flagged", "caught", "false_alarms", "precision", "recall"
        return Cutoff._make([threshold, *(getattr(ranking, p)[last] for p in parts), is_chosen])

    found = ranking.thresholds[ranking.recall.searchsorted(_RECALLS)]
    # Of thresholds with as many false alarms, only the lowest is worth showing.
    rows = {row.false_alarms: row for row in (cutoff(threshold, False) for threshold in found)}
    in_use = cutoff(chosen, True)
    others = (row for row in rows.values() if row.flagged != in_use.flagged)
    return sorted([in_use, *others], reverse=True)
