"""Which columns are left out, and which are reported for giving the label away."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest

from cobblers.workflow.problem.problem import pose_problem
from cobblers.workflow.problem.screening import reason_to_drop

N = 200
RANDOM = np.random.default_rng(0)
COUNTER, NOISE = np.arange(N) + 1, RANDOM.normal(size=N)
SHUFFLED = RANDOM.permutation(COUNTER)
DAYS = [dt.datetime(2020, 1, 1) + dt.timedelta(n) for n in range(N)]
NAMES = [f"person {n}" for n in range(N)]


def pose(name, values, y=NOISE):
    other = np.random.default_rng(1).normal(size=len(y))
    return pose_problem(pl.DataFrame({name: values, "other": other, "y": y}))


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("a", pl.Series([None] * N, dtype=pl.Float64), "empty"),
        ("a", [3.0] * N, "constant"),
        ("a", NAMES, "identifier"),
        ("a", [*NAMES[:150], *[None] * 50], "identifier"),
        ("a", COUNTER, "identifier"),
        ("a", COUNTER[::-1] + 5000.0, "identifier"),
        ("a", np.sort(RANDOM.permutation(3 * N)[:N]), "identifier"),
        ("NO", COUNTER, "identifier"),
        ("CustomerID", RANDOM.integers(10**9, size=N), "identifier"),
        *[
            (name, SHUFFLED, "identifier")
            for name in ["No", "id", "customer_id", "S.No.", "RowNumber", "编号"]
        ],
    ],
)
def test_what_is_dropped(name, values, reason):
    assert pose(name, values).dropped == {name: reason}


@pytest.mark.parametrize(
    ("name", "values"),
    [
        *[(name, SHUFFLED) for name in ["dose", "NO", "paid", "lipid"]],
        *[(name, COUNTER) for name in ["day", "Rank", "year", "dayOfYear", "week_no"]],
        ("a", COUNTER + 1820),
        ("a", [int(f"{day:%Y%m%d}") for day in DAYS]),
        ("a", COUNTER * 5),
        ("a", DAYS),
        ("a", ["yes", None] * (N // 2)),
        ("region_id", [1, 2, 3, 4, 5] * (N // 5)),
    ],
)
def test_what_is_kept(name, values):
    problem = pose(name, values)
    assert (problem.dropped, problem.leaks) == ({}, [])


def test_an_ordered_category_is_no_free_text():
    assert reason_to_drop(pl.Series("a", NAMES, pl.Enum(NAMES)), NOISE, False) is None


def test_the_index_that_pandas_reads_back_is_dropped():
    assert pose("Unnamed: 0", SHUFFLED).features.columns == ["other"]


@pytest.mark.parametrize("classify", [False, True])
def test_a_counter_stays_for_a_trend_unless_it_is_named_as_one(classify):
    y = COUNTER / 30 + NOISE
    y = y > 3 if classify else y
    assert pose("dose", COUNTER, y).dropped == {}
    assert pose("n", COUNTER, np.sort(y)).dropped == {"n": "identifier"}
    assert pose("n", COUNTER, np.tile(np.sort(y[::2]), 2)).dropped == {"n": "identifier"}


@pytest.mark.parametrize("common", [None, "nothing to add"])
def test_free_text_stays_where_its_one_common_value_tells(common):
    is_common = COUNTER % 12 == 0
    text = [common if plain else name for plain, name in zip(is_common, NAMES, strict=True)]
    assert pose("remark", text, NOISE + 4 * is_common).dropped == {}


@pytest.mark.parametrize(
    ("index", "n_dropped"), [(DAYS, 0), (NOISE**2, 0), (COUNTER + 1820, 0), (SHUFFLED, 1)]
)
def test_a_saved_index_of_dates_or_measurements_is_a_feature(index, n_dropped, tmp_path):
    pd.DataFrame({"x": NOISE[::-1], "y": NOISE}, index=index).to_csv(tmp_path / "t.csv")
    assert len(pose_problem(tmp_path / "t.csv").dropped) == n_dropped


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("n_classes", [2, 20, None])
@pytest.mark.parametrize("kind", ["numbers", "dates"])
def test_a_serial_number_that_gives_the_label_away(kind, n_classes, shuffle):
    random = np.random.default_rng(2)
    serial = np.cumsum(random.integers(2, 90, N))
    serial = serial.astype("datetime64[D]") if kind == "dates" else serial
    y = np.sort(np.exp(3 * NOISE))
    if n_classes:
        y = np.repeat(random.permutation(NAMES[:n_classes]), N // n_classes)
    rows = random.permutation(N) if shuffle else np.arange(N)
    assert pose("ticket", serial[rows], y[rows]).leaks == ["ticket"]
    assert pose("ticket", serial[rows], random.permutation(y)).leaks == []


@pytest.mark.parametrize(
    "y",
    [
        2.5 * COUNTER + NOISE,
        COUNTER % 50 < 25,
        np.sin(COUNTER / 10),
    ],
)
def test_a_measurement_that_rises_by_one_stays_if_it_predicts(y):
    problem = pose("speed", COUNTER, y)
    assert problem.dropped == {}
    for name in ["i", "num", "Obs", "column_1", "sample #"]:
        assert pose(name, COUNTER, y).dropped == {name: "identifier"}


@pytest.mark.parametrize("y", [COUNTER > 70, np.sort(NOISE)])
def test_a_counter_in_a_file_that_was_sorted_by_the_label_goes(y):
    assert pose("ticket", COUNTER, y).dropped == {"ticket": "identifier"}


@pytest.mark.parametrize("name", ["", "Unnamed: 0", "...1", "level_0", "index"])
def test_saved_row_numbers_are_dropped_though_they_repeat(name, tmp_path):
    frame = pd.DataFrame({"x": NOISE, "y": COUNTER > 150}, index=np.r_[:150, :50])
    frame.to_csv(tmp_path / "t.csv", index_label=name)
    assert pose_problem(tmp_path / "t.csv").features.columns == ["x"]


def test_x_is_row_names_unless_it_is_a_coordinate():
    assert pose("X", SHUFFLED).dropped == {"X": "row names"}
    assert pose_problem(pl.DataFrame({"X": SHUFFLED, "Y": NOISE, "z": NOISE**2})).dropped == {}


@pytest.mark.parametrize(("name", "values"), [("id", SHUFFLED), ("n", COUNTER), ("who", NAMES)])
def test_an_identifier_is_dropped_though_rows_are_duplicated(name, values):
    frame = pl.DataFrame({name: values, "x": NOISE[::-1], "y": NOISE})
    frame = pl.concat([frame, frame[:100]])
    assert pose_problem(frame).features.columns == ["x"]
    assert pose_problem(frame, keep=[name]).dropped == {}
