"""Worked examples and published results."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_hastie_10_2
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

from cobblers import AdaBoostClassifier, DecisionTreeClassifier, StumpClassifier

FIVE_POINTS = [[1, 2.1], [2, 1.1], [1.3, 1], [1, 1], [2, 1]], [1, 1, -1, -1, 1]


def textbook(n_steps=10, **parameters):
    return AdaBoostClassifier(StumpClassifier(n_steps), algorithm="M1", **parameters)


def test_five_points_of_machine_learning_in_action():
    model = textbook(target_error=0).fit(*FIVE_POINTS)
    assert model.stop_reason_ == "target_error"
    assert [stump.tree_.feature[0] for stump in model] == [0, 1, 0]
    assert [stump.tree_.threshold[0] for stump in model] == pytest.approx([1.3, 1.0, 0.9])
    assert model.history_.alpha == pytest.approx([0.6931, 0.9730, 0.8959], abs=5e-5)
    assert model.history_.training_error == pytest.approx([0.2, 0.2, 0])
    assert model.predict([[0, 0], [5, 5]]).tolist() == [-1, 1]


def test_the_weights_of_the_five_points_round_by_round():
    model = textbook(target_error=0).fit(*FIVE_POINTS)
    first, second, last = model.staged_sample_weight(*FIVE_POINTS)
    assert first == pytest.approx([4 / 8, 1 / 8, 1 / 8, 1 / 8, 1 / 8])
    assert second == pytest.approx([4 / 14, 1 / 14, 1 / 14, 1 / 14, 7 / 14])
    assert last == pytest.approx(model.sample_weight_)
    errors = model.history_.error
    assert model.history_.bound == pytest.approx(np.cumprod(2 * np.sqrt(errors * (1 - errors))))


def test_li_hang_exercise_8_1():
    rows = ["013", "031", "122", "113", "123", "012", "112", "111", "131", "021"]
    X, y = [list(map(int, row)) for row in rows], [-1] * 6 + [1, 1, -1, -1]
    model = textbook(n_estimators=30, target_error=0).fit(X, y)
    alphas = [0.6931, 0.7332, 0.4993, 0.5816, 0.5319, 0.5455]
    assert model.history_.alpha == pytest.approx(alphas, abs=5e-5)
    assert model.score(X, y) == 1


def test_li_hang_example_8_1():
    X, y = np.arange(10)[:, None], [1, 1, 1, -1, -1, -1, 1, 1, 1, -1]
    model = textbook(None, n_estimators=3).fit(X, y)
    assert [stump.tree_.threshold[0] for stump in model] == [2.5, 8.5, 5.5]
    assert model.estimator_weights_ == pytest.approx([0.42365, 0.64964, 0.75204], abs=5e-6)


def test_horse_colic(data_dir):
    parts = [np.loadtxt(data_dir / f"raw/horseColic{part}2.txt") for part in ("Training", "Test")]
    model = textbook(n_estimators=1000).fit(parts[0][:, :-1], parts[0][:, -1])
    published = [85, 69, 56, 57, 47, 42], [18, 16, 14, 15, 17, 21]
    for table, expected in zip(parts, published, strict=True):
        wrong = [(stage != table[:, -1]).sum() for stage in model.staged_predict(table[:, :-1])]
        assert [wrong[rounds - 1] for rounds in (1, 10, 50, 100, 500, 1000)] == expected


@pytest.mark.parametrize(
    ("algorithm", "low", "high"),
    [("SAMME", 0.11, 0.125), ("SAMME.R", 0.05, 0.06), ("gentle", 0.05, 0.06)],
)
def test_hastie_10_2(algorithm, low, high):
    X, y = make_hastie_10_2(12_000, random_state=1)
    model = AdaBoostClassifier(n_estimators=400, algorithm=algorithm).fit(X[:2000], y[:2000])
    assert low <= 1 - model.score(X[2000:], y[2000:]) <= high


def test_letter_with_deep_trees(data_dir):
    X = pd.read_csv(data_dir / "open/letter.csv.gz")
    y = X.pop("target")
    tree = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2)
    model = AdaBoostClassifier(tree, n_estimators=100, random_state=0).fit(X[:16_000], y[:16_000])
    errors = 1 - np.array(list(model.staged_score(X[16_000:], y[16_000:])))
    assert errors[4] == pytest.approx(0.075, abs=0.01)
    assert errors[99] == pytest.approx(0.028, abs=0.004)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("n_hidden", "expected"),
    [(1, {1: 0.79, 10: 0.79, 20: 0.84, 50: 0.85, 100: 0.85}), (3, {1: 0.86, 100: 0.865})],
)
def test_boosted_nets_on_magic(data_dir, n_hidden, expected):
    X = pd.read_csv(data_dir / "raw/magic04.data", header=None)
    y = X.pop(10)
    X_train, X_test, y_train, y_test = train_test_split(
        StandardScaler().fit_transform(X), y, test_size=0.2, stratify=y, random_state=0
    )
    net = MLPClassifier((n_hidden,), activation="logistic", solver="lbfgs")
    model = AdaBoostClassifier(net, algorithm="M1", n_estimators=100, random_state=0)
    scores = list(model.fit(X_train, y_train).staged_score(X_test, y_test))
    for rounds, accuracy in expected.items():
        # The step from 0.79 to 0.84 comes somewhere between 10 and 20 members.
        tolerance = 0.05 if rounds in (10, 20) else 0.02
        assert scores[min(rounds, len(scores)) - 1] == pytest.approx(accuracy, abs=tolerance)
