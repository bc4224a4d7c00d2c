"""How many rounds a booster gets, which early stopping finds on a fold that is scored anyway."""

from typing import Any

import numpy as np
from sklearn.base import clone

from cobblers.combining.standardiser import Standardiser
from cobblers.combining.training import Training
from cobblers.workflow.candidates.candidate import Candidate


def fit_until_best(
    candidate: Candidate, fold: int, train: Training, test: Training
) -> tuple[Any, int]:
    """The best number of rounds, and the model if `with_size` can reuse it.

    The builder has set the most rounds and the patience.
    """
    task = train.task
    is_known = np.isin(test.rows.y[0], train.rows.y[0]) if task.classes else np.ones(1, bool)
    if train.has_one_class or not is_known.any():
        return None, 1
    held = test.rows if is_known.all() else test.rows.take(is_known)
    X, X_val, y, y_val = train.rows.X, held.X, task.decode(train.rows.y), task.decode(held.y)
    if candidate.is_standardised:
        standardiser = Standardiser().fit(X)
        X, X_val = standardiser.transform(X), standardiser.transform(X_val)
    if candidate.spec.fits_logarithm:
        y, y_val = np.log1p(y), np.log1p(y_val)
    model = candidate.seeded_model(fold).set_params(early_stopping=True)
    model.fit(X, y, train.rows.weights, X_val=X_val, y_val=y_val, sample_weight_val=held.weights)
    if not hasattr(model, "with_rounds"):  # it has kept only the rounds up to the best
        return None, max(len(model.history_.error), 1)
    best = max(int(model.validation_score_.argmax()), 1)
    return (None if candidate.spec.fits_logarithm else model), best


def with_size(earlier: Any, template: Any, train: Training) -> Any:
    """The template fitted to these rows. An `earlier` model of another size spares the work."""
    if earlier is None or len(earlier) < template.max_iter:
        return train.fit(template, is_fold=True)
    return earlier.with_rounds(template.max_iter).set_params(**clone(template).get_params())
