"""The weighted median of the members' predictions: the least one with half the weight."""

import numpy as np

from cobblers.kernels.jit import kernel
from cobblers.kernels.layout import TIE, Floats, Floats3D
from cobblers.kernels.simd import WIDTH, load, smaller, splat, store, where


@kernel
def advance_medians(
    predictions: Floats3D, alphas: Floats, done: int, at_most: Floats3D, medians: Floats
) -> None:
    """Take in the members from `done` on, and give each row's median over all of them.

    Both tables are [vector of rows, member, lane]. `at_most` keeps, for each prediction, the
    weight of the members that predict no more than it.
    """
    half = 0.0
    for alpha in alphas:
        half += alpha * (0.5 - TIE)
    for block in range(len(predictions)):
        base, median = block * predictions.shape[1] * WIDTH, splat(np.inf)
        for member in range(done, len(alphas)):
            new, weight = load(predictions, base + member * WIDTH), splat(alphas[member])
            median = splat(np.inf)
            for other in range(member):
                old = load(predictions, base + other * WIDTH)
                below = load(at_most, base + other * WIDTH)
                weight = where(old <= new, weight + alphas[other], weight)
                below = where(new <= old, below + alphas[member], below)
                store(at_most, base + other * WIDTH, below)
                median = smaller(median, where(below >= half, old, np.inf))
            store(at_most, base + member * WIDTH, weight)
            median = smaller(median, where(weight >= half, new, np.inf))
        store(medians, block * WIDTH, median)
