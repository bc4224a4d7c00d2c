"""What a study found of its threshold and its intervals, on held-out rows."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cobblers.base.errors import quoted
from cobblers.decisions.conformal import HeldOut, conformal_quantiles
from cobblers.decisions.rules import SHARES
from cobblers.kernels.layout import Floats
from cobblers.metrics.thresholds import Goal
from cobblers.report.wording import rounded

_LEVELS = (0.5, 0.8, 0.9, 0.95, 0.99)


@dataclass(frozen=True)
class Threshold:
    """The counts are rows, or their weight. Each fold's come from the other folds' threshold."""

    value: float
    positive: Any
    goal: Goal
    is_met: bool
    caught: float
    missed: float
    false_alarms: float
    is_weighted: bool

    @property
    def recall(self) -> float:
        return self.caught / (self.caught + self.missed or 1)

    @property
    def precision(self) -> float:
        return self.caught / (self.caught + self.false_alarms or 1)

    @property
    def reason(self) -> str:
        """It follows "chosen"."""
        goal = self.goal
        if goal.kind == "cost":
            return "for the least cost, at {:g} a false alarm and {:g} a miss".format(*goal.costs)
        if not self.is_met:
            return f"for the surest precision, as none reaches {100 * goal.level:g}%"
        if goal.kind in ("recall", "precision"):
            return f"for a {goal.kind} of {100 * goal.level:g}%"
        return f"for the best {goal.kind.replace('f1', 'F1').replace('_', ' ')}"

    def __str__(self) -> str:
        count = ("{:,.6g}" if self.is_weighted else "{:,.0f}").format
        return (
            f"It predicts {quoted(str(self.positive))} from a probability of {self.value:.3g}, "
            f"chosen {self.reason}. On held-out rows{', by weight,' * self.is_weighted} that "
            f"catches {count(self.caught)} of {count(self.caught + self.missed)} "
            f"({self.recall:.0%}) and raises {count(self.false_alarms)} false "
            f"alarm{'s' * (self.false_alarms != 1)}, a precision of {self.precision:.0%}."
        )

    def summary(self) -> dict[str, Any]:
        names = ("value", "positive", "reason", "is_met", "caught", "missed", "false_alarms")
        return {name: getattr(self, name) for name in (*names, "recall", "precision")}


class Coverage(NamedTuple):
    level: float
    covered: float  # the share of the held-out rows, by weight
    mean_width: float
    narrow: float  # a tenth of the intervals are narrower
    wide: float  # and a tenth wider


@dataclass(frozen=True, eq=False, repr=False)
class Intervals:
    """For the rows of `Study.validation`. Each fold's come from the other folds' quantiles."""

    predictions: Floats
    y: Floats
    weights: Floats
    folds: Any
    scales: Floats
    floor: float
    quantiles: Floats  # [fold, share]

    @classmethod
    def of(cls, rows: HeldOut, scales: Floats, floor: float) -> "Intervals":
        quantiles = np.full((rows.folds.max() + 1, len(SHARES)), np.nan)
        for fold in range(len(quantiles)):
            if (others := rows.folds != fold).any():
                errors = (rows.errors / scales)[others]
                quantiles[fold] = conformal_quantiles(errors, rows.weights[others])
        return cls(rows.predictions, rows.y, rows.weights, rows.folds, scales, floor, quantiles)

    def bounds(self, level: float = 0.9) -> Floats:
        """[row, lower and upper]; NaN where the other folds have too few rows for the level."""
        shares = [(1 - level) / 2, (1 + level) / 2]
        ends = np.array([np.interp(shares, SHARES, row) for row in self.quantiles])
        offsets = self.scales[:, None] * ends[self.folds]
        return np.asarray(np.maximum(self.predictions[:, None] + offsets, self.floor))

    def at(self, level: float = 0.9) -> Coverage | None:
        """None if the rows are too few to tell."""
        lower, upper = self.bounds(level).T
        if np.isnan(widths := upper - lower).any():
            return None
        is_covered = (lower <= self.y) & (self.y <= upper)
        means = np.average([is_covered, widths], axis=1, weights=self.weights)
        return Coverage(level, *means.tolist(), *np.quantile(widths, [0.1, 0.9]).tolist())

    @property
    def coverages(self) -> list[Coverage]:
        """At the usual levels."""
        return list(filter(None, map(self.at, _LEVELS)))

    def __str__(self) -> str:
        if (found := self.at(0.9)) is None:
            return ""
        return (
            f"Its 90% intervals cover {found.covered:.0%} of held-out rows, "
            f"and are {rounded(found.mean_width)} wide on average."
        )

    def summary(self) -> list[dict[str, float]]:
        return [found._asdict() for found in self.coverages if np.isfinite(found).all()]
