"""Size curves, margins, and the pictures of all results."""

import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn import ensemble
from sklearn.datasets import load_wine, make_friedman1
from sklearn.metrics import log_loss, r2_score

import cobblers
from cobblers import diagnostics
from cobblers.diagnostics import margins, size_curve

X, Y = load_wine(return_X_y=True)


def test_a_forest_s_curve_is_the_score_of_each_prefix():
    forest = cobblers.RandomForestClassifier(8, oob_score=True, random_state=0).fit(X, Y)
    curve = size_curve(forest, X, Y, scoring="neg_log_loss")
    assert curve.scores[2] == pytest.approx(
        -log_loss(Y, forest.with_members([0, 1, 2]).predict_proba(X))
    )
    assert size_curve(forest, X, Y, out_of_bag=True).scores == pytest.approx(forest.oob_curve_)
    assert repr(curve).split()[:3] == ["members", "neg_log_loss", "1"]


@pytest.mark.parametrize(
    "model",
    [
        cobblers.L2BoostRegressor(n_estimators=5),
        cobblers.AdaBoostRegressor(n_estimators=5, random_state=0),
        ensemble.GradientBoostingRegressor(n_estimators=5),
        ensemble.BaggingRegressor(n_estimators=5, max_features=0.5, random_state=0),
    ],
)
def test_the_curve_ends_at_the_model_s_score(model):
    features, y = make_friedman1(100, random_state=0)
    scores = size_curve(model.fit(features, y), features, y).scores
    assert (len(scores), scores[-1]) == (5, pytest.approx(r2_score(y, model.predict(features))))


@pytest.mark.parametrize("library", [cobblers, ensemble])
@pytest.mark.parametrize("y", [Y, 1 * (Y == 1)])
def test_adaboost_s_margins_are_shares_of_the_alphas(library, y):
    model = library.AdaBoostClassifier(n_estimators=6, random_state=0).fit(X, y)
    pairs = zip(model.estimators_, model.estimator_weights_, strict=True)
    votes = sum(alpha * np.eye(y.max() + 1)[member.predict(X)] for member, alpha in pairs)
    leads = [row[truth] - np.delete(row, truth).max() for row, truth in zip(votes, y, strict=True)]
    assert margins(model, X, y).values == pytest.approx(leads / model.estimator_weights_.sum())


def test_margins_are_negative_where_the_model_is_wrong():
    model = cobblers.LogitBoostClassifier(n_estimators=2).fit(X[:, :2], Y)
    assert np.array_equal(margins(model, X[:, :2], Y).values < 0, model.predict(X[:, :2]) != Y)
    assert margins([[1, 1, 0], [1, 1, 1]], [1, 0]).values == pytest.approx([1 / 3, -1])
    forest = cobblers.RandomForestClassifier(3, oob_score=True, random_state=0).fit(X, Y == 1)
    expected = np.diff(forest.oob_decision_function_)[:, 0] * np.where(Y == 1, 1, -1)
    np.testing.assert_allclose(margins(forest, X, Y == 1, out_of_bag=True).values, expected)
    with pytest.raises(ValueError, match="need a classifier"):
        margins(cobblers.RandomForestRegressor(2).fit(X, Y), X, Y)


def test_plots_draw_on_the_given_axes_and_keep_names_as_text():
    name = r"$\nonsense{$"  # which fails to draw as mathematics
    frame = pd.DataFrame({name: X[:, 0], "other": X[:, 1]})
    forest = cobblers.RandomForestClassifier(5, random_state=0).fit(frame, Y)
    table = {name: forest.predict_proba(frame), "first": forest[0].predict_proba(frame)}
    for plot, result, options in (
        (diagnostics.plot_diversity, diagnostics.diversity(table, Y), {}),
        (diagnostics.plot_selection, diagnostics.select_members(table, Y), {}),
        (diagnostics.plot_importances, diagnostics.oob_importances(forest, frame, Y), {}),
        (diagnostics.plot_size_curve, size_curve(forest, frame, Y), {"label": name}),
        (diagnostics.plot_margins, margins(forest, frame, Y), {"label": name}),
    ):
        ax = Figure().subplots()
        assert plot(result, ax=ax, **options) is ax
        ax.figure.savefig(io.BytesIO(), dpi=30)
        texts = ax.get_legend().get_texts() if options else ax.get_yticklabels()
        assert name in [text.get_text() for text in texts]
    ax = diagnostics.plot_majority_accuracy(0.6, 3, ax=Figure().subplots())
    assert ax.lines[0].get_ydata() == pytest.approx([0.6, 0.648])
