"""Choose the probability from which a row counts as the positive one of two classes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cobblers.kernels.layout import Floats

_FEWEST_FLAGGED = 20  # a precision among fewer rows is mostly luck
_STANDARD_ERRORS = 2.0
_ROUNDING = 1e-12


class Counts(NamedTuple):
    """The weight in each cell of the confusion matrix, at each of some thresholds."""

    hits: Floats
    false_alarms: Floats
    misses: Floats
    passes: Floats

    @property
    def mirrored(self) -> "Counts":
        """With the other class as the positive one."""
        return Counts(*self[::-1])


def _ratio(part: Floats, whole: Floats) -> Floats:
    return np.asarray(part / np.where(whole > 0, whole, 1))


def _recall(counts: Counts) -> Floats:
    return _ratio(counts.hits, counts.hits + counts.misses)


def _precision(counts: Counts) -> Floats:
    return _ratio(counts.hits, counts.hits + counts.false_alarms)


def _f1(counts: Counts) -> Floats:
    return _ratio(2 * counts.hits, 2 * counts.hits + counts.false_alarms + counts.misses)


def _jaccard(counts: Counts) -> Floats:
    return _ratio(counts.hits, counts.hits + counts.false_alarms + counts.misses)


def _matthews(counts: Counts) -> Floats:
    hits, alarms, misses, passes = counts
    margins = (hits + alarms) * (hits + misses) * (passes + alarms) * (passes + misses)
    return _ratio(hits * passes - alarms * misses, np.sqrt(margins))


def _macro(score: Callable[[Counts], Floats]) -> Callable[[Counts], Floats]:
    return lambda counts: (score(counts) + score(counts.mirrored)) / 2


def _weighted(score: Callable[[Counts], Floats]) -> Callable[[Counts], Floats]:
    return lambda counts: np.sum(
        [score(side) * (side.hits + side.misses) for side in (counts, counts.mirrored)], axis=0
    )


# The metrics that have a best threshold. Recall alone has none, since flagging every row wins.
TUNABLE = {
    "f1": _f1,
    "f1_macro": _macro(_f1),
    "f1_weighted": _weighted(_f1),
    "jaccard": _jaccard,
    "jaccard_macro": _macro(_jaccard),
    "jaccard_weighted": _weighted(_jaccard),
    "balanced_accuracy": _macro(_recall),
    "recall_macro": _macro(_recall),
    "matthews_corrcoef": _matthews,
}


class Curve(NamedTuple):
    """Every distinct way to flag the highest scores, from no rows to all."""

    thresholds: Floats  # midway between two scores, so that rounding moves no row across
    counts: Counts  # as shares of the whole weight
    n_flagged: NDArray[np.intp]

    @classmethod
    def of(cls, scores: Floats, is_positive: NDArray[np.bool_], weights: Floats) -> Self:
        distinct, ranks, sizes = np.unique(-scores, return_inverse=True, return_counts=True)
        hits, alarms = (
            np.append(0.0, np.bincount(ranks, weights * side / weights.sum()).cumsum())
            for side in (is_positive, ~is_positive)
        )
        edges = np.append(1.0, -distinct)
        return cls(
            np.append((edges[:-1] + edges[1:]) / 2, 0.0),
            Counts(hits, alarms, hits[-1] - hits, alarms[-1] - alarms),
            np.append(0, sizes.cumsum()),
        )


class Cut(NamedTuple):
    threshold: float
    is_met: bool = True  # only a precision can be out of reach


@dataclass(frozen=True)
class Goal:
    """What a threshold is chosen for."""

    kind: str  # "recall", "precision", "cost", or a name in TUNABLE
    positive: int  # the class number
    level: float = np.nan  # the least recall or precision
    costs: tuple[float, float] = (1.0, 1.0)  # of a false alarm and of a miss
    is_default: bool = False  # nobody asked for it

    def cut(self, table: Floats, y: NDArray[Any], weights: Floats) -> Cut:
        """The threshold for held-out probabilities [row, class] and their class numbers."""
        scores, is_positive = table[:, self.positive], y == self.positive
        if is_positive.all() or not is_positive.any():
            return Cut(self._break_even)
        curve = Curve.of(scores, is_positive, weights)
        if self.kind == "cost":
            return Cut(self._cheapest(curve, scores, is_positive, weights))
        if self.kind == "precision":
            return self._precise(curve, min(_FEWEST_FLAGGED, (int(is_positive.sum()) + 1) // 2))
        if self.kind == "recall":
            place = (_recall(curve.counts) >= self.level - _ROUNDING).argmax()
        else:
            place = TUNABLE[self.kind](curve.counts).argmax()
        return Cut(float(curve.thresholds[place]))

    def held_out_choices(
        self, table: Floats, y: NDArray[Any], weights: Floats, folds: NDArray[np.intp]
    ) -> NDArray[np.intp]:
        """Each fold's classes by the other folds' threshold, since its own would flatter it."""
        choices = np.empty(len(y), np.intp)
        for fold in np.unique(folds):
            own = folds == fold
            threshold = self.cut(table[~own], y[~own], weights[~own]).threshold
            choices[own] = choices_at(table[own], self.positive, threshold)
        return choices

    @property
    def _break_even(self) -> float:
        """The cheapest threshold if the probabilities are true."""
        return self.costs[0] / sum(self.costs)

    def _cheapest(
        self, curve: Curve, scores: Floats, is_positive: NDArray[np.bool_], weights: Floats
    ) -> float:
        """The rows' own best is noisy, so it must clearly beat the break-even point."""
        alarm, miss = self._break_even, 1 - self._break_even
        totals = alarm * curve.counts.false_alarms + miss * curve.counts.misses
        best = float(curve.thresholds[totals.argmin()])
        moved = 1.0 * (scores >= best) - (scores >= self._break_even)
        savings = moved * np.where(is_positive, miss, -alarm) * weights / weights.sum()
        is_clear = savings.sum() > _STANDARD_ERRORS * np.linalg.norm(savings)
        return best if is_clear else self._break_even

    def _precise(self, curve: Curve, fewest: int) -> Cut:
        """The most recall at the precision; failing that, the highest precision that is sure."""
        precision, n = _precision(curve.counts), curve.n_flagged
        meets = (precision >= self.level - _ROUNDING) & (n >= fewest)
        if meets.any():
            return Cut(float(curve.thresholds[(curve.counts.hits * meets).argmax()]))
        z = _STANDARD_ERRORS  # the lower end of Wilson's interval
        margin = z * np.sqrt(n * precision * (1 - precision) + z**2 / 4)
        sure = (n * precision + z**2 / 2 - margin) / (n + z**2)
        return Cut(float(curve.thresholds[(sure * (n >= fewest)).argmax()]), is_met=False)


def choices_at(table: Floats, positive: int, threshold: float) -> NDArray[np.intp]:
    """The class numbers: `positive` wherever its probability reaches the threshold."""
    return np.where(table[:, positive] >= threshold, positive, 1 - positive)


def fold_numbers(tests: Sequence[NDArray[np.intp]], rows: NDArray[np.intp]) -> NDArray[np.intp]:
    """For each of `rows`, the fold that tests it."""
    folds = np.zeros(max(test.max() for test in tests) + 1, np.intp)
    for number, test in enumerate(tests):
        folds[test] = number
    return folds[rows]
