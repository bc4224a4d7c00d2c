"""What the report says about tables whose truth is known."""

import datetime as dt
import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from cobblers.workflow.report_data.contents import render_report, report_contents
from cobblers.workflow.report_data.samples import ExplainerRows
from cobblers.workflow.study.fitting import fit_table


def sections(page):
    return re.findall(r'<section id="(\w+)"', page)


def words(page):
    return " ".join(re.sub(r"<style>.*</style>|<[^>]+>", " ", page, flags=re.DOTALL).split())


def test_a_full_study_has_every_section(two_classes):
    page = render_report(two_classes)
    assert " ".join(sections(page)) == (
        "leaderboard size validation test diversity importances shapes hardest data"
    )
    assert two_classes.verdict in words(page)
    assert f"yes · AUC {two_classes.validation.scores['roc_auc']:.3f}" in words(page)
    assert page == render_report(replace(two_classes, n_jobs=2))


def test_a_loss_is_shown_without_its_sign(regression):
    text = words(render_report(regression))
    assert (
        f"root mean squared error, cross-validated {-regression.comparison.best.score:.4f}" in text
    )
    assert "Lower is better" in text
    assert "Residuals" in text
    assert "Diversity" not in text


def test_noise_has_no_importance(two_classes):
    noise, signal = report_contents(two_classes).forest.importances.mean
    assert noise == pytest.approx(0, abs=0.02)
    assert signal == pytest.approx(0.5, abs=0.07)


def test_the_wrongly_labelled_row_is_the_hardest(two_classes):
    hardest = report_contents(two_classes).hardest
    row = hardest.rows[0]
    assert (row.number, row.label, row.prediction) == (
        two_classes.problem.row_numbers[0],
        "no",
        "yes",
    )
    assert (hardest.columns[0], row.values[0]) == ("signal", 3)


def test_a_heavy_row_is_not_thereby_hard(regression):
    y, weights = regression.problem.y.copy(), np.ones(len(regression.problem.y))
    y[5] += 3
    weights[9] = 100
    study = replace(regression, problem=replace(regression.problem, y=y, weights=weights))
    numbers = [row.number for row in report_contents(study).hardest.rows]
    assert numbers[0] == study.problem.row_numbers[5]
    assert study.problem.row_numbers[9] not in numbers


def test_shapes_recover_the_effects(regression):
    shapes = report_contents(regression).shapes
    step, place = shapes.functions
    assert step.values[step.edges.searchsorted([-1, 1]) - 1, 0] == pytest.approx([-5, 5], abs=1)
    effects = dict(zip(place.levels, place.values[:, 0], strict=True))
    assert effects["north"] - effects["south"] == pytest.approx(4, abs=0.2)
    assert shapes.stumps.score > 0.9


def test_many_classes_are_summed_up(many_classes):
    text = words(render_report(many_classes))
    assert "Commonest mistakes" in text
    assert "88 more classes" in text
    assert "of the 6 commonest classes" in text


def test_times_and_missing_values_are_described(regression):
    step = regression.problem.features["step"]
    days = [dt.datetime(2020, 1, 1) + dt.timedelta(round(value * 100)) for value in step]
    features = pl.DataFrame({"day": [None] * 24 + days[24:]})
    study = replace(regression, problem=replace(regression.problem, features=features))
    findings = report_contents(study)
    [column], [shape] = findings.data.columns, findings.shapes.functions
    assert (column.kind, column.missing) == ("time", 0.1)
    assert column.examples == [min(days[24:]), max(days[24:])]
    assert shape.missing is not None
    assert re.search(r"<text[^>]*>2020-\d\d</text>", render_report(study))


def test_a_sample_of_a_wide_table_is_short_but_has_the_rare_class(two_classes):
    y = np.array(["no"] * 1998 + ["yes"] * 2)
    features = pl.DataFrame(np.zeros((2000, 5000)), orient="row")
    problem = replace(two_classes.problem, features=features, y=y)
    sample = ExplainerRows.draw(replace(two_classes, problem=problem), 10_000)
    assert 300 <= len(sample.y) <= 302
    assert sample.rows[-2:].tolist() == [1998, 1999]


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
