"""Apply a threshold, or calibrated quantiles, to predictions. This needs no scikit-learn."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobblers.base.errors import InputError
from cobblers.base.parameters import number
from cobblers.kernels.layout import Floats
from cobblers.metrics.positive import asked_positive
from cobblers.metrics.thresholds import choices_at

THRESHOLD, LEVEL = number(0, 1, "[]"), number(0, 1, "()")
# The shares at which a model keeps quantiles, closer together in the tails. Files rely on them.
SHARES = 1 / (1 + np.exp(np.linspace(10, -10, 401)))


class ClassRule(NamedTuple):
    """How probabilities become one class, or a set of them."""

    positive: int | None = None  # the class number that a threshold is about
    threshold: float | None = None  # None for the likeliest class
    # [class, share]: quantiles of the held-out probability that a class's own rows gave it.
    quantiles: Floats | None = None

    @classmethod
    def of(
        cls, classes: NDArray[Any], positive: Any, threshold: float | None, quantiles: Floats | None
    ) -> "ClassRule":
        """From the positive class's label. By default it is the second."""
        label = asked_positive(classes, positive)
        default = 1 if len(classes) == 2 else None
        place = default if label is None else classes.tolist().index(label)
        return cls(place, None, quantiles).at(threshold)

    def at(self, threshold: float | None) -> "ClassRule":
        """With another threshold, if one is given."""
        if threshold is None:
            return self
        if self.positive is None:
            raise InputError("Only a model of two classes takes a threshold.")
        if not THRESHOLD.accepts(threshold):
            raise InputError(f"The threshold must be from 0 to 1, not {threshold!r}.")
        return self._replace(threshold=float(threshold))

    def choices(self, table: Floats) -> NDArray[np.intp]:
        if self.positive is None or self.threshold is None:
            return np.asarray(table.argmax(axis=1))
        return choices_at(table, self.positive, self.threshold)

    def cutoffs(self, level: float) -> Floats:
        """The probability from which each class is plausible."""
        if self.quantiles is None:
            raise no_intervals()
        share = 1 - _checked(level)
        return np.nan_to_num([np.interp(share, SHARES, row, np.nan) for row in self.quantiles])

    def sets(self, table: Floats, level: float) -> NDArray[np.bool_]:
        """[row, class]: whether it is plausible. The predicted class always is."""
        is_plausible = table >= self.cutoffs(level)
        is_plausible[np.arange(len(table)), self.choices(table)] = True
        return is_plausible


class IntervalRule(NamedTuple):
    """A row's error is taken to be its scale times a draw from one distribution."""

    knots: Floats  # rising predictions
    scales: Floats  # the typical error at each; straight between them, and level beyond
    quantiles: Floats  # [share] of held-out errors over their scales; NaN where rows were too few
    floor: float  # no bound is lower

    def ends(self, level: float) -> Floats:
        """The lower and upper end, as multiples of a row's scale."""
        tail = (1 - _checked(level)) / 2
        ends: Floats = np.interp([tail, 1 - tail], SHARES, self.quantiles, np.nan, np.nan)
        if np.isnan(ends).any():
            known = SHARES[~np.isnan(self.quantiles)]
            most = 1 - 2 * max(known.min(initial=0.5), 1 - known.max(initial=0.5))
            raise InputError(
                f"The model was calibrated on too few rows for an interval of {level:g}. "
                f"The most is {np.floor(most * 1e4) / 1e4:g}."
            )
        return ends

    def scale(self, predictions: Floats, spread: Floats | None) -> Floats:
        """`spread` is what a model of the features predicts: the root of a factor on the scale."""
        scales = np.interp(predictions, self.knots, self.scales)
        return np.asarray(scales if spread is None else scales * spread**2)

    def bounds(self, predictions: Floats, spread: Floats | None, level: float) -> Floats:
        """[row, lower and upper]"""
        offsets = np.outer(self.scale(predictions, spread), self.ends(level))
        return np.asarray(np.maximum(predictions[:, None] + offsets, self.floor))


def no_intervals() -> InputError:
    return InputError(
        "This model was saved without the held-out errors that intervals need. "
        "Fit it again with `cobblers fit` or `fit_table`."
    )


def _checked(level: float) -> float:
    if not LEVEL.accepts(level):
        raise InputError(f"The interval must be between 0 and 1, such as 0.9, not {level!r}.")
    return float(level)
