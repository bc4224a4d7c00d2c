"""Turn a regression's leave-one-out estimates of the classes into probabilities."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from cobblers.base.logistic import softmax
from cobblers.kernels.layout import Floats
from cobblers.learners.kernel.function import class_features

_MOST_CELLS = 100_000
_BOUNDS = (0.05, None), (0, None)  # a higher estimate always means a likelier class
_DOUBT = 0.5  # rows' worth of wrong labels, so that a perfect score leaves the weights finite


def calibrate(shares: Floats, y: NDArray[Any], weights: Floats) -> Floats:
    """The weights of `class_features` with the least log loss."""
    rows = slice(None, None, shares.size // _MOST_CELLS + 1)
    features, weights = class_features(shares[rows]), weights[rows] / weights[rows].sum()
    doubt = _DOUBT / (len(weights) + 1)
    true = (1 - doubt) * features[np.arange(len(weights)), y[rows]] + doubt * features.mean(axis=1)
    observed, flat = weights @ true, features.reshape(-1, 2)

    def loss(calibration: Floats) -> tuple[float, Floats]:
        scores = (flat @ calibration).reshape(features.shape[:2])
        probabilities = softmax(scores)
        log_totals = scores.max(axis=1) - np.log(probabilities.max(axis=1))
        expected = (probabilities * weights[:, None]).ravel() @ flat
        return weights @ log_totals - observed @ calibration, expected - observed

    found = minimize(loss, [1.0, 1.0], jac=True, method="L-BFGS-B", bounds=_BOUNDS)
    return np.asarray(found.x)
