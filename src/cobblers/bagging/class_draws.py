"""Weights that favour a class decide how often its rows are drawn.

A deep tree's leaves are nearly pure whatever the weights, so weighing an even bag hardly moves its
output. Leaving out more rows of the light classes does, and is what scikit-learn does.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobblers.kernels.layout import Floats

_LEAST_FAVOUR = 0.05  # how far a class's mean weight must be from the mean of all rows
_MOST_DRAWS = 2.0  # the most expected draws of a row, which still leaves it out of 1 bag in 7 or 8


def favours_a_class(totals: NDArray[Any], sizes: NDArray[Any], spread: float = 0.0) -> bool:
    """Whether some class's mean weight stands out by more than chance would explain.

    `spread` is the standard deviation of the weights within a class.
    """
    mean, present = totals.sum() / sizes.sum(), sizes > 0
    margins = _LEAST_FAVOUR * mean + 3 * spread / np.sqrt(sizes[present])
    return bool((abs(totals[present] / sizes[present] - mean) > margins).any())


def class_favour(y: NDArray[Any], weights: Floats) -> Floats | None:
    """The mean weight of each row's class, or None if the weights favour no class.

    `y` is class numbers as [output, row].
    """
    classes = y[0] if len(y) == 1 else np.unique(y, axis=1, return_inverse=True)[1].ravel()
    totals, sizes = np.bincount(classes, weights), np.bincount(classes)
    favour = totals[classes] / sizes[classes]
    freedom = max(len(weights) - np.count_nonzero(sizes), 1)
    spread = np.sqrt(((weights - favour) ** 2).sum() / freedom)
    return favour if favours_a_class(totals, sizes, spread) else None


def draw_rates(favour: Floats, size: float, replace: bool, scale: float) -> Floats:
    """Rates in proportion to `favour`, for bags that have `size` draws for each row.

    With replacement a rate is a row's expected draws, and `scale` multiplies their number. Either
    way, a row is left out of a bag with a chance of about exp(-rate).
    """
    shares = favour / favour.mean()
    if replace:
        return _leaving_rows_out(shares * size * scale, _MOST_DRAWS * max(size, 1))

    from scipy.optimize import brentq  # slow to import, and only fitting needs it

    def excess(log_factor: float) -> float:
        return float(chances_in_bag(shares * np.exp(log_factor)).mean() - size)

    factor = np.exp(brentq(excess, np.log(size) - 1, np.log(40 / shares.min()), xtol=1e-6))
    return _leaving_rows_out(shares * factor, max(_MOST_DRAWS, -np.log1p(-size)))


def chances_in_bag(rates: Floats) -> Floats:
    return -np.expm1(-rates)


def draw_bag(rates: Floats, n_draws: int, replace: bool, seed: int) -> NDArray[Any]:
    """How often each row is drawn."""
    # Unlike Generator's, RandomState's numbers stay the same across versions of NumPy.
    random = np.random.RandomState(np.random.PCG64(seed))
    if replace:
        return random.multinomial(n_draws, rates / rates.sum())
    waits = random.standard_exponential(len(rates)) / rates
    return np.bincount(waits.argpartition(n_draws - 1)[:n_draws], minlength=len(rates))


def _leaving_rows_out(rates: Floats, most: float) -> Floats:
    """Lower every row's chance of being in a bag by one factor, until no rate is above `most`.

    The classes keep their proportions among a bag's distinct rows, which is what shapes a tree.
    """
    if rates.max() <= most:
        return rates
    chances = chances_in_bag(rates)
    chances *= -np.expm1(-most) / chances.max()
    with np.errstate(divide="ignore"):  # in a huge bag, a chance rounds to 1
        return np.minimum(-np.log1p(-chances), most)
