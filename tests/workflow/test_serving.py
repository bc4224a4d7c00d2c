"""Records are read as a frame of the same cells is, and columns that drift are reported."""

import datetime as dt
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from polars.testing import assert_frame_equal

import cobblers
from cobblers.base.errors import InputError
from cobblers.diagnostics import size_curve
from cobblers.storage.stored_reading import TABLE_NOTE
from cobblers.tables import Layout, Reading, read_batches
from cobblers.tables.formats import frames
from cobblers.workflow.table_model.drift import Profile
from cobblers.workflow.table_model.model import load_table_predictor

NUMBERS = [None, 3, -999, 2.125, np.nan, True, "", "7", "007", "-1.5", "2.125", "2.1250", "NA"]
NUMBERS += ["1,5", "1,200", "$4", "12%", " 8", "1e3", np.float32(0.5), np.int8(2), 2**60 + 1]
NUMBERS += [np.inf, "many", pd.NA, "-999"]
LEVELS = [None, "a", "A", " a", "new", "", "NA", 1, 1.0, "1", "01", True, "true", np.nan, -999]
TIMES = [None, "2024-02-29", "2023-02-29", "1900-01-01", "2024-03-01 10:20:30", "3/4/2024", ""]
TIMES += ["2024-03-01T10:20:30", dt.date(2020, 1, 2), dt.datetime(1960, 1, 2, 3, 4, 5, 6), pd.NaT]
TIMES += [dt.datetime(2020, 1, 2, tzinfo=dt.timezone(dt.timedelta(hours=2))), pd.Timestamp(0)]
TIMES += ["2024-03-01T10:20:30.000", "1960-03-01T10:20:30.123Z", "2024-03-01 10:20:30.999999"]
TIMES += ["2024-03-01T10:20:30Z", "2024-03-01T10:20:30.5", "2024-03-01T10:20:30.000249"]
COLUMNS = [
    *[(Reading(decimal=mark), NUMBERS) for mark in (None, "point", "comma")],
    *[(Reading(unit=unit), NUMBERS) for unit in "$%"],
    (Reading(span=(0.0, 2.0**61)), NUMBERS),
    (Reading("category", levels=("NA", "a", "true"), spellings={"A": "a"}), LEVELS),
    (Reading("category", levels=("1", "2"), numeric_codes=True, null_level="2"), LEVELS),
    (Reading("category"), LEVELS),
    (Reading("time", date_order="mdy"), TIMES),
    (Reading("duration"), [None, "1:30", 90, dt.timedelta(hours=1)]),
]


def read(data, layout):
    try:
        return pl.concat(read_batches(data, layout, layout.names))
    except InputError as error:
        return str(error)


@pytest.mark.parametrize("seed", range(4))
def test_records_are_read_as_a_frame_of_the_same_cells(seed):
    random = np.random.default_rng(seed)
    for _ in range(40):
        chosen = {name: COLUMNS[random.integers(len(COLUMNS))] for name in ("x", "y")}
        missing = ("-999", "1900-01-01") if random.random() < 0.3 else ()
        layout = Layout({name: reading for name, (reading, _) in chosen.items()}, missing=missing)
        records = [
            {name: cells[random.integers(len(cells))] for name, (_, cells) in chosen.items()}
            for _ in range(random.choice([1, 1, 1, 2, 3]))
        ]
        expected = read(pd.DataFrame(records, dtype=object), layout)
        for record in records:
            record["extra"] = {"nested": []}
            if record["x"] is None:
                del record["x"]
        found = read(records, layout)
        assert type(found) is type(expected), records
        if isinstance(expected, str):
            assert found == expected
        else:
            assert_frame_equal(found, expected, check_exact=True)


@pytest.mark.parametrize("missing", [(), (" new", "-999")])
def test_each_cell_alone_is_read_as_in_a_frame(missing):
    padded = Reading("category", levels=("\uff41", "new "))
    for reading, cells in [*COLUMNS, (padded, LEVELS)]:
        layout = Layout({"x": reading}, missing=missing)
        for cell in cells:
            found = read({"x": cell}, layout)
            expected = read(pd.DataFrame({"x": [cell]}, dtype=object), layout)
            assert found == expected if isinstance(found, str) else found.equals(expected), cell


def loans(seed, n_rows=300, year=2020):
    random = np.random.default_rng(seed)
    amount = random.lognormal(8, 0.6, n_rows).round(2)
    return pl.DataFrame(
        {
            "amount": amount,
            "age": [None if age < 25 else int(age) for age in random.integers(20, 70, n_rows)],
            "region": random.choice(["north", "south"], n_rows),
            "opened": np.datetime64(f"{year}-01-01") + random.integers(0, 700, n_rows),
            "year": year + random.integers(0, 2, n_rows),
            "bad": np.where(amount * random.lognormal(0, 0.5, n_rows) > 4000, "yes", "no"),
        }
    )


@pytest.fixture(scope="module")
def model():
    settings = {"n_estimators": 10}
    return cobblers.fit_table(loans(0), "bad", method="forest", settings=settings, n_jobs=1).model


def notes_on(model, data):
    notes = []
    model.predict(data, notes=notes)
    return notes


def test_records_get_the_answers_of_a_frame(model):
    rows = loans(1, 80)
    options = {"interval": 0.9, "id_column": "year", "explain": 2}
    expected, records = model.predict(rows, **options), rows.to_dicts()
    assert_frame_equal(model.predict(records, **options), expected)
    assert_frame_equal(pl.concat(model.predict(one, **options) for one in records), expected)
    as_text = [{k: str(v) for k, v in one.items() if v is not None} for one in records]
    probabilities = expected["probability_no", "probability_yes"].to_numpy()
    assert_array_equal(np.vstack([model.predict_proba(one) for one in as_text]), probabilities)


def test_faults_in_records_are_named(model):
    record = loans(1).drop("amount").row(0, named=True)
    assert notes_on(model, record) == ["Counted as missing, since no record has the key: 'amount'."]
    for data, message in [
        (record | {"amuont": 1}, "'amount', but there is 'amuont'"),
        ({"other": 1}, "lacks the columns"),
        ({}, "lacks the columns"),
        ([], "no records"),
        ([[1, 2]], "must be a dict"),
        ({"amount": [1, 2]}, "one record"),
    ]:
        with pytest.raises((InputError, TypeError), match=message):
            model.predict(data)


@pytest.mark.parametrize(
    ("amount", "words"),
    [
        (pl.lit(None), "missing in 60 of 60 rows, against 0%"),
        (pl.col("amount") * 100, "60 of 60 values are over"),
        (pl.col("amount") / 1000, "60 of 60 values are under"),
        (-pl.col("amount"), "are negative"),
        (pl.lit(0), "are zero"),
    ],
)
def test_drift_is_reported_whatever_the_batches(model, amount, words, tmp_path, monkeypatch):
    rows = loans(1, 60).with_columns(amount=amount)
    [note] = notes_on(model, rows)
    assert note.startswith("'amount' has drifted")
    assert words in note
    assert notes_on(model, rows[:1]) == []
    model.save(tmp_path / "model.cobblers")
    monkeypatch.setattr(frames, "BATCH_CELLS", 6 * 13)
    assert notes_on(load_table_predictor(tmp_path / "model.cobblers", 1), rows) == [note]


def test_later_rows_have_not_drifted(model):
    assert notes_on(model, loans(2, 2000, year=2031)) == []


def test_a_file_without_a_profile_says_nothing(model, tmp_path):
    path = tmp_path / "model.cobblers"
    model.save(path)
    notes = cobblers.read_notes(path)
    del notes[TABLE_NOTE]["profile"]
    cobblers.save(model.estimator, path, notes=notes)
    assert notes_on(cobblers.TableModel.load(path), loans(1).with_columns(amount=None)) == []


def test_a_damaged_profile_is_refused(model):
    assert Profile.from_json(json.loads(json.dumps(model.profile.to_json()))) == model.profile
    for stored in [], {"a": [[1, 2, 0, 0, 0, 0], []]}, {"a": [[9, 0, 0, 0, 0, 0], [1.0]]}:
        with pytest.raises(ValueError, match="damaged"):
            Profile.from_json(stored)


def test_regression_has_no_probabilities(model):
    regressor = cobblers.DecisionTreeRegressor().fit([[0], [1]], [0.0, 1.0])
    with pytest.raises(InputError, match="no probabilities"):
        replace(model, estimator=regressor).predict_proba({"amount": 1})


@pytest.mark.parametrize(
    ("short", "name", "n_classes"),
    [("AUC", "roc_auc", 2), ("auc", "roc_auc_ovr", 3), ("f1", "f1_macro", 3)],
)
def test_every_scoring_takes_the_names_of_fit_table(short, name, n_classes):
    X, y = np.random.default_rng(0).normal(size=(90, 2)), np.arange(90) % n_classes

    def scores(scoring):
        forest = cobblers.RandomForestClassifier(20, oob_score=scoring, random_state=0).fit(X, y)
        booster = cobblers.HistGradientBoostingClassifier(
            max_iter=2, early_stopping=True, scoring=scoring, random_state=0
        )
        trees = [cobblers.DecisionTreeClassifier(max_depth=d, random_state=0) for d in (1, 2)]
        result = cobblers.compare(trees, X, y, scoring=scoring)
        assert result.scoring == cobblers.blend(result.oof, y, scoring=scoring).scoring == name
        assert size_curve(forest, X, y, scoring=scoring).scoring == name
        return result.best.score, forest.oob_score_, booster.fit(X, y).validation_score_[-1]

    assert scores(short) == scores(name)
