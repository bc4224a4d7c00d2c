"""From log odds to probabilities. SciPy is slow to import, so it waits until it is needed."""

import numpy as np
from numpy.typing import NDArray


def softmax(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """The probabilities [row, class] whose logarithms are the scores, up to a constant by row."""
    # NumPy is several times as quick at the largest of long columns as at that of short rows.
    powers = np.exp(scores - np.asfortranarray(scores).max(axis=1, keepdims=True))
    powers /= powers.sum(axis=1, keepdims=True)
    return np.asarray(powers)


def expit(log_odds: NDArray[np.float64]) -> NDArray[np.float64]:
    # NumPy's exp rounds differently, which would change the last bit of saved models' answers.
    from scipy import special

    return np.asarray(special.expit(log_odds))
