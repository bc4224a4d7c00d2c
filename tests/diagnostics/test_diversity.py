"""Pairwise measures against the textbook's voters and against counting pair by pair."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import ensemble
from sklearn.datasets import load_wine, make_friedman1
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import cohen_kappa_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import cobblers
from cobblers.combining.calibration import TemperedClassifier
from cobblers.combining.clipping import ClippedRegressor
from cobblers.decisions.estimators import DecisionClassifier, IntervalRegressor
from cobblers.diagnostics import (
    diversity,
    majority_accuracy,
    oob_importances,
    select_members,
    size_curve,
)

X, CODES = load_wine(return_X_y=True)
Y = np.array(["a", "b", "c"])[CODES]


def count_pair(first, second):
    """The measures, from whether each of two members is wrong on each row."""
    both, neither = (first & second).sum(), (~first & ~second).sum()
    unlike = (first & ~second).sum() * (~first & second).sum()
    return {
        "correlation": np.corrcoef(first, second)[0, 1],
        "disagreement": (first != second).mean(),
        "q": (both * neither - unlike) / (both * neither + unlike),
        "double_fault": both / len(first),
        "kappa": cohen_kappa_score(first, second),
    }


def at(result, first, second):
    return {name: values[first, second] for name, values in result.measures.items()}


def test_weaker_but_different_voters_win():
    def voters(*rows):
        return np.array([[int(digit) for digit in row] for row in rows]).T

    similar = voters("1111111100", "1111111100", "1011111100")
    different = voters("1111111100", "0111011101", "1000101111")
    truth = [1] * 10
    for table, accuracy, disagreement in (similar, 0.8, 2 / 30), (different, 0.9, 16 / 30):
        assert size_curve(table, truth).scores[-1] == pytest.approx(accuracy)
        assert diversity(table, truth).means["disagreement"] == pytest.approx(disagreement)


def test_majority_accuracy():
    assert majority_accuracy(0.6, 3) == pytest.approx(0.648)
    assert majority_accuracy(0.6, [1, 2, 4]) == pytest.approx([0.6, 0.6, 0.648])
    for p, n in (1.2, 3), (np.nan, 3), (0.6, 0), (0.6, 2.5):
        with pytest.raises(ValueError, match="must be"):
            majority_accuracy(p, n)


def test_every_form_of_table_matches_counting():
    generator = np.random.default_rng(0)
    y = generator.integers(2, size=9000)  # more rows than one block
    shares = (
        0.3 * y[:, None] + 0.4 * generator.random((9000, 3)) + 0.3 * generator.random((9000, 1))
    )
    wrong, words = (shares > 0.5) != y[:, None], np.array(["no", "yes"])
    for table, truth in (
        (shares, y),
        (pd.DataFrame(shares), words[y]),
        (pl.DataFrame(words[1 * (shares > 0.5)]), words[y]),
        (np.stack([1 - shares, shares], axis=2), y + 1),
    ):
        assert at(diversity(table, truth), 0, 2) == pytest.approx(count_pair(*wrong.T[[0, 2]]))


@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-30, 0), (1, 1.7e9)])
def test_residual_correlation(unit, offset):
    generator = np.random.default_rng(0)
    y, residuals = generator.normal(size=5000), generator.normal(size=(5000, 4)).cumsum(axis=1) + 3
    result = diversity((y[:, None] + residuals) * unit + offset, y * unit + offset)
    np.testing.assert_allclose(result.correlation, np.corrcoef(residuals.T), atol=1e-5)
    assert list(result.measures) == ["correlation"]


def test_a_member_that_is_never_wrong_has_no_correlation():
    result = diversity({"perfect": [0, 1, 1, 0], "other": [1, 1, 1, 0]}, [0, 1, 1, 0])
    assert np.isnan(result.correlation[0, 1])
    assert "disagreement  0.2500" in repr(result)


def test_out_of_bag_pairs_use_the_rows_that_neither_saw():
    forest = cobblers.RandomForestClassifier(4, max_depth=1, random_state=0).fit(X, Y)
    table = forest.member_predictions(X, only="out_of_bag")
    wrong = (table.data != Y[:, None])[~table.mask[:, [1, 3]].any(axis=1)]
    result = diversity(forest, X, Y, out_of_bag=True)
    assert at(result, 1, 3) == pytest.approx(count_pair(wrong[:, 1], wrong[:, 3]))

    features, y = make_friedman1(200, random_state=0)
    forest = cobblers.RandomForestRegressor(2, random_state=0).fit(features, y)
    residuals = np.ma.compress_rows(
        forest.member_predictions(features, only="out_of_bag") - y[:, None]
    )
    found = diversity(forest, features, y, out_of_bag=True).correlation
    np.testing.assert_allclose(found, np.corrcoef(residuals.T), atol=1e-5)


@pytest.mark.parametrize("library", [cobblers, ensemble])
def test_ensembles_of_both_libraries(library):
    scaled = StandardScaler().fit_transform(X[:, :2])
    members = [("linear", LogisticRegression()), ("gone", "drop"), ("bayes", GaussianNB())]
    for model in (
        library.RandomForestClassifier(3, max_depth=2, random_state=0),
        library.AdaBoostClassifier(n_estimators=3, random_state=0),
        library.VotingClassifier(members, weights=[1, 5, 2]),
        library.StackingClassifier(members),
    ):
        result = diversity(make_pipeline(StandardScaler(), model).fit(X[:, :2], Y), X[:, :2], Y)
        said = [member.predict(scaled) for member in model.estimators_[:2]]
        wrong = [labels != (CODES if labels.dtype.kind in "if" else Y) for labels in said]
        assert at(result, 0, 1) == pytest.approx(count_pair(*wrong))
    assert result.names == ["linear", "bayes"]


def test_a_round_of_logitboost_counts_as_a_member():
    model = cobblers.LogitBoostClassifier(n_estimators=4).fit(X, Y)
    error = (next(model.staged_predict(X)) != Y).mean()
    assert diversity(model, X, Y).double_fault.diagonal()[0] == pytest.approx(error)


def test_dynamic_voting_shows_the_members_of_its_pool():
    pool = cobblers.BaggingClassifier(n_estimators=6, random_state=0)
    model = cobblers.DynamicVotingClassifier(pool).fit(X, Y)
    errors = (model.estimators_[0].member_predictions(X) != Y[:, None]).mean(axis=0)
    assert diversity(model, X, Y).double_fault.diagonal() == pytest.approx(errors)


@pytest.mark.parametrize("classify", [True, False])
def test_members_are_found_inside_the_wrappers_of_a_fitted_table(classify):
    if classify:
        y, inner = Y, TemperedClassifier(cobblers.RandomForestClassifier(20, random_state=0), 3.0)
        outer = DecisionClassifier(make_pipeline(StandardScaler(), inner), cv=2)
    else:
        y, inner = CODES, ClippedRegressor(cobblers.RandomForestRegressor(20, random_state=0), 0.5)
        outer = IntervalRegressor(make_pipeline(StandardScaler(), inner), cv=2)
    scaler, wrapped = outer.fit(X, y).estimator_
    forest, scaled = wrapped.estimator_, scaler.transform(X)
    for measure in diversity, size_curve, select_members, partial(oob_importances, random_state=0):
        assert repr(measure(outer, X, y)) == repr(measure(forest, scaled, y))
    pruned, expected = select_members(outer, X, y).model, select_members(forest, scaled, y).model
    assert pruned.predict(X).tolist() == expected.predict(scaled).tolist()
