import numpy as np
import pytest
from numba import config, njit

from cobblers.kernels import lanes
from cobblers.kernels.compiler import step, u, vectorised_step


@pytest.mark.parametrize("link", [step, vectorised_step])
@pytest.mark.parametrize("as_vector", [False, True])
def test_the_global_bounds_check_reaches_a_step_within_a_step(link, as_vector, monkeypatch):
    monkeypatch.setattr(config, "BOUNDSCHECK", 1)  # what NUMBA_BOUNDSCHECK sets

    @link
    def inner(numbers, at):
        return lanes.largest(lanes.load(numbers, at)) if as_vector else numbers[u(at + 7)]

    @step
    def outer(numbers, at):
        return inner(numbers, at) + 1

    @njit(_nrt=False)
    def entry(numbers, at):
        return outer(numbers, at) + 1

    numbers = np.ones(20)[:9]
    assert entry(numbers, 1) == 3
    with pytest.raises(IndexError):
        entry(numbers, 2)
