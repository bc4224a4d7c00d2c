"""Random typed tables in every form: each row gets its one answer through every interface."""

import csv
import datetime as dt
import gzip
from dataclasses import dataclass

import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from numpy.testing import assert_allclose

import cobblers
from cobblers.tables import read_table

N_ROWS, N_NEW = 120, 16
TEXT_LABELS = [
    ["EU", "NA", "APAC"],
    ["+1", "-1"],
    ["01", "02", "10"],
    ["3.1", "3.10", "beta"],
    ["0.50", "1e3"],
    ["True", "False"],
    ["+ve", "-ve", "=1+1"],
    ["Average", "Total", "Good"],
    ["a,b", 'say "x"', "b\u200cc", "\u9ad8"],
    ["10%", "20%"],
]
NATIVE_LABELS = [[False, True], [-7, 3, 12], [0.5, 1.5], [0.0, 1.0]]
IDS = ["-v{}x", "{:05}", "=A{}", "9007199254740{:03}", "{}e1", "NA {}"]
DELIMITED = {"csv": ",", "tsv": "\t", "bars": "|", "semicolons": ";", "gzip": ","}
FORMS = [*DELIMITED, "arff", "xlsx", "parquet", "pandas", "polars"]


def random_columns(random, n_rows):
    def pick(values):
        return [values[place] for place in random.integers(len(values), size=n_rows)]

    start = dt.datetime(2021, 1, 13)
    columns = {
        "ph": (random.integers(1000, 9000, n_rows) / 1000).tolist(),  # 2.125, or is it 2125?
        "income": random.integers(1000, 90_000, n_rows).tolist(),
        "smoker": pick([True, False]),
        "release": pick(["3.1", "3.10", "007", "7", "beta"]),
        "region": pick(["EU", "NA", "APAC"]),
        "picks": pick(["1,2", "2,3", "1,2,3", "none of them"]),
        "day": [start + dt.timedelta(int(days)) for days in random.integers(0, 900, n_rows)],
        "clock": [dt.time(hour, hour, 7) for hour in random.integers(0, 24, n_rows).tolist()],
    }
    for name in "ph", "release", "day":
        columns[name] = [None if random.random() < 0.1 else cell for cell in columns[name]]
    return columns


def signal(columns):
    """Every column counts, so that one that is misread changes the answers."""
    ranks = [pl.Series(cells).rank().fill_null(0).to_numpy() for cells in columns.values()]
    return np.sum(ranks, axis=0)


def spell(cell, form):
    if cell is None:
        return ""
    if isinstance(cell, dt.datetime):
        return f"{cell:%d.%m.%Y}" if form == "semicolons" else f"{cell:%Y-%m-%d}"
    if form == "semicolons" and type(cell) is float:
        return repr(cell).replace(".", ",")
    if form == "semicolons" and type(cell) is int and cell >= 1000:
        return f"{cell:,}".replace(",", ".")
    return str(cell)


def write_arff(columns, path):
    def cell(value):
        return "?" if value is None else "'" + spell(value, "arff").replace("'", "\\'") + "'"

    kinds = {"ph": "real", "income": "integer", "day": "date 'yyyy-MM-dd'"}
    lines = ["@relation r", *(f"@attribute {name} {kinds.get(name, 'string')}" for name in columns)]
    lines += ["@data", *(",".join(map(cell, row)) for row in zip(*columns.values(), strict=True))]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")


def write_workbook(columns, path):
    with xlsxwriter.Workbook(path, {"strings_to_formulas": False}) as book:
        sheet = book.add_worksheet()
        formats = {"day": "yyyy-mm-dd", "clock": "hh:mm:ss"}
        for place, (name, cells) in enumerate(columns.items()):
            sheet.write_string(0, place, name)
            style = book.add_format({"num_format": formats.get(name, "General")})
            sheet.write_column(1, place, cells, style)


def saved(columns, form, path):
    if form in ("polars", "pandas", "parquet"):
        frame = pl.DataFrame(columns, schema_overrides={"ph": pl.Float64, "day": pl.Datetime})
        if form != "parquet":
            return frame if form == "polars" else frame.to_pandas()
        frame.write_parquet(path)
    elif form == "arff":
        write_arff(columns, path)
    elif form == "xlsx":
        write_workbook(columns, path)
    else:
        with (gzip.open if form == "gzip" else open)(path, "wt", encoding="utf-8", newline="") as f:
            rows = zip(*columns.values(), strict=True)
            spelled = ([spell(cell, form) for cell in row] for row in rows)
            csv.writer(f, delimiter=DELIMITED[form]).writerows([list(columns), *spelled])
    return path


def take(columns, rows):
    return {name: [cells[row] for row in rows] for name, cells in columns.items()}


@dataclass
class Case:
    form: str
    folder: object
    random: np.random.Generator
    training: dict
    new: dict
    model: cobblers.TableModel

    def data(self, columns, form=None):
        return saved(columns, form or self.form, self.folder / "new")

    def shares(self, columns, form=None):
        return self.model.predict(self.data(columns, form))[:, 1:].to_numpy()


@pytest.fixture(scope="module", params=range(len(FORMS) + 4))
def case(request, tmp_path_factory):
    seed, folder = request.param, tmp_path_factory.mktemp("random")
    random, form = np.random.default_rng(seed), FORMS[seed % len(FORMS)]
    choices = TEXT_LABELS + NATIVE_LABELS * (form in ("parquet", "pandas", "polars"))
    labels = choices[-1 - (3 * seed + seed // len(FORMS)) % len(choices)]
    columns = random_columns(random, N_ROWS + N_NEW)
    places = signal(columns).argsort().argsort() * len(labels) // (N_ROWS + N_NEW)
    ids = [IDS[seed % len(IDS)].format(row) for row in random.permutation(N_ROWS + N_NEW)]
    columns = {"id": ids, **columns, "y": [labels[place] for place in places]}
    training, new = take(columns, range(N_ROWS)), take(columns, range(N_ROWS, N_ROWS + N_NEW))
    method = ["forest", "linear", "logitboost"][seed % 3]
    settings = {} if method == "linear" else {"n_estimators": 8}
    data = saved(training, form, folder / "training")
    cobblers.fit_table(data, method=method, settings=settings, n_jobs=1).save(folder / "model")
    return Case(form, folder, random, training, new, cobblers.TableModel.load(folder / "model"))


def test_no_column_is_lost(case):
    assert case.model.features == [name for name in case.training if name not in ("id", "y")]


def test_a_row_has_one_answer_whatever_stands_around_it(case):
    expected = case.shares(case.new)
    assert len(expected) == N_NEW
    subsets = [[row] for row in range(4)] + [case.random.integers(N_NEW, size=n) for n in (2, 30)]
    for rows in subsets:
        assert_allclose(case.shares(take(case.new, rows)), expected[rows], atol=1e-12)
    for unused in "2.1", "2,1", "Total", "01/02/2024":
        beside = {"unused": [unused], **take(case.new, [0])}
        assert_allclose(case.shares(beside), expected[:1], atol=1e-12)


def test_every_form_of_the_new_rows_gives_the_same_answers(case):
    expected = case.shares(case.new)
    for form in FORMS:
        assert_allclose(case.shares(case.new, form), expected, atol=1e-12, err_msg=form)


def test_the_loaded_estimator_agrees(case):
    expected, estimator = case.shares(case.new), cobblers.load(case.folder / "model")
    cobblers.save(estimator, case.folder / "again")
    again = cobblers.load(case.folder / "again")
    features = {name: case.new[name] for name in case.model.features}
    gaps = {"keep_default_na": False, "na_values": [""]}
    from_text = pd.read_csv(case.data(features, "csv"), dtype={"release": str}, **gaps)
    for frame in case.data(features, "polars"), case.data(features, "pandas"), from_text:
        assert_allclose(estimator.predict_proba(frame), expected, atol=1e-12)
        assert_allclose(again.predict_proba(frame[:1]), expected[:1], atol=1e-12)


def test_onnx_agrees(case):
    def as_number(cell):
        if isinstance(cell, dt.datetime):
            return cell.replace(tzinfo=dt.UTC).timestamp()
        if isinstance(cell, dt.time):
            return 3600 * cell.hour + 60 * cell.minute + cell.second
        return np.nan if cell is None else cell

    graph = cobblers.to_onnx(cobblers.load(case.folder / "model"))
    session, feed = onnxruntime.InferenceSession(graph.SerializeToString()), {}
    for entry in session.get_inputs():
        cells = case.new[entry.name]
        if "string" in entry.type:
            feed[entry.name] = np.array([spell(cell, "csv") for cell in cells], object)
        else:
            feed[entry.name] = np.array(list(map(as_number, cells)), float)
    assert_allclose(session.run(None, feed)[1], case.shares(case.new), atol=1e-9)


def test_labels_and_ids_join_back(case):
    answers = case.model.predict(case.data(case.new), id_column="id")
    assert answers["id"].to_list() == case.new["id"]
    given = {(type(label), label) for label in case.training["y"]}
    assert len(case.model.classes) == len(given)
    assert {(type(label), label) for label in answers["prediction"]} <= given
    hits = np.mean([a == b for a, b in zip(answers["prediction"], case.new["y"], strict=True)])
    assert case.model.evaluate(case.data(case.new)).scores["accuracy"] == pytest.approx(hits)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "xlsx"])
def test_written_labels_and_ids_are_read_back(case, suffix):
    data, output = case.data(case.new), case.folder / f"answers.{suffix}"
    assert case.model.write_predictions(data, output, id_column="id") == N_NEW
    written = read_table(output, as_text=["id", "prediction"]).frame
    assert written["id"].to_list() == case.new["id"]
    labels = case.model.predict(data)["prediction"]
    if labels.dtype == pl.String:
        assert written["prediction"].to_list() == labels.to_list()
