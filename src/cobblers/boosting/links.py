"""Link functions, which turn a boosted model's raw scores into predictions."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from cobblers.base.logistic import softmax
from cobblers.kernels.layout import Floats
from cobblers.kernels.predict.two_classes import fill_probabilities

LARGEST_SCORE = 700.0  # whose exponential, and that of its negative, is finite and above 0


class Link(Protocol):
    def inverse(self, scores: Floats) -> Floats:
        """From scores, [row, column], to a column of predictions or one for each class."""


@dataclass(frozen=True)
class IdentityLink:
    def inverse(self, scores: Floats) -> Floats:
        return scores


@dataclass(frozen=True)
class LogLink:
    def inverse(self, scores: Floats) -> Floats:
        means: Floats = np.exp(scores.clip(-LARGEST_SCORE, LARGEST_SCORE))
        return means


@dataclass(frozen=True)
class LogitLink:
    """The scores times `scale` are log odds. Two classes share one column, the second's."""

    scale: float = 1.0

    def inverse(self, scores: Floats) -> Floats:
        if scores.shape[1] > 1:
            return softmax(scores * self.scale)
        table = np.empty((len(scores), 2))
        fill_probabilities(scores.ravel(), self.scale, table)
        return table


@dataclass(frozen=True)
class OneVsRestLink:
    """Each column times `scale` is the log odds of one class against all the others."""

    scale: float

    def inverse(self, scores: Floats) -> Floats:
        from scipy.special import log_expit

        return softmax(log_expit(scores * self.scale))


def prior_log_odds(class_totals: Floats) -> Floats:
    """The scores at which `LogitLink` gives each class its share of the total weight."""
    logs = np.log(class_totals)
    centred: Floats = np.diff(logs) if len(logs) == 2 else logs - logs.mean()
    return centred
