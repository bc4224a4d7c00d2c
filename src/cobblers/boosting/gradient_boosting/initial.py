"""The `init` estimator, whose predictions boosting starts from."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor

from cobblers.boosting.model import BoostedModel
from cobblers.columns.task import Rows, Task
from cobblers.kernels.layout import Floats
from cobblers.members.fitting import fit_member
from cobblers.members.keywords import weight_keyword


def fit_initial(init: Any, rows: Rows | None, task: Task) -> Any:
    """A fitted copy of `init`. `task` has only the classes that the rows' labels number."""
    assert rows is not None
    is_weighted = rows.is_weighted or np.ptp(rows.weights) > 0
    if is_weighted and weight_keyword(init) is None:
        raise ValueError(
            f"The initial estimator {type(init).__name__} does not support sample weights."
        )
    weights = rows.weights * rows.weight_unit if is_weighted else None
    return fit_member(clone(init), rows.X, rows.y, task, weights=weights)


def constant_estimator(model: BoostedModel, baseline: Floats) -> Any:
    """A fitted estimator of scikit-learn that predicts what the model does before any round."""
    if not model.task.classes:
        value = model.predictions(baseline[None])
        return DummyRegressor(strategy="constant", constant=value[0]).fit([[0]], value)
    classes, shares = model.task.classes[0], model.probabilities(baseline[None])[0]
    return DummyClassifier().fit(np.zeros((len(classes), 1)), classes, shares)
