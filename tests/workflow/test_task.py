"""Whether a label of whole numbers holds classes or a numeric target."""

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_digits, load_iris, make_blobs

from cobblers.workflow.problem.problem import pose_problem


def task_of(X, y, **more):
    return pose_problem(pl.DataFrame(X).with_columns(**more, y=pl.Series(y))).task


AMOUNTS = {
    "count": lambda X, random: random.poisson(np.exp(1 + X[:, 0] / 2)).clip(0, 16),
    "count without a signal": lambda X, random: random.poisson(3, len(X)),
    "grade": lambda X, random: (11 + 2 * X[:, 0] + random.normal(0, 2, len(X))).round(),
    "even shares": lambda X, random: (
        (X[:, 0] + random.normal(size=len(X))).argsort().argsort() // 50
    ),
    "interaction": lambda X, _: (3 * X[:, 0] * X[:, 1]).round().clip(-3, 3),
    "exact": lambda X, _: (2 * X[:, 0]).round().clip(-3, 3),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", AMOUNTS)
def test_counts_and_grades_are_numeric(kind, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(500, 4))
    assert task_of(X, AMOUNTS[kind](X, random)) == "regression"


@pytest.mark.parametrize("load", [load_digits, load_iris])
def test_digits_and_species_are_classes(load):
    assert task_of(*load(return_X_y=True)) == "classification"


@pytest.mark.parametrize("n_classes", [7, 12, 26])
def test_codes_are_classes_even_with_a_rare_one(n_classes):
    X, y = make_blobs([3, *[60] * (n_classes - 1)], 4, cluster_std=3, random_state=0)
    assert task_of(X, y) == "classification"


@pytest.mark.parametrize("shuffle", [False, True])
def test_a_number_given_out_by_class_lends_the_classes_no_order(shuffle):
    random = np.random.default_rng(0)
    rows = random.permutation(600) if shuffle else np.arange(600)
    X = random.normal(size=(600, 1))
    assert task_of(X, rows // 60, n=pl.Series(rows)) == "classification"


def test_many_prices_stay_numeric_though_each_product_has_its_own():
    X, product = make_blobs(1500, 4, centers=30, cluster_std=3, random_state=0)
    assert task_of(X, 25 * product + 99) == "regression"
