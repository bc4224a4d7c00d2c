"""What the report says about tables whose truth is known."""

import datetime as dt
import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from cobblers.report.wording import rounded
from cobblers.workflow.report_data.contents import render_report, report_contents
from cobblers.workflow.report_data.samples import HeldOutSample
from cobblers.workflow.results import hopeless_note
from cobblers.workflow.study.fitting import fit_table


def sections(page):
    return re.findall(r'<section id="(\w+)"', page)


def words(page):
    return " ".join(re.sub(r"<style>.*</style>|<[^>]+>", " ", page, flags=re.DOTALL).split())


def test_a_full_study_has_every_section(two_classes):
    page = render_report(two_classes)
    assert " ".join(sections(page)) == (
        "leaderboard validation test importances effects errors hardest diversity size data"
    )
    assert two_classes.verdict in words(page)
    assert f"yes · AUC {two_classes.validation.scores['roc_auc']:.3f}" in words(page)
    assert page == render_report(replace(two_classes, n_jobs=2))


def test_a_loss_is_shown_without_its_sign(regression):
    text = words(render_report(regression))
    assert (
        f"root mean squared error, cross-validated {-regression.comparison.best.score:.4f}" in text
    )
    assert "Lower root mean squared error is better" in text
    assert "Residuals" in text
    assert "Diversity" not in text


def test_noise_has_no_importance(two_classes):
    noise, signal = report_contents(two_classes).shuffling.importances.mean
    assert noise == pytest.approx(0, abs=0.02)
    assert signal == pytest.approx(2, abs=0.3)  # from a skill of 1 to one of -1


def test_the_wrongly_labelled_row_is_the_hardest(two_classes):
    hardest = report_contents(two_classes).hardest
    row = hardest.rows[0]
    assert (row.number, row.label, row.prediction) == (
        two_classes.problem.row_numbers[0],
        "no",
        "yes",
    )
    assert (hardest.columns[0], row.values[0]) == ("signal", 3)


def test_effects_and_importances_recover_the_truth(regression):
    contents = report_contents(regression)
    step, place = contents.effects.functions
    assert np.interp([-1, 1], step.points, step.values[:, 0]) == pytest.approx([-5, 5], abs=1)
    effects = dict(zip(place.levels, place.values[:, 0], strict=True))
    assert effects["north"] - effects["south"] == pytest.approx(4, abs=0.2)
    # Shuffling adds twice a feature's share of the variance, which is 25 + 4.
    assert contents.shuffling.importances.mean == pytest.approx([50 / 29, 8 / 29], rel=0.2)


def test_the_page_describes_the_chosen_model_and_not_the_table():
    X = np.random.default_rng(0).normal(size=(400, 2))
    frame = pl.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": X @ [2, 1]})
    stump = fit_table(frame, method="tree", settings={"max_depth": 1}, n_jobs=1)
    found = report_contents(stump).shuffling.importances
    assert found.mean[0] > 0.5
    assert found.mean[1] == 0


@pytest.mark.parametrize("method", ["combination", "stacking"])
def test_a_folds_model_never_saw_its_rows(method):
    X = np.random.default_rng(0).normal(size=(100, 3))
    study = fit_table(pl.DataFrame(X, list("aby")), method=method, n_jobs=1)
    assert sorted(np.concatenate([fold.rows for fold in study.fold_models])) == list(range(100))
    for model, rows in study.fold_models:
        assert type(model) is type(study.model.estimator.estimator_)
        assert model.score(study.problem.features[rows], X[rows, 2]) < 0.3


@pytest.mark.parametrize("method", ["linear", "forest"])
def test_correlated_noise_has_no_importance_with_a_rare_class(method):
    random = np.random.default_rng(0)
    X = random.normal(size=(1500, 1)) + random.normal(size=(1500, 8)) / 10
    signal = random.normal(size=1500)
    label = np.where(signal + random.normal(size=1500) / 2 > 1.8, "bad", "good")
    frame = pl.DataFrame(X).with_columns(signal=signal, label=label)
    found = report_contents(fit_table(frame, method=method, n_jobs=1)).shuffling.importances
    assert found.is_clear.tolist() == [False] * 8 + [True]
    assert np.abs(found.mean[:8]).max() < found.mean[8] / 10


def test_columns_that_cancel_each_other_out_matter_only_if_the_label_needs_them():
    a, b, c, d = np.random.default_rng(0).normal(size=(4, 300))
    frame = pl.DataFrame({"before": a, "after": a + b / 3, "p": c, "q": c + d / 100, "y": b})
    study = fit_table(frame, method="linear", n_jobs=1)

    def predict(X):
        return (3 * (X["after"] - X["before"]) + 5 * (X["p"] - X["q"])).to_numpy()

    folds = [
        fold._replace(estimator=SimpleNamespace(predict=predict)) for fold in study.fold_models
    ]
    found = report_contents(replace(study, fold_models=folds)).shuffling.importances
    assert found.mean == pytest.approx([2, 2, 0, 0], abs=0.4)


def test_a_wide_table_is_screened_down_to_the_columns_in_use():
    X = np.random.default_rng(0).normal(size=(300, 200))
    frame = pl.DataFrame(X).with_columns(y=3 * X[:, 7] + 2 * X[:, 190])
    found = report_contents(fit_table(frame, method="linear", n_jobs=1)).shuffling.importances
    assert len(found.names) == 24
    assert [found.names[j] for j in np.argsort(-found.mean)[:2]] == ["column_7", "column_190"]


def test_a_rare_class_has_its_threshold_and_members_that_differ(rare_class):
    contents, text = report_contents(rare_class), words(render_report(rare_class))
    assert f"{rounded(rare_class.threshold.value, 3)} in use" in text
    assert contents.effects.outputs == ["bad"]
    assert np.nanmin(contents.diversity.correlation) < 0.7
    assert f"{rare_class.other_scores['roc_auc'][rare_class.chosen]:.4f}" in text


def test_the_dropped_candidates_are_named_once(regression):
    study = replace(regression, hopeless=["knn"], notes=[hopeless_note(["knn"])])
    assert words(render_report(study)).count("Dropped after one fold, as no help: knn") == 1


@pytest.mark.parametrize("time", [None, "day"])
def test_errors_are_found_in_their_segment_and_their_period(time):
    random, days = np.random.default_rng(0), np.arange(600)
    shop = random.choice(["calm", "wild"], 600)
    noise = random.normal(size=600) * np.where(shop == "wild", 5, 1) * np.where(days < 450, 1, 4)
    dates = [dt.datetime(2020, 1, 1) + dt.timedelta(day) for day in days.tolist()]
    frame = pl.DataFrame({"day": dates, "shop": shop, "y": 50 * (shop == "wild") + noise})
    study = fit_table(frame, method="linear", time=time, n_jobs=1)
    contents = report_contents(study)
    losses = {segment.label: segment.loss for segment in contents.errors.segments["shop"]}
    assert losses["wild"] > 2 * losses["calm"]
    periods = contents.errors.periods
    assert periods.segments[-1].loss > 2 * periods.segments[2].loss
    assert sum(period.n_rows for period in periods.segments) == len(study.validation.y)
    assert f"90% {study.intervals.at(0.9).covered:.1%}" in words(render_report(study))


def test_a_study_shows_its_scores_as_text_and_in_a_notebook(two_classes):
    study = replace(two_classes, notes=["<script>\x1b"])
    for shown in repr(study), study._repr_html_():
        assert f"{study.other_scores['roc_auc'][study.chosen]:.4f}" in shown
        assert f"60 test rows: log loss {rounded(-study.test.scores['neg_log_loss'])}" in shown
    assert "&lt;script&gt;\\x1b" in study._repr_html_()


def test_many_classes_are_summed_up(many_classes):
    text = words(render_report(many_classes))
    assert "Commonest mistakes" in text
    assert "88 more classes" in text
    assert "of each of the 6 commonest classes" in text


def test_times_and_missing_values_are_described(regression):
    step = regression.problem.features["step"]
    days = [dt.datetime(2020, 1, 1) + dt.timedelta(round(value * 100)) for value in step]
    frame = pl.DataFrame({"day": [None] * 24 + days[24:], "y": regression.problem.y})
    study = fit_table(frame, method="forest", n_jobs=1)
    findings = report_contents(study)
    [column], [shape] = findings.data.columns, findings.effects.functions
    assert (column.kind, column.missing) == ("time", 0.1)
    assert column.examples == [min(days[24:]), max(days[24:])]
    assert shape.missing is not None
    assert re.search(r"<text[^>]*>2020-\d\d</text>", render_report(study))


def test_a_sample_has_more_of_the_rare_class_and_weighs_it_less(rare_class):
    fold, y = rare_class.fold_models[0], rare_class.problem.y
    sample = HeldOutSample.draw(rare_class, fold, 20, np.random.default_rng(0))
    is_bad = y[sample.rows] == "bad"
    assert is_bad.sum() == 5
    share = np.average(is_bad, weights=sample.weights)
    assert share == pytest.approx(np.mean(y[fold.rows] == "bad"))


@pytest.mark.parametrize("label", [list("aabb"), list("ababababac"), [0.5, 1, 1, 1, 1, 7.5]])
def test_the_smallest_tables_have_a_page(label):
    frame = pl.DataFrame(
        {"x": np.sin(np.arange(len(label))), "label": pl.Series(label, strict=False)}
    )
    page = render_report(fit_table(frame, n_jobs=1))
    assert {"leaderboard", "validation", "data"} <= set(sections(page))
    assert not re.search(r"\b(nan|inf|None)\b", page)


def test_scores_without_a_standard_error_are_shown_alone(regression):
    entries = [replace(regression.comparison.best, stderr=np.nan)]
    page = render_report(
        replace(regression, comparison=replace(regression.comparison, entries=entries))
    )
    assert '<span class="quiet stderr"></span>' in page
    assert not re.search(r"\bnan\b", page)
