"""What a vote would achieve if its members erred independently."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import binom


def majority_accuracy(p: ArrayLike, n: ArrayLike) -> Any:
    """How often most of `n` independent voters are right, if each is with probability `p`.

    A coin settles a tie. Arrays broadcast. Real members are correlated, so they usually do worse;
    `size_curve` measures what they achieve.
    """
    chances, voters = np.asarray(p, np.float64), np.asarray(n, np.float64)
    if not ((chances >= 0) & (chances <= 1)).all():
        raise ValueError(f"p must be between 0 and 1. Got {p!r} instead.")
    if not (np.isfinite(voters) & (voters >= 1) & (voters == np.floor(voters))).all():
        raise ValueError(f"n must be a whole number of at least 1. Got {n!r} instead.")
    accuracy = binom.sf(voters // 2, voters, chances) + binom.pmf(voters / 2, voters, chances) / 2
    return accuracy if np.ndim(accuracy) else float(accuracy)
