import numpy as np
import polars as pl
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.neighbors import KNeighborsClassifier

from cobblers.workflow.problem import pose_problem
from cobblers.workflow.table import Table
from cobblers.workflow.validation import cross_validate, make_folds


def problem_of(x, labels):
    return pose_problem(Table(pl.DataFrame({"x": x, "label": labels}), "test"))


def test_folds_of_sorted_rows_are_stratified_shuffled_and_seeded():
    labels = np.repeat([0, 1], [80, 20])
    tests = [test for _, test in make_folds(labels, seed=0)]
    assert sorted(np.concatenate(tests)) == list(range(100))
    assert [labels[test].sum() for test in tests] == [4] * 5
    assert np.ptp(tests[0][:16]) > 16
    assert np.array_equal(tests[0], make_folds(labels, seed=0)[0][1])
    assert not np.array_equal(tests[0], make_folds(labels, seed=1)[0][1])


def test_a_tiny_table_gets_fewer_folds():
    assert len(make_folds(np.array([0, 0, 1, 1, 1]), seed=0)) == 3


@pytest.mark.filterwarnings("error")
def test_scores_with_a_class_of_one_row():
    problem = problem_of(range(20), ["a"] * 14 + ["b"] * 5 + ["c"])
    scores = cross_validate(DummyClassifier(), problem, seed=0)
    assert scores.confusion.tolist() == [[14, 0, 0], [5, 0, 0], [1, 0, 0]]
    assert scores.accuracy == 0.7
    assert scores.precision.tolist() == [0.7, 0, 0]
    assert scores.recall.tolist() == [1, 0, 0]
    assert scores.f1[0] == pytest.approx(14 / 17)
    assert scores.notes[0].endswith(": 'c'.")


def test_memorising_random_labels_scores_at_chance():
    rng = np.random.default_rng(0)
    problem = problem_of(rng.random(400), rng.integers(2, size=400))
    scores = cross_validate(KNeighborsClassifier(1), problem, seed=0)
    assert scores.accuracy == pytest.approx(0.5, abs=0.1)
