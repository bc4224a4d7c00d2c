"""Turn the winner of a comparison into the final model."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from cobblers.combining.calibration import TemperedClassifier, best_temperature
from cobblers.combining.pool import is_ours
from cobblers.combining.rules import tempered
from cobblers.combining.training import Training
from cobblers.combining.voting import VotingClassifier, VotingRegressor
from cobblers.kernels.layout import Floats
from cobblers.members.fitting import parts
from cobblers.metrics.losses import log_loss
from cobblers.selection.comparison import COMBINATION

_MOST_ROWS_TO_CALIBRATE_ON = 50_000
_LEAST_GAIN = 0.005  # as a share of the log loss
# Without mistakes to learn from, the best temperature is 0, which claims certainty for every row.
_FEWEST_MISTAKES_TO_SHARPEN = 10


def helpful_temperature(probabilities: Floats, y: NDArray[Any], weights: Floats) -> float | None:
    """The best temperature, if one that is learned on half the rows clearly helps the others."""
    if len(y) < 2:
        return None
    order = np.random.default_rng(0).permutation(len(y))[:_MOST_ROWS_TO_CALIBRATE_ON]
    raw, y, weights = probabilities[order], y[order], weights[order]
    shares, is_even = weights / weights.sum(), np.arange(len(y)) % 2 == 0
    calibrated = np.empty_like(raw)
    for half in is_even, ~is_even:
        calibrated[~half] = tempered(raw[~half], best_temperature(raw[half], y[half], shares[half]))
    before, after = log_loss(np.stack([raw, calibrated], axis=1), y).T
    gain = shares @ (before - after)
    stderr = np.linalg.norm(shares * (before - after - gain))
    if gain <= max(stderr, _LEAST_GAIN * (shares @ before)):
        return None
    temperature, n_mistakes = best_temperature(raw, y, shares), (raw.argmax(axis=1) != y).sum()
    return temperature if temperature > 1 or n_mistakes >= _FEWEST_MISTAKES_TO_SHARPEN else None


def refit(
    estimators: Mapping[str, Any],
    chosen: str,
    weights: Mapping[str, float],
    temperature: float | None,
    training: Training,
    n_jobs: int,
) -> Any:
    """The chosen estimator, or the weighted mean of some, fitted on all rows."""
    if chosen == COMBINATION:
        members = [(name, member) for name, member in estimators.items() if weights.get(name)]
        shares = [weights[name] for name, _ in members]
        model = (
            VotingClassifier(members, voting="soft", weights=shares)
            if training.task.classes
            else VotingRegressor(members, weights=shares)
        )
    else:
        model = estimators[chosen]
    model = clone(TemperedClassifier(model, temperature) if temperature else model)
    for part in parts(model):
        if is_ours(part) and hasattr(part, "n_jobs"):
            part.set_params(n_jobs=n_jobs)
    return training.fit(model)
