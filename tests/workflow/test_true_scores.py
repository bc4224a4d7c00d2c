"""Baselines, scorers, the positive class, and metrics that cannot score every model."""

import numpy as np
import polars as pl
import pytest
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import (
    average_precision_score,
    f1_score,
    get_scorer,
    hinge_loss,
    make_scorer,
    r2_score,
    recall_score,
    roc_auc_score,
)
from sklearn.model_selection import KFold, TimeSeriesSplit, cross_val_score
from sklearn.svm import LinearSVC

import cobblers
from cobblers import RandomForestClassifier, TableModel, blend, compare, fit_table
from cobblers.base.errors import InputError
from cobblers.cli.results import show_evaluation, show_problem, show_study
from cobblers.diagnostics import size_curve
from cobblers.metrics.positive import positive_class
from cobblers.workflow.report_data.contents import render_report, report_contents

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(200, 3))
RISK = X[:, 1] + RANDOM.normal(size=200)
LOANS = np.where(RISK > 0.8, "bad", "good")
PRICES = 100 * np.exp(1.5 * X[:, 0])
FOLDS = KFold(4)
FEW = {"n_estimators": 5}


def frame(y):
    return pl.DataFrame(X, schema=list("abc")).with_columns(y=y)


def stake(estimator, rows, y):
    return np.mean((estimator.predict(rows) == y) * np.abs(np.asarray(rows)[:, 0]))


def accuracy_where_the_first_is_high(estimator, rows, y):
    return estimator.score(rows[rows[:, 0] > 0], y[rows[:, 0] > 0])


@pytest.mark.parametrize("scoring", ["r2", "neg_mean_absolute_error", "accuracy", "neg_log_loss"])
@pytest.mark.parametrize("cv", [FOLDS, TimeSeriesSplit(3)], ids=repr)
def test_the_baseline_is_a_dummy_fitted_on_each_fold(scoring, cv):
    trend = np.arange(200) / 50 + RISK
    is_regression = scoring in ("r2", "neg_mean_absolute_error")
    y, dummy = (trend, DummyRegressor()) if is_regression else (trend > 2, DummyClassifier())
    model = LinearRegression() if is_regression else LogisticRegression()
    if "absolute" in scoring:
        dummy = DummyRegressor(strategy="quantile", quantile=0.5)
    weights = {"sample_weight": np.ones(200)}  # so that a median is one of the labels
    expected = cross_val_score(dummy, X, y, scoring=scoring, cv=cv, params=weights).mean()
    assert compare([model], X, y, scoring=scoring, cv=cv).baseline == pytest.approx(expected)


@pytest.mark.parametrize("role", ["time", "group"])
def test_a_study_guesses_from_the_rows_that_it_trains_on(role, tmp_path, capsys):
    y = np.arange(200) / 20 + RISK
    table = frame(y).with_columns(when=np.arange(200) // 20)
    later = table.with_columns(y=y + 5)
    study = fit_table(table, "y", method="linear", test=later, **{role: "when"})
    expected = cross_val_score(DummyRegressor(), X, y, cv=study.comparison.splits).mean()
    assert study.baseline == pytest.approx(expected)
    assert expected < 0
    study.save(tmp_path / "m")
    for evaluation in study.test, TableModel.load(tmp_path / "m").evaluate(later):
        assert evaluation.baselines["r2"] == pytest.approx(r2_score(y + 5, np.full(200, y.mean())))
    show_evaluation(study.test, "Test")
    assert f"Guessing {y.mean():.4f} for every row: r2 -" in capsys.readouterr().out


@pytest.mark.parametrize(
    "scorer",
    [
        stake,
        accuracy_where_the_first_is_high,
        make_scorer(hinge_loss, response_method="decision_function", greater_is_better=False),
        lambda estimator, rows, y: -np.abs(estimator.coef_).sum(),
    ],
)
def test_a_scorer_gives_what_it_gives_in_scikit_learn(scorer):
    models = {"logistic": LogisticRegression(), "svm": LinearSVC()}
    result = compare(models, X, LOANS, scoring=scorer, cv=FOLDS)
    for name, model in models.items():
        expected = cross_val_score(model, X, LOANS, scoring=scorer, cv=FOLDS)
        np.testing.assert_allclose(result[name].fold_scores, expected)


def test_the_combination_predicts_whichever_rows_a_scorer_picks():
    twins = {"one": LogisticRegression(), "other": LogisticRegression()}
    result = compare(twins, X, LOANS, scoring=accuracy_where_the_first_is_high)
    assert result["combination"].score == pytest.approx(result["one"].score)


def test_a_forest_has_decisions_for_a_scorer_that_wants_them():
    scorer = make_scorer(roc_auc_score, response_method="decision_function")
    forest = RandomForestClassifier(8, random_state=0)
    expected = cross_val_score(forest, X, LOANS, scoring="roc_auc", cv=FOLDS).mean()
    assert compare([forest], X, LOANS, scoring=scorer, cv=FOLDS).best.score == pytest.approx(
        expected
    )


def test_curves_and_out_of_bag_scores_give_a_scorer_the_features():
    forest = RandomForestClassifier(30, oob_score=stake, random_state=0).fit(X, LOANS)
    hits = forest.classes_[forest.oob_decision_function_.argmax(axis=1)] == LOANS
    assert forest.oob_score_ == pytest.approx(np.mean(hits * np.abs(X[:, 0])))
    curve = size_curve(forest, X, LOANS, scoring=stake, out_of_bag=True)
    np.testing.assert_allclose(curve.scores, forest.oob_curve_)
    curve = size_curve({"all good": np.ones(200)}, X, LOANS, scoring=stake)
    assert curve.scores[0] == pytest.approx(np.mean((LOANS == "good") * np.abs(X[:, 0])))


def test_a_blend_gives_a_scorer_the_features_or_asks_for_them():
    oof = {"all good": np.full(200, 0.9), "all bad": np.full(200, 0.1)}
    result = blend(oof, LOANS, X=X, scoring=stake)
    expected = np.mean((LOANS == "good") * np.abs(X[:, 0]))
    assert result.member_scores["all good"] == pytest.approx(expected)
    with pytest.raises(ValueError, match="pass them as X"):
        blend(oof, LOANS, scoring=stake)


def test_a_scorer_is_a_metric_for_a_study_and_its_model(tmp_path):
    study = fit_table(frame(LOANS), method="linear", metric=stake, test=frame(LOANS))
    expected = stake(study.model.estimator, frame(LOANS).drop("y"), LOANS)
    assert study.test.scores["score"] == pytest.approx(expected)
    assert np.isfinite([study.baseline, study.validation.scores["score"]]).all()
    assert study.verdict in render_report(study)
    study.save(tmp_path / "m")
    model = TableModel.load(tmp_path / "m")
    assert model.evaluate(frame(LOANS)).summary()["metric"] == "accuracy"
    good = model.evaluate(frame(LOANS), metric=make_scorer(recall_score, pos_label="good"))
    assert (good.labels["score"], good.scores["score"]) == ("score of 'good'", good.recall[1])


@pytest.mark.parametrize(
    ("classes", "counts", "expected"),
    [
        (["bad", "good"], [3, 7], "bad"),
        (["benign", "malignant"], [7, 3], "malignant"),
        (["a", "b"], [5, 5], "b"),
        ([1, 2], [7, 3], 2),
        ([0, 1], [3, 7], 1),
        ([False, True], [3, 7], True),
        (["No", "Yes"], [3, 7], "Yes"),
        (["+ve", "-ve"], [7, 3], "+ve"),
    ],
)
def test_the_positive_class_is_the_yes_or_else_the_rarer(classes, counts, expected):
    assert positive_class(np.array(classes, object), np.repeat([0, 1], counts)) == expected


@pytest.mark.parametrize(
    ("name", "function", "method"),
    [("f1", f1_score, "predict"), ("average_precision", average_precision_score, "predict_proba")],
)
def test_one_sided_scores_are_about_the_positive_class(name, function, method):
    scorer = make_scorer(function, response_method=method, pos_label="bad")
    result = compare([LogisticRegression()], X, LOANS, scoring=name, cv=FOLDS)
    expected = cross_val_score(LogisticRegression(), X, LOANS, scoring=scorer, cv=FOLDS)
    np.testing.assert_allclose(result.best.fold_scores, expected)
    assert f"{name} of 'bad'" in repr(result)
    assert f"{name} of 'bad'" in repr(blend(result.oof, result.y, scoring=name))
    assert f"{name} of 'bad'" in repr(size_curve(result.oof, result.y, scoring=name))


def test_a_model_that_catches_no_bad_row_has_no_recall(tmp_path, capsys):
    settings = {"min_samples_leaf": 150}
    study = fit_table(frame(LOANS), method="tree", settings=settings, metric="recall")
    assert study.comparison.best.score == 0
    show_study(study)
    assert capsys.readouterr().out.count("recall of 'bad'") == 3
    assert "recall of &#39;bad&#39;, cross-validated" in render_report(study)
    study.save(tmp_path / "m")
    mostly_bad = frame(LOANS).sort("y").head(int((LOANS == "bad").sum()) + 5)
    evaluation = TableModel.load(tmp_path / "m").evaluate(mostly_bad)
    assert (evaluation.positive, evaluation.scores["recall"]) == ("bad", 0)


def test_the_report_draws_only_real_effects_and_on_the_positive_class():
    effects = report_contents(fit_table(frame(LOANS), method="linear")).effects
    assert (effects.outputs, [effect.name for effect in effects.functions]) == (["bad"], ["b"])
    assert effects.functions[0].values[-1] > 0 > effects.functions[0].values[0]


def test_test_rows_that_repeat_training_rows_are_not_called_new():
    table = frame(LOANS)
    study = fit_table(table[:150], method="linear", metric=stake, test=table[100:])
    assert "100 rows, of which 50 repeat a training row" in render_report(study)
    expected = stake(study.model.estimator, table[150:].drop("y"), LOANS[150:])
    assert float(study.notes[-1].split()[-1][:-1]) == pytest.approx(expected, 1e-3)


def test_the_positive_class_can_be_chosen():
    study = fit_table(frame(LOANS), method="linear", metric="recall", positive="good")
    assert study.comparison.positive == "good"
    assert study.validation.scores["recall"] == study.validation.recall[1]
    with pytest.raises(InputError, match="one of 'bad', 'good'"):
        fit_table(frame(LOANS), positive="fair")


@pytest.mark.parametrize("scoring", ["neg_mean_squared_log_error", "neg_mean_gamma_deviance"])
def test_an_estimator_that_cannot_be_scored_is_left_out(scoring):
    models = {"line": LinearRegression(), "mean": DummyRegressor()}
    models["tree"] = cobblers.DecisionTreeRegressor()
    result = compare(models, X, PRICES, scoring=scoring)
    assert {entry.name for entry in result} == {"mean", "tree", "combination"}
    assert "line" not in result.weights
    assert result.notes[0].startswith("Left out 'line'")


def test_an_estimator_whose_score_is_undefined_is_left_out():
    scorer = make_scorer(lambda y, predicted: np.corrcoef(y, predicted.round())[0, 1])
    result = compare([LinearRegression(), DummyRegressor()], X, PRICES, scoring=scorer)
    assert [entry.name for entry in result] == ["LinearRegression"]


@pytest.mark.parametrize(
    ("metric", "method"),
    [
        ("neg_root_mean_squared_log_error", "linear"),
        ("neg_mean_gamma_deviance", "combination"),
        ("neg_mean_poisson_deviance", "forest"),
    ],
)
def test_a_model_that_is_scored_clipped_predicts_clipped(metric, method, tmp_path):
    y = PRICES // 100 if "poisson" in metric else PRICES
    settings = None if method == "linear" else FEW
    study = fit_table(frame(y), task="regression", method=method, settings=settings, metric=metric)
    assert not any("Left out" in note for note in study.notes)
    study.save(tmp_path / "m")
    loaded, features = cobblers.load(tmp_path / "m"), frame(y).drop("y")
    expected = get_scorer(metric)(loaded, features, y)
    assert TableModel.load(tmp_path / "m").evaluate(frame(y)).scores[metric] == expected
    runtime = pytest.importorskip("onnxruntime")
    session = runtime.InferenceSession(cobblers.to_onnx(loaded).SerializeToString())
    inputs = {"X": X}
    exported = session.run(None, inputs)[0].ravel()
    np.testing.assert_allclose(exported, loaded.predict(features), rtol=1e-4, atol=1e-3)


def test_a_blend_that_is_scored_clipped_predicts_clipped():
    oof = {"low": PRICES - 50, "lower": PRICES - 80}
    result = blend(
        oof, PRICES, {"low": [-900.0], "lower": [-930.0]}, scoring="neg_mean_squared_log_error"
    )
    assert len(result.entries) == 5
    assert result.predictions.tolist() == [0]


def test_a_score_that_a_saved_model_cannot_have_is_explained():
    # With some negative labels, the model is not clipped at 0.
    model = fit_table(frame(PRICES - 50), method="linear").model
    evaluation = model.evaluate(frame(PRICES), metric="rmsle")
    assert list(evaluation.unscored) == ["neg_root_mean_squared_log_error"]
    assert evaluation.scores["r2"] > 0


def test_labels_that_a_metric_cannot_score_are_refused_before_fitting():
    with pytest.raises(InputError, match="goes down to -"):
        fit_table(frame(RISK), metric="rmsle", settings={"max_depth": -1})


@pytest.mark.parametrize("labels", [(False, True), (3, 7), ("01", "02")])
def test_ordered_categories_and_any_labels_reach_the_terminal_and_the_report(labels, capsys):
    sizes = pl.Series(np.digitize(X[:, 1], [-0.5, 0.5])).replace_strict({0: "S", 1: "M", 2: "L"})
    table = frame(pl.Series([labels[int(risk > 0)] for risk in RISK]))
    table = table.with_columns(b=sizes.cast(pl.Enum(["S", "M", "L"])))
    study = fit_table(table, method="forest", settings=FEW, metric="f1")
    show_problem(study.problem)
    assert "Categories (1): 'b'" in capsys.readouterr().out
    assert 'id="effects"' in render_report(study)
