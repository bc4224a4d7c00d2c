"""The methods that the command offers, by name. Light enough to import for `--help`."""

from enum import StrEnum
from typing import Any

import cobblers


class Method(StrEnum):
    ADABOOST = "adaboost"


_CLASSIFIERS = {Method.ADABOOST: "AdaBoostClassifier"}


def make_classifier(method: Method, *, rounds: int, seed: int, jobs: int) -> Any:
    """An unfitted scikit-learn style classifier."""
    estimator_class = getattr(cobblers, _CLASSIFIERS[method])
    return estimator_class(n_estimators=rounds, random_state=seed, n_jobs=jobs)
