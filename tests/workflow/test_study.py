import json
import re

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import (
    log_loss,
    precision_recall_fscore_support,
)

import cobblers
from cobblers import TableModel, fit_table
from cobblers.base.errors import InputError
from cobblers.combining.calibration import best_temperature
from cobblers.combining.rules import tempered
from cobblers.selection.folds import forward_splits
from cobblers.workflow.candidates.settings import parse_settings

FEW = {"n_estimators": 5}
ENSEMBLES = {"random-boosting", "shallow-boosting", "boosting", "forest", "extra-trees"}
DEFAULTS = {"tree", "linear", "kernel", "knn", "net", *ENSEMBLES}


def messy(n_rows=200, classify=True, seed=0):
    random = np.random.default_rng(seed)
    x, colour = random.normal(size=n_rows), random.choice(["red", "green", "blue"], n_rows)
    signal = x + (colour == "red") + 0.3 * random.normal(size=n_rows)
    frame = pl.DataFrame(
        {
            "x": np.where(random.random(n_rows) < 0.05, np.nan, x * 1e6),
            "colour": colour,
            "noise": random.normal(size=n_rows),
            "y": np.where(signal > 0.3, "high", "low") if classify else signal * 1e4 + 1e6,
        }
    )
    return frame.fill_nan(None).sort("y")


def plain_score(study, name):
    """Accuracy or R2."""
    is_regression = study.problem.classes is None
    return study.comparison[name].score if is_regression else study.other_scores["accuracy"][name]


@pytest.fixture(scope="module", params=[True, False], ids=["classes", "regression"])
def study(request):
    return fit_table(messy(classify=request.param), test=messy(300, request.param, seed=1))


def test_every_method_is_tried_and_none_is_clearly_better_than_the_chosen(study):
    summary = json.loads(json.dumps(study.summary(), allow_nan=False))
    rows, notes = summary["leaderboard"], " ".join(summary["notes"])
    scores = {row["name"]: row["score"] for row in rows}
    dropped = re.findall(r"[\w-]+", notes.partition("as no help:")[2])
    assert sorted([*scores, *dropped]) == sorted([*DEFAULTS, "combination"])
    assert rows == sorted(rows, key=lambda row: -row["score"])
    assert study.comparison[study.chosen].p_value >= 0.05
    is_regression = summary["task"] == "regression"
    assert summary["metric"] == ("r2" if is_regression else "neg_log_loss")
    assert study.test.scores["r2" if is_regression else "accuracy"] > 0.8
    score = study.validation.scores[summary["metric"]]
    assert score == pytest.approx(scores[study.chosen], abs=0.01)
    assert study.curves.keys() == study.sizes.keys() == ENSEMBLES & scores.keys()
    assert all(curve.sizes[-1] <= study.sizes[name] for name, curve in study.curves.items())


def test_a_saved_model_answers_the_same(study, tmp_path):
    new = messy(30, study.problem.classes is not None, seed=2)
    study.save(tmp_path / "m")
    new.select(new.columns[::-1]).write_csv(tmp_path / "new.csv")
    answers = TableModel.load(tmp_path / "m").predict(tmp_path / "new.csv")
    assert answers.equals(study.model.predict(new))
    bare = cobblers.load(tmp_path / "m")
    assert answers["prediction"].to_list() == bare.predict(new.drop("y")).tolist()


def test_a_seed_gives_the_same_study_for_any_jobs():
    def summary(**options):
        return fit_table(messy(80), **options).summary()

    assert summary(n_jobs=1) == summary(n_jobs=2) != summary(seed=1)


@pytest.mark.parametrize("layout", ["sorted", "duplicates", "groups"])
def test_random_labels_are_at_chance(layout):
    random, n_units = np.random.default_rng(3), 300
    frame = pl.DataFrame(random.normal(size=(n_units, 4))).with_columns(
        unit=np.arange(n_units), y=np.repeat(["a", "b"], n_units // 2)
    )
    if layout != "sorted":
        frame = pl.concat([frame] * 3)
    if layout == "groups":
        frame = frame.with_columns(pl.col("column_0") + random.normal(0, 1e-3, frame.height))
    roles = {"groups": {"group": "unit"}, "duplicates": {"ignore": "unit"}}.get(layout, {})
    study = fit_table(frame, **roles)
    accuracies = study.other_scores["accuracy"].values()
    assert all(abs(accuracy - 0.5) < 3 * 0.5 / n_units**0.5 for accuracy in accuracies)
    assert study.verdict.startswith("No clear signal")


def test_a_rare_class_gets_its_auc_and_a_single_row_of_one_is_kept():
    frame = messy(300, classify=False).with_columns(y=(np.arange(300) > 285) * 1)
    assert fit_table(frame, settings=FEW).other_scores["roc_auc"]["linear"] > 0.9
    frame[0, "y"] = 2
    study = fit_table(frame)
    assert study.comparison.scoring == "neg_log_loss"
    assert study.model.predict(frame).columns[1:] == [f"probability_{n}" for n in range(3)]


def test_time_tests_only_on_later_rows():
    random = np.random.default_rng(0)
    days = random.permutation(np.repeat(np.arange(40), 5))
    study = fit_table(messy().with_columns(day=days), "y", time="day", settings=FEW)
    assert all(days[train].max() < days[test].min() for train, test in study.comparison.splits)
    assert "day" not in study.model.features
    groups = random.integers(100, size=len(days))
    for train, test in forward_splits(days, groups, 5):
        assert not set(groups[train]) & set(groups[test])
    with pytest.raises(ValueError, match="later time"):
        forward_splits(np.zeros(9, int), None, 5)


def test_weights_count_in_fitting_and_scoring():
    frame = pl.DataFrame({"x": [0, 1] * 30, "w": [1, 1, 1, 1, 9, 9] * 10, "y": list("aaaabb") * 10})
    study = fit_table(frame, weight="w", method="linear")
    assert set(study.model.predict(frame)["prediction"]) == {"b"}
    assert study.validation.scores["accuracy"] == pytest.approx(9 / 11)


@pytest.mark.parametrize("classify", [True, False])
@pytest.mark.parametrize("learner", ["linear", "net", "svm", "knn"])
def test_other_learners_get_scaled_and_encoded_columns(learner, classify, tmp_path):
    settings = {"n_estimators": 3}
    study = fit_table(messy(160, classify), learner=learner, settings=settings, n_jobs=1)
    assert set(study.comparison.oof) == {learner, "bagging", "adaboost"}
    assert min(plain_score(study, name) for name in (learner, "bagging")) > 0.65
    study.save(tmp_path / "m")
    scores = TableModel.load(tmp_path / "m").evaluate(messy(50, classify, 1)).scores
    assert scores["accuracy" if classify else "r2"] > 0.6


@pytest.mark.parametrize("method", ["bagging", "adaboost", "logitboost"])
def test_other_learners_get_a_size(method):
    study = fit_table(messy(100), learner="linear", method=method, n_jobs=1)
    assert study.sizes[method] >= 1
    assert plain_score(study, method) > 0.75


@pytest.mark.parametrize("method", ["combination", "stacking"])
def test_a_combination_can_be_asked_for(method):
    study = fit_table(messy(100), method=method, settings={"n_estimators": 20})
    assert study.chosen == method
    assert plain_score(study, method) > 0.75


@pytest.mark.parametrize("classify", [True, False])
def test_lasso_zeroes_the_noise_and_ridge_does_not(classify):
    def noise_coefficient(penalty):
        settings = {"penalty": penalty, "alpha": 10 if classify else 1000}
        model = fit_table(messy(classify=classify), method="linear", settings=settings).model
        rows = pl.DataFrame({"x": [0.0, 0.0], "colour": ["red", "red"], "noise": [0.0, 1.0]})
        return model.predict(rows)[:, -1].diff()[1]

    assert noise_coefficient("lasso") == 0 != noise_coefficient("ridge")


def test_settings_reach_the_candidate_or_its_members():
    settings = parse_settings(["n_estimators=4", "max_depth = 2", "bagging.max_depth=3"])
    study = fit_table(messy(classify=False), method="bagging", settings=settings)
    assert [tree.get_depth() for tree in study.model.estimator.estimator_] == [3] * 4
    assert parse_settings(["a=none", "b=sqrt", "c=(3,2)", "d=1e-2"]) == {
        "a": None,
        "b": "sqrt",
        "c": (3, 2),
        "d": 0.01,
    }


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"settings": {"max_deep": 2}}, "Did you mean max_depth"),
        ({"method": "l2boost"}, "use --method logitboost"),
        ({"method": "forest", "learner": "svm"}, "--method bagging"),
        ({"metric": "rmse"}, "cannot score"),
        ({"metric": "acuracy"}, "accuracy"),
        ({"test": messy(10).drop("colour")}, "colour"),
    ],
)
def test_wrong_options_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        fit_table(messy(), **options)


def test_a_wrong_value_is_answered_with_the_right_ones():
    with pytest.raises(ValueError, match="'ridge', 'lasso', 'none'"):
        fit_table(messy(), settings={"penalty": "l3"})


@pytest.mark.parametrize("method", ["poisson-boosting", "log-boosting"])
def test_a_method_that_cannot_take_negative_labels_says_so(method):
    with pytest.raises(InputError, match=f"{method} needs a label"):
        fit_table(messy(classify=False).with_columns(-pl.col("y")), method=method)


@pytest.mark.parametrize(
    ("settings", "joined"),
    [
        ({"algorithm": "SAMME.R"}, {"adaboost"}),
        ({"logitboost.learning_rate": 0.2, "bagging.max_depth": 2}, {"logitboost", "bagging"}),
        ({"max_features": "sqrt", "max_depth": 3, "criterion": "entropy"}, set()),
        ({"min_samples_leaf": 0.05, "class_weight": "balanced"}, set()),
        ({"penalty": "lasso", "alpha": 0.5}, set()),
    ],
)
def test_a_setting_brings_in_the_candidate_that_it_is_for(settings, joined):
    study = fit_table(messy(60), settings=FEW | settings)
    assert study.comparison.oof.keys() - DEFAULTS == joined


def test_calibration_lowers_the_loss_on_new_rows_and_keeps_the_labels():
    new = messy(2000, seed=1)
    study = fit_table(messy(600), method="tree", settings={"min_samples_leaf": 1})
    model, X = study.model.estimator.estimator_, new.drop("y")
    assert study.temperature > 1
    assert log_loss(new["y"], model.predict_proba(X)) < 0.5
    assert log_loss(new["y"], model.estimator_.predict_proba(X)) > 2
    assert (model.predict(X) == model.estimator_.predict(X)).all()


def test_the_temperature_that_was_applied_is_found_again():
    random = np.random.default_rng(0)
    truth = random.dirichlet([3, 3, 3], 20_000)
    y = (random.random((len(truth), 1)) > truth.cumsum(axis=1)).sum(axis=1)
    found = best_temperature(tempered(truth, 0.5), y, np.ones(len(y)))
    assert found == pytest.approx(2, rel=0.05)


def test_evaluation_counts_an_unknown_class_as_wrong():
    model, notes = fit_table(messy(), method="linear").model, []
    new = messy(40, seed=1)
    new[0, "y"], new[1, "y"] = "middle", None
    evaluation = model.evaluate(new, notes=notes)
    assert evaluation.classes.tolist() == ["high", "low", "middle"]
    expected = precision_recall_fscore_support(
        evaluation.y, evaluation.predictions, average=None, zero_division=0
    )
    assert np.allclose([evaluation.precision, evaluation.recall, evaluation.f1], expected[:3])
    assert "1 of 40" in notes[0]
    assert "'middle'" in notes[1]
    with pytest.raises(InputError, match="not the model's"):
        model.evaluate(new.with_columns(y=pl.lit("tall")))


def test_a_model_saved_from_python_takes_files(tmp_path):
    frame = messy()
    forest = cobblers.RandomForestClassifier(5).fit(frame.drop("y").to_pandas(), frame["y"])
    cobblers.save(forest, tmp_path / "m")
    frame.write_csv(tmp_path / "t.csv")
    evaluation = TableModel.load(tmp_path / "m").evaluate(tmp_path / "t.csv", target="y")
    assert (evaluation.predictions == forest.predict(frame.drop("y"))).all()


def test_the_scale_of_the_weights_changes_nothing():
    def score(scale):
        frame = messy().with_columns(w=(1 + np.arange(200) % 3) * scale)
        return fit_table(frame, "y", weight="w", method="linear", metric="logloss").comparison.best

    assert score(1e-4).score == pytest.approx(score(1e3).score)


@pytest.mark.parametrize("has_weights", [True, False])
def test_the_test_rows_are_weighted_if_they_can_be(has_weights):
    weights = 1.0 + np.arange(200) % 7
    frame, new = (messy(seed=seed).with_columns(w=weights) for seed in (0, 1))
    test = new if has_weights else new.drop("w")
    study = fit_table(
        frame, "y", weight="w", keep="w" * has_weights or None, method="linear", test=test
    )
    hits = study.test.predictions == new["y"].to_numpy()
    expected = np.average(hits, weights=weights if has_weights else None)
    assert study.test.scores["accuracy"] == pytest.approx(expected)
    assert any("count equally" in note for note in study.notes) != has_weights


def test_wrong_test_labels_are_refused_before_any_fitting():
    with pytest.raises(InputError, match=r"In the test rows: .*not the model's"):
        fit_table(messy(), settings={"max_depth": -1}, test=messy().with_columns(y=pl.lit("?!")))


def test_with_time_only_later_rows_are_tested():
    y = ["a", "b"] * 10 + ["a", "b", "b", "b"] * 5
    frame = pl.DataFrame({"t": range(40), "x": np.sin(np.arange(40)), "y": y})
    study = fit_table(frame, time="t", method="tree")
    assert "20 of 40" in study.notes[0]
    with pytest.raises(InputError, match="all are 'b'"):
        fit_table(frame.with_columns(pl.col("y").sort()), time="t", method="tree")


def test_a_few_right_answers_do_not_make_a_model_certain():
    frame = pl.DataFrame({"x": np.r_[-10:0, 1:11] + 0.1, "y": ["a"] * 10 + ["b"] * 10})
    assert fit_table(frame, method="linear").temperature is None


def test_settings_may_be_listed():
    assert parse_settings(["a=1, forest.b=(1,2),c=3,4"]) == {
        "a": 1,
        "forest.b": (1, 2),
        "c": (3, 4),
    }


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("fitted_on", ["array", "frame"])
def test_a_model_from_python_finds_its_label_by_position(tmp_path, fitted_on, header):
    frame = messy().select(y=pl.col("y") == "high", x="x", noise="noise")
    X = frame.drop("y").to_numpy() if fitted_on == "array" else frame.drop("y")
    forest = cobblers.RandomForestClassifier(5).fit(X, frame["y"].to_numpy())
    cobblers.save(forest, tmp_path / "m")
    model, path = TableModel.load(tmp_path / "m"), tmp_path / "t.csv"
    frame.write_csv(path, include_header=header)
    score = model.evaluate(path, target="1").scores["accuracy"]
    assert score == pytest.approx(forest.score(X, frame["y"].to_numpy()))
    assert model.predict(frame.drop("y"))["prediction"].to_list() == forest.predict(X).tolist()
    if fitted_on == "array":
        with pytest.raises(InputError, match="takes 2, but the table has 3"):
            model.predict(path)


def test_the_users_patience_is_used_to_choose_the_size():
    def size(**settings):
        return fit_table(messy(), method="adaboost", settings=settings).sizes["adaboost"]

    assert size(n_iter_no_change=1) < size()


def test_a_class_that_died_out_does_not_stop_the_report(tmp_path):
    frame = messy(120).sample(fraction=1, shuffle=True, seed=0).with_columns(day=np.arange(120))
    frame[[*range(10)], "y"] = "early"
    fit_table(frame, "y", time="day", settings=FEW).write_report(tmp_path / "r.html")
    assert "Diversity" in (tmp_path / "r.html").read_text(encoding="utf-8")
