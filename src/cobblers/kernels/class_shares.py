"""Class probabilities from class weights, and the class that they predict."""

from cobblers.kernels.jit import step
from cobblers.kernels.layout import TIE, Floats


@step
def to_shares(weights: Floats) -> float:
    """Divide class weights by their sum, and return it. Classes tied for first stay tied."""
    total, most = 0.0, 0.0
    for k in range(len(weights)):
        total, most = total + weights[k], max(most, weights[k])
    for k in range(len(weights)):
        weights[k] = (most if weights[k] >= most * (1 - TIE) else weights[k]) / total
    return total


@step
def first_largest(shares: Floats) -> int:
    best = 0
    for k in range(len(shares)):
        best = k if shares[k] > shares[best] else best
    return best
