"""Notes, verdicts and predictions must not mislead on everyday tables."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import cobblers
from cobblers import TableModel, fit_table
from cobblers.base.text import format_number
from cobblers.workflow.problem.problem import pose_problem


def test_a_label_that_is_never_negative_gets_no_negative_prediction(tmp_path):
    area = np.random.default_rng(0).lognormal(size=100)
    table = pl.DataFrame({"area": area, "price": area**2})
    fit_table(table, method="linear").save(tmp_path / "m")
    answers = TableModel.load(tmp_path / "m").predict(table, interval=0.9, explain=1)
    assert answers["prediction"].min() == answers["lower"].min() == 0
    shifted = fit_table(table.with_columns(pl.col("price") - 1), method="linear")
    assert shifted.model.predict(table)["prediction"].min() < -1


def test_a_blend_for_mape_weighs_relative_errors():
    y = np.tile([1.0, 2.0, 1000.0], 20)
    members = {"relative": y * 1.05, "absolute": y + 3}
    blend = cobblers.blend(members, y, scoring="mape")
    assert blend["greedy"].score == pytest.approx(-0.05)


def test_a_fact_about_a_group_is_no_leak():
    random, patient = np.random.default_rng(0), np.repeat(np.arange(40), 10)
    sick = random.integers(2, size=40)[patient]
    columns = {"patient": patient, "height": random.random(40)[patient], "treated": sick}
    assert pose_problem(pl.DataFrame(columns | {"sick": sick}), group="patient").leaks == [
        "treated"
    ]


@pytest.mark.parametrize(
    ("slope", "keep", "is_noted"), [(1, [], True), (0, [], False), (1, ["day"], False)]
)
def test_a_trend_that_the_model_cannot_follow_is_noted(slope, keep, is_noted):
    random, days = np.random.default_rng(0), np.arange(100)
    sales = slope * days + random.normal(size=100) * 10
    table = pl.DataFrame({"day": days.astype("M8[D]"), "x": random.random(100), "sales": sales})
    notes = pose_problem(table, time="day", keep=keep).notes
    assert any("trend only with --keep 'day'" in note for note in notes) == is_noted


def test_an_identifier_gets_no_note_on_its_leading_zeros(tmp_path):
    rows = [f"{n:04},{n % 3:05},{n % 2}" for n in range(50)]
    (path := tmp_path / "t.csv").write_text("\n".join(["id,branch,y", *rows]))
    notes = [note for note in pose_problem(path).notes if "read as a number" in note]
    assert [note.split()[1] for note in notes] == ["'branch'"]


@pytest.mark.parametrize(("noise", "start"), [(0.05, "Chose tree"), (0.5, "No clear signal")])
def test_the_verdict_judges_the_calibrated_model(noise, start):
    x, draws = np.random.default_rng(0).random((2, 400))
    study = fit_table(pl.DataFrame({"x": x, "y": (x > 0.5) ^ (draws < noise)}), method="tree")
    assert study.comparison.best.score < study.baseline
    assert study.verdict.startswith(start)


def test_onnx_says_where_the_estimator_of_a_table_model_is():
    x = np.random.default_rng(0).random(30)
    with pytest.raises(TypeError, match="TableModel's `estimator`"):
        cobblers.to_onnx(fit_table(pl.DataFrame({"x": x, "y": x}), method="tree").model)


def test_errors_in_prices_have_no_exponent():
    numbers = [-100812.3, 9999.7, 123.456, 2e12]
    assert list(map(format_number, numbers)) == ["-100812", "10000", "123.5", "2e+12"]


@pytest.mark.parametrize(
    ("largest", "metric", "is_noted"), [(5000, None, True), (5000, "mae", False), (5, None, False)]
)
def test_a_label_that_decides_the_score_alone_is_named(largest, metric, is_noted):
    x = np.random.default_rng(0).lognormal(sigma=0.5, size=300)
    table = pl.DataFrame({"x": x, "y": np.where(np.arange(300) == 6, largest, x)})
    notes = fit_table(table, method="tree", metric=metric).notes
    assert any("variance comes from 5000 in row 7," in note for note in notes) == is_noted
    assert any("variance" in note for note in notes) == is_noted


def test_words_and_free_text_get_no_notes_on_numbers_or_spellings(tmp_path):
    rows = [
        f"{'AFR4'[n % 4]},It {'was' if n % 2 else 'WAS'} seen on day {n // 2} too,{n % 3}"
        for n in range(60)
    ]
    (path := tmp_path / "t.csv").write_text("\n".join(["drive,remark,y", *rows]))
    problem = pose_problem(path, task="classification")
    assert (problem.texts, problem.notes) == (("remark",), [])


def test_duplicate_rows_are_not_called_groups():
    table = pl.DataFrame({"day": range(60), "x": np.arange(60) // 2, "y": np.arange(60) // 2 / 7})
    notes = fit_table(table, time="day", keep=["x"], method="tree").notes
    assert any("later rows that repeat no earlier one" in note for note in notes)


def test_unseen_levels_are_counted_in_the_rows_that_are_scored():
    model = fit_table(pl.DataFrame({"c": ["a", "b"] * 10, "y": [0, 1] * 10}), method="tree").model
    notes = []
    model.evaluate(pl.DataFrame({"c": list("abzzz"), "y": [0, 1, 1, None, None]}), notes=notes)
    assert any("'z', in 1 row;" in note for note in notes)


def test_errors_for_everyday_json_say_what_is_wrong():
    table = pl.DataFrame({"day": np.arange(20).astype("M8[D]"), "y": np.arange(20) / 7})
    model = fit_table(table, method="tree").model
    with pytest.raises(ValueError, match="counts from 1970"):
        model.predict({"day": 1478304000000})
    with pytest.raises(ValueError, match="It has none"):
        model.predict({})


@pytest.mark.parametrize("metric", ["mae", "mape", "rmsle"])
def test_a_skewed_label_of_noise_shows_no_signal_by_any_error(metric):
    random = np.random.default_rng(0)
    table = pl.DataFrame({"x": random.random(1500), "y": random.lognormal(3, 1.2, 1500)})
    study = fit_table(table, method="shallow-boosting", metric=metric)
    assert study.verdict.startswith("No clear signal")
    evaluation = study.model.evaluate(table)
    (name, guessed), *_ = evaluation.baselines.items()
    for value in np.quantile(table["y"], np.linspace(0, 1, 30)):
        assert replace(evaluation, guess=np.array([value])).baselines[name] <= guessed + 1e-9


def test_a_label_that_no_model_could_predict_does_not_hide_a_signal():
    x = np.random.default_rng(0).random(300)
    table = pl.DataFrame({"x": x, "y": np.where(np.arange(300) == 6, 5000, 10 * x)})
    study = fit_table(table, method="shallow-boosting", metric="mae")
    assert study.comparison.best.stderr > study.comparison.best.score - study.baseline
    assert study.verdict.startswith("Chose")
