"""Cells and files as databases, spreadsheets and statistics packages write them."""

import datetime as dt

import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from cobblers.base.errors import InputError
from cobblers.tables import Layout, ReadOptions, read_batches, read_table

DAY, MOMENT = dt.datetime(2023, 8, 20), dt.datetime(2023, 8, 20, 17, 37)


@pytest.fixture
def save(tmp_path):
    def save(content):
        (tmp_path / "table").write_text(content, encoding="utf-8")
        return tmp_path / "table"

    return save


def read_by(layout, data):
    return pl.concat(read_batches(data, Layout.from_json(layout.to_json()), ["a"]))["a"].to_list()


@pytest.mark.parametrize(
    "meant",
    [
        {"Sun, 20 Aug 2023 17:37:00 GMT": MOMENT},
        {"Sun Aug 20 17:37:00 +0000 2023": MOMENT},
        {"Sunday, August 20, 2023": DAY},
        {"20-AUG-23 05.37.00.000000 PM": MOMENT},
        {"20AUG2023": DAY, "20AUG2023:17:37:00": MOMENT},
        {"2023/08/20 12:37:00 PM EST": MOMENT},
        {"20230820T173700": MOMENT},
        {"2023-W33": dt.datetime(2023, 8, 14), "2020-W01": dt.datetime(2019, 12, 30)},
        {"2023-08-20/2023-08-26": DAY},
        {"PT427M49S": 25_669, "P1DT1H": 90_000, "-PT0.5S": -0.5},
        {"427h 49m": 1_540_140, "5m": 300, "1 hour, 2 secs": 3602},
        {"5:00": 300, "49:59": 2999},
        {"Rs. 25669": 25_669, "Rs. 5": 5},
        {"25669 sq. ft.": 25_669},
        {"1 year": 1, "2 years": 2},
        {"25.67K": 25_670, "900": 900, "2M": 2e6},
        {"$1.5K": 1500, "$2B": 2e9},
        {"$ -": 0, "$   1,200.50": 1200.5, "$ (3.00)": -3},
        {"None": None, "1.5": 1.5},
        {"4K": "4K", "12B": "12B"},
        {"5 m": "5 m", "5 ms": "5 ms"},
        {"None": "None", "Gas": "Gas"},
    ],
    ids=lambda meant: next(iter(meant)),
)
def test_cells(save, meant):
    path = save("a\tb\n" + "".join(f"{cell}\t1\n" for cell in meant))
    table = read_table(path, ReadOptions(header=True))
    assert table.frame["a"].to_list() == read_by(table.layout, path) == list(meant.values())


def test_bare_years_and_days_for_a_model_of_dates(save):
    layout = read_table(pl.DataFrame({"a": [DAY], "b": 1})).layout
    assert read_by(layout, save("a,b\n2020,1\n20230820,1\n")) == [dt.datetime(2020, 1, 1), DAY]


@pytest.mark.parametrize("note", ["Visited\n1, 2, and 3 May", "Visited\n1,two,three"])
def test_a_cell_of_several_lines_is_no_pair_of_rows(save, note):
    frame = pd.DataFrame({"x": [1], "z": 0.5, "note": [note]})
    assert read_table(save(frame.to_csv(index=False))).frame.rows() == [(1, 0.5, note)]


@pytest.mark.parametrize(
    "content",
    [
        "a|bb\n1|2\n3|4\n(2 rows)\n",
        " a | bb \n---+----\n 1 |  2\n 3 |  4\n(2 rows)\n\n",
        "a,bb\n-,--\n1,2\n3,4\n\n(2 rows affected)\n",
    ],
)
def test_the_output_of_a_database_client(save, content):
    table = read_table(save(content))
    assert table.frame.rows() == [(1, 2), (3, 4)]
    assert read_by(table.layout, save(content)) == [1, 3]


@pytest.mark.parametrize(
    ("first", "row", "is_header"),
    [
        ("country,2019,2020,2021", "c{0},{0}.5,{0}7,3{0}", True),
        ("0,1,y", "{0}.5,{0}.25,{0}", True),
        ("c,2019,2020,2021", "c{0},2001,2005,2011", False),
        ("0,1", "{0}.5,{0}.25", False),
    ],
)
def test_a_header_of_numbers(save, first, row, is_header):
    table = read_table(save("\n".join([first, *map(row.format, range(30))])))
    assert table.frame.height == 31 - is_header


@pytest.mark.parametrize(("writer", "kind"), [("to_stata", "Stata"), ("to_pickle", "pickle")])
def test_other_formats_are_named(tmp_path, writer, kind):
    getattr(pd.DataFrame({"a": [1.5]}), writer)(tmp_path / "table")
    with pytest.raises(InputError, match=kind):
        read_table(tmp_path / "table")


def test_cells_merged_down_a_column(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "w.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.merge_range("C1:C2", "Sales")
        sheet.write_row("C3", ["a", "x", "y", "z"])
        sheet.merge_range("C4:C5", "north")
        sheet.merge_range("C7:C8", "south")
        for row in range(3, 8):
            sheet.write_row(row, 3, [row, 0.5, 1])
    found = read_table(tmp_path / "w.xlsx").frame["a"].to_list()
    assert found == ["north", "north", None, "south", "south"]


def test_durations_that_pandas_wrote_as_days(tmp_path):
    frame, path = (
        pd.DataFrame({"a": pd.to_timedelta([90, 100_000], "s"), "b": 1}),
        tmp_path / "w.xlsx",
    )
    layout = read_table(frame).layout
    frame.to_excel(path, index=False)
    assert read_by(layout, path) == [90, 100_000]
    frame.assign(a=[90, 100_000]).to_excel(path, index=False)
    with pytest.raises(InputError, match="durations"):
        read_by(layout, path)
