"""What a column is taken to hold, and that new cells are then read by that alone."""

import datetime as dt
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

from cobblers.base.errors import InputError
from cobblers.tables import Layout, ReadOptions, read_batches, read_table


@pytest.fixture
def save(tmp_path):
    def save(*lines):
        path = tmp_path / "table.csv"
        path.write_text("\n".join(lines) + "\n", encoding="utf-8")
        return path

    return save


@pytest.fixture
def column(save):
    """Learn a reading from some cells, and read others by it once it has been stored."""

    def column(cells, new=None, **options):
        def lines(cells):
            return "a\tb", *(f"{cell}\t{row}" for row, cell in enumerate(cells))

        table = read_table(save(*lines(cells)), ReadOptions(header=True, **options))
        layout = Layout.from_json(json.loads(json.dumps(table.layout.to_json())))
        assert layout == table.layout
        values = pl.concat(read_batches(save(*lines(new or cells)), layout, ["a"]))["a"].to_list()
        assert new or values == table.frame["a"].to_list()
        return values

    return column


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["00:00:01", "23:59:59", "7:05:00.25"], [1, 86_399, 25_500.25]),
        (["9:30", "14:00", "10:30:15"], [34_200, 50_400, 37_815]),
        (["12:00 AM", "12:30 pm", "1:00:00 P.M."], [0, 45_000, 46_800]),
        (["59:30", "1:02:03"], [3570, 3723]),
        (["1:23.4", "2:00"], [83.4, 120]),
        (["100:00:00", "-0:30:00"], [360_000, -1800]),
        (["1 days 02:00:00", "-1 days +23:00:00", "2 days, 0:00:01"], [93_600, -3600, 172_801]),
    ],
)
def test_times_of_day_and_durations_are_seconds(column, cells, seconds):
    assert column(cells) == seconds


def test_minutes_and_seconds_stay_so_in_a_row_that_does_not_show_it(column):
    assert column(["59:30", "1:02:03"], ["12:30"]) == [750]


@pytest.mark.parametrize(
    ("cell", "time"),
    [
        ("2000-01", (2000, 1, 1)),
        ("2020/11", (2020, 11, 1)),
        ("2020Q3", (2020, 7, 1)),
        ("March 2021", (2021, 3, 1)),
        ("2021年3月", (2021, 3, 1)),
        ("2021年3月4日", (2021, 3, 4)),
        ("4-Mar-21", (2021, 3, 4)),
        ("2020-09-01-10:00:00", (2020, 9, 1, 10)),
    ],
)
def test_short_and_compact_dates(column, cell, time):
    assert column([cell, cell]) == [dt.datetime(*time)] * 2


def test_seasons_are_not_months(column):
    seasons = [f"{year}-{(year + 1) % 100:02}" for year in range(2000, 2013)]
    assert column(seasons) == seasons


@pytest.mark.parametrize("years", [range(1935, 2000), range(1990, 2025), range(2020, 2046)])
@pytest.mark.parametrize("digits", [2, 4])
def test_a_year_of_two_digits_lies_near_the_training_years(column, years, digits):
    cells = [f"06/15/{str(year)[-digits:]}" for year in years]
    wanted = [years[0] - 3, years[0], years[-1], years[-1] + 3]
    found = column(cells, [f"06/15/{year % 100:02}" for year in wanted])
    assert [time.year for time in found] == wanted


def test_an_order_of_dates_that_training_left_open_is_not_assumed(column):
    with pytest.raises(InputError, match="--dates"):
        column(["01/01/2020", "02/02/2020"], ["03/04/2020"])


@pytest.mark.parametrize("unit", [" bhp", "cc", " km/l", " m2", "m²", "岁", " years", " h"])
def test_any_unit_that_a_column_keeps_to(column, unit):
    assert column([f"10{unit}", f"1,250.5{unit}"], [f"7{unit}", "8"]) == [7, 8]
    with pytest.raises(InputError, match="Convert such cells"):
        column([f"10{unit}", f"20{unit}"], ["7 furlongs"])


@pytest.mark.parametrize(
    "cells", [["12B", "14B"], ["2WD", "4WD"], ["1st", "2nd"], ["3 kg", "500 g"], ["A 1 x"] * 2]
)
def test_codes_are_not_units(column, cells):
    assert column(cells) == cells


@pytest.mark.parametrize(
    ("cells", "new", "values"),
    [
        (["1.5", "2.25"], ["2.125", "1,234"], [2.125, 1234]),
        (["1,5", "2,25"], ["2,125", "1.234"], [2.125, 1234]),
        (["1.5", "2.25"], ["2,5", "3.5"], [2.5, 3.5]),
    ],
)
def test_a_number_means_what_it_meant_in_training(column, cells, new, values):
    assert column(cells, new) == values
    assert [column(cells, [cell])[0] for cell in new] == values


def test_rows_that_contradict_the_training_mark_are_refused(column):
    with pytest.raises(InputError, match=r"'85\.000' in column 'a'.*--decimal"):
        column(["1.5", "2.25"], ["85.000", "1.250,50"])


@pytest.mark.parametrize(
    ("new", "row"),
    [
        (["n;x;other", "8;2,125;7.5"], (8, 2.125)),
        (["n;x;other", "1.000;2,125;7.5"], None),
        (["n;x;other", "85.000;2,5;7.5"], (85_000, 2.5)),
        (["n;x;other", "85.000;2.5;7,5"], (85, 2.5)),
        (["n;x;other", "3;2.125;7,5"], (3, 2.125)),
        (["n\tx\tother", "3\t2.125\t7,5"], (3, 2.125)),
        (["n,x,other", '"85,000",2.125,"7,5"'], (85_000, 2.125)),
    ],
)
def test_another_dialect_is_settled_by_the_models_columns_alone(save, new, row):
    layout = read_table(save("n,x", "1,0.5", "90000,1.5")).layout
    batches = read_batches(save(*new), layout, ["n", "x"])
    if row:
        assert next(batches).row(0) == row
    else:
        with pytest.raises(InputError, match="--decimal"):
            next(batches)


def test_a_list_of_choices_says_nothing_of_the_decimal_mark(save):
    lines = ["picks\tph", *["1,2\t2.125", "2,3\t7.250", "1,2,3\t3.500"] * 3]
    assert read_table(save(*lines)).frame["ph"][:3].to_list() == [2.125, 7.25, 3.5]


@pytest.mark.parametrize(
    "cells",
    [
        ["3.1", "3.10", "beta"],
        ["007", "7", "x"],
        ["TRUE", "False"],
        ["EU", "NA", "APAC"],
        ["\uff21", "b\u200cc", "e\u0301"],
    ],
)
def test_levels_stay_as_written(column, cells):
    assert column(cells) == cells


def test_na_is_missing_among_words_and_where_numbers_use_it(column, save):
    assert column(["Europe", "NA", "Asia"]) == ["Europe", None, "Asia"]
    assert column(["EU", "NA", "APAC"], missing=["NA"]) == ["EU", None, "APAC"]
    assert read_table(save("a,b", "NY,1", "NA,2", "CA,NA")).frame["a"][1] is None


@pytest.mark.parametrize(
    ("cells", "new", "levels"),
    [
        (["True", "False"], ["TRUE", "false", "1", "yes"], ["True", "False", "True", "yes"]),
        (["007", "3.10", "x"], ["7", "7.0", "3.1", " x "], ["007", "007", "3.10", "x"]),
        (["7", "3.1", "x"], ["007", "3.10"], ["007", "3.10"]),
        (["007", "07", "x"], ["7"], ["7"]),
        (["\xe9", "x"], ["e\u0301", "NA", "?"], ["\xe9", None, None]),
    ],
)
def test_a_level_is_found_after_a_round_trip_through_another_program(column, cells, new, levels):
    assert column(cells, new) == levels


DECLARED = pd.DataFrame(
    {
        "code": ["01", "1", "NA", "?"] * 3,
        "rank": ["1", "2", "3", "2"] * 3,
        "kind": pd.Categorical([3, 1, 3, None] * 3),
        "size": pd.Categorical(list("mlsl") * 3, list("smlx"), ordered=True),
        "clock": [dt.time(1, 2, 3), None, dt.time(23), dt.time()] * 3,
        "wait": pd.to_timedelta([1, 2, None, 4] * 3, "min"),
        "at": pd.to_datetime(["2024-01-01T10:00:00+05:30"] * 12),
    }
)


@pytest.mark.parametrize("form", ["pandas", "Parquet"])
def test_declared_types_win(tmp_path, form):
    DECLARED.to_parquet(tmp_path / "t", row_group_size=5)
    frame = read_table(DECLARED if form == "pandas" else tmp_path / "t").frame
    assert frame["size"].dtype == pl.Enum(list("smlx"))
    assert frame.head(4).to_dict(as_series=False) == {
        "code": ["01", "1", "NA", "?"],
        "rank": ["1", "2", "3", "2"],
        "kind": ["3", "1", "3", None],
        "size": list("mlsl"),
        "clock": [3723, None, 82_800, 0],
        "wait": [60, 120, None, 240],
        "at": [dt.datetime(2024, 1, 1, 4, 30)] * 4,
    }


@pytest.mark.parametrize(
    "cells",
    [["1.5", "2", "3", "4"], ["1", "1", "1", "?"], [1, 2.5, None, 1], [1, "n/a", 1, 1]],
    ids=repr,
)
def test_numbers_that_ended_up_as_objects_are_numbers(cells):
    frame = read_table(pd.DataFrame({"a": pd.Series(cells, dtype=object)})).frame
    assert frame["a"].dtype == pl.Float64


@pytest.mark.parametrize("freq", ["Y", "Y-JUN", "Q", "Q-MAR", "M", "W", "W-WED", "D", "h", "min"])
def test_a_period_is_its_start_in_every_form(tmp_path, freq):
    frame = pd.DataFrame({"p": pd.period_range("1969-06-17", periods=30, freq=freq), "b": 1})
    frame.to_parquet(tmp_path / "t")
    starts = frame["p"].dt.to_timestamp().to_numpy("datetime64[us]")
    for data in frame, tmp_path / "t":
        assert np.array_equal(read_table(data).frame["p"].to_numpy(), starts)


def test_a_last_row_is_kept_if_its_heading_is_a_level(save):
    rows = ["Good,1", "Average,2", "Poor,3"] * 10
    assert read_table(save("state,rooms", *rows, "Average,2")).frame.height == 31


@pytest.mark.parametrize(
    "levels",
    [
        ("2WD", "4WD", "AWD"),
        ("2 years", "3 years", "10+ years"),
        ("09:00", "10:30", "Closed"),
        ("1:10", "1:20", "1:100"),
        ("2020-01", "2020-02", "earlier"),
    ],
)
def test_a_rare_word_beside_a_few_names_is_one_more_level(column, levels):
    cells = [*levels[:2] * 20, levels[2]]
    assert column(cells) == cells


def test_a_stray_word_among_many_amounts_is_refused(column):
    with pytest.raises(InputError, match="'heavy'"):
        column([*(f"{n} kg" for n in range(1, 40)), "heavy"])


def test_a_word_that_starts_like_a_month_is_no_date(column):
    cells = ["Marketing 2020", "Junior 2020", "Decathlon 2021"]
    assert column(cells) == cells
    assert [time.month for time in column(["Sept 2020", "JUNE 2020", "Jan. 2021"])] == [9, 6, 1]


def test_a_placeholder_date_leaves_recent_ones_in_their_century(column):
    cells = [f"06/15/{year}" for year in (20, 21, 22, 23)] * 5 + ["01/01/70"]
    assert {time.year for time in column(cells)} == {1970, 2020, 2021, 2022, 2023}


def test_false_is_a_value_where_zero_is_missing(column):
    assert column(["True", "False"], missing=["0"]) == ["True", "False"]
    assert column(["a", "0.0", "b", "c"], missing=["0"]) == ["a", None, "b", "c"]


def test_long_whole_numbers_keep_their_digits_in_new_rows(column):
    numbers = [2**60, 2**60 + 1, 2**60 + 2]
    assert column(numbers) == numbers
    assert column(numbers, numbers[1:2]) == numbers[1:2]


def test_a_bare_number_that_fits_only_as_a_percentage_is_refused(column):
    assert column(["0.1%", "1.9%"], ["0.003"]) == [0.003]
    with pytest.raises(InputError, match="which holds percentages"):
        column(["0.1%", "1.9%"], ["0.3"])


def test_a_format_1_reading_tells_true_from_one(save):
    stored = {"kinds": [["a", "category"]], "dates": {}, "units": {}, "missing": []}
    layout = Layout.from_json(stored | {"header": True, "separator": ",", "decimal": None})
    layout = layout.with_levels({"a": ["1", "true", "x"]})
    rows = next(read_batches(save("a,b", "True,0", "1.0,0", "x,0"), layout, ["a"]))
    assert rows["a"].to_list() == ["true", "1", "x"]


def test_a_unit_is_the_same_in_the_singular_and_the_plural(column):
    assert column(["1 year", "2 years", "10 years"]) == [1, 2, 10]
    assert column(["3 months", "12 months"], ["1 month"]) == [1]
    assert column(["1 day", "1 day"], ["3 days"]) == [3]
    assert column(["3 m", "4 ms"]) == ["3 m", "4 ms"]
