"""The two scores that skip scikit-learn's checks, against its own."""

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, r2_score

from cobblers.columns.task import NUMBER, Task
from cobblers.metrics.scoring import Metric


@pytest.mark.parametrize("weights", [None, np.arange(30.0)])
def test_accuracy_and_r2_are_scikit_learns(weights):
    rng = np.random.default_rng(0)
    table, labels = rng.integers(3, size=(30, 3)) / 3, rng.integers(3, size=30)
    accuracy = Metric.of(None, Task([np.array(list("abc"))])).score(table, labels, weights)
    assert accuracy == accuracy_score(labels, table.argmax(axis=1), sample_weight=weights)
    for y in rng.normal(size=30), np.ones(30):
        expected = r2_score(y, table[:, 0], sample_weight=weights)
        assert Metric.of(None, NUMBER).score(table[:, :1], y, weights) == pytest.approx(expected)
