"""A pandas category of numbers or durations has the same levels wherever it is read from."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import cobblers
from cobblers.base.errors import InputError
from cobblers.tables import Layout, Reading, read_batches, read_table

FLOATS = np.array([0.1, 0.25, 1.7], "float32")
DURATIONS = pd.to_timedelta(["1h", "2 days", "90s"])


@pytest.mark.parametrize(
    ("values", "levels"),
    [
        (FLOATS, ["0.1", "0.25", "1.7"]),
        (pd.array(FLOATS, "Float32"), ["0.1", "0.25", "1.7"]),
        (DURATIONS, ["1:00:00", "2 days, 0:00:00", "0:01:30"]),
    ],
)
def test_parquet_and_the_frame_agree(tmp_path, values, levels):
    frame = pd.DataFrame({"a": pd.Series(values).astype("category")})
    frame.to_parquet(tmp_path / "t.parquet")
    for data in frame, tmp_path / "t.parquet":
        assert read_table(data).frame["a"].to_list() == levels


def test_an_ordered_category_of_durations_in_parquet_is_in_seconds(tmp_path):
    pd.DataFrame({"a": pd.Categorical(DURATIONS, ordered=True)}).to_parquet(tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet").frame["a"].to_list() == [3600, 172_800, 90]


@pytest.mark.parametrize("level_type", ["float32", "float64"])
@pytest.mark.parametrize("cell_type", ["float32", "float64"])
def test_a_float32_finds_its_level_whether_or_not_it_was_widened(level_type, cell_type):
    table = read_table(pl.DataFrame({"a": FLOATS.astype(level_type)}), categorical=["a"])
    (batch,) = read_batches(pl.DataFrame({"a": FLOATS.astype(cell_type)}), table.layout, ["a"])
    assert batch["a"].to_list() == table.frame["a"].to_list()


def test_codes_that_only_round_to_one_float32_stay_apart():
    reading = Reading("category", levels=("16777216", "0.1"), numeric_codes=True)
    cells = ["16777217", "0.100000001"]
    (batch,) = read_batches(pl.DataFrame({"a": cells}), Layout({"a": reading}), ["a"])
    assert batch["a"].to_list() == cells


def test_the_estimator_knows_the_float32_levels_of_its_training_frame():
    X = pd.DataFrame({"a": pd.Categorical(np.tile(FLOATS, 20))})
    labels = ["p", "q", "r"] * 20
    study = cobblers.fit_table(X.assign(y=labels), method="tree", n_jobs=1)
    assert study.model.estimator.predict(X).tolist() == labels


def test_a_stray_word_after_a_number_is_not_to_be_simply_removed(tmp_path):
    (tmp_path / "t.csv").write_text("a,b\n" + "".join(f"{n},1\n" for n in [*range(30), "5more"]))
    with pytest.raises(InputError, match=r"(?s)'5more'.*to plain numbers.*--categorical 'a'"):
        read_table(tmp_path / "t.csv")
