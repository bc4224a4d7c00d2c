"""Which members are dropped after one fold."""

import numpy as np
import pytest

from cobblers.combining.training import Training
from cobblers.metrics.scoring import Metric
from cobblers.selection.blenders import find_hopeless


def hopeless(errors, are_costly, n_rows=20_000):
    """Each member is off the truth by noise of its own, of this size."""
    rng = np.random.default_rng(0)
    truth = rng.normal(size=n_rows)
    y = truth + rng.normal(size=n_rows)
    table = truth[:, None] + rng.normal(size=(n_rows, len(errors))) * errors
    training = Training.read(truth[:, None], y, None, None, classify=False)
    metric = Metric.of("r2", training.task)
    return find_hopeless(table[:, :, None], training, np.arange(n_rows), metric, are_costly)


@pytest.mark.parametrize(("error", "is_dropped"), [(0.04, True), (0.5, False)])
def test_a_costly_member_must_lower_the_loss(error, is_dropped):
    assert hopeless([error, error], [False, True]).tolist() == [False, is_dropped]


def test_of_two_costly_members_that_are_alike_one_stays():
    dropped = hopeless([0.5, 0.03, 0.03], [False, True, True])
    assert dropped[1:].sum() == 1


def test_few_rows_prove_nothing():
    assert not hopeless([0.04, 0.04], [False, True], n_rows=400).any()
