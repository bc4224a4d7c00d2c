"""Formats agree with each other, and new rows are read as the training rows were."""

import json
from datetime import datetime

import polars as pl
import pytest

from cobblers.base.errors import InputError
from cobblers.tables import Layout, ReadOptions, memory, read_batches, read_table
from cobblers.tables.formats import text

LAYOUT = Layout.of_names(["y", "x", "c"], {"y": "category", "c": "category"})


@pytest.fixture
def save(tmp_path):
    def save(content):
        path = tmp_path / "table"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def workbook(tmp_path):
    def workbook(**sheets):
        with pytest.importorskip("xlsxwriter").Workbook(tmp_path / "w.xlsx") as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for place, row in enumerate(rows):
                    sheet.write_row(place, 0, row)
        return tmp_path / "w.xlsx"

    return workbook


def test_formats_agree(save, tmp_path):
    csv = save("x,c,b,t\n0.5,1,true,2024-01-31\n?,2,false,2024-02-01\n")
    rows = [(0.5, "1", "true", datetime(2024, 1, 31)), (None, "2", "false", datetime(2024, 2, 1))]
    assert read_table(csv, categorical=["c"]).frame.rows() == rows
    native = pl.read_csv(csv, null_values="?", try_parse_dates=True)
    native.write_parquet(tmp_path / "p")
    assert read_table(tmp_path / "p", categorical=["c"]).frame.rows() == rows
    assert read_table(native.to_pandas(), categorical=["c"]).frame.rows() == rows
    arff = save(
        "% a comment\n@relation r\n@attribute x real\n@attribute c {1,2}\n@attribute b string\n"
        "@attribute t date 'dd/MM/yyyy'\n@data\n0.5,1,'true',31/01/2024\n?,2,false,01/02/2024\n"
    )
    assert read_table(arff).frame.rows() == rows
    pytest.importorskip("xlsxwriter")
    native.write_excel(tmp_path / "w.xlsx")
    assert read_table(tmp_path / "w.xlsx", categorical=["c"]).frame.rows() == rows


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("$1,200.50", 1200.5),
        ("12.5%", 0.125),
        ("3 kg", 3),
        ("9007199254740993", 9007199254740993),
        ("31/01/2024 1:30 PM", datetime(2024, 1, 31, 13, 30)),
        ("2024-01-31T12:00:00+02:00", datetime(2024, 1, 31, 10)),
        ("Jan 31, 2024", datetime(2024, 1, 31)),
    ],
)
def test_values(save, cell, value):
    assert read_table(save(f"a\tb\n{cell}\t1\n{cell}\t2\n")).frame["a"][0] == value


def test_the_order_of_dates_is_asked_for_once(save):
    path = save("t,x\n01/02/2024,1\n03/04/2024,2\n")
    with pytest.raises(InputError, match="--dates"):
        read_table(path)
    stored = json.dumps(read_table(path, ReadOptions(dates="mdy")).layout.to_json())
    (batch,) = read_batches(path, Layout.from_json(json.loads(stored)), ["t"])
    assert batch["t"][0] == datetime(2024, 1, 2)


def test_a_word_in_a_late_block_is_caught(save, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 4000)
    path = save("x,c\n" + "1.5,a\n" * 3000 + "oops,a\n")
    with pytest.raises(InputError, match="Row 3002 has 'oops' in column 'x'"):
        read_table(path)
    with pytest.raises(InputError, match="Row 3002 has 'oops' in column 'x'"):
        list(read_batches(path, LAYOUT, ["x", "c"]))


@pytest.mark.parametrize("content", ["c;z;x\n7.0;q;1,5\n", "1.5,7\n", "no,1.5,7\n"])
def test_one_new_row(save, content):
    (batch,) = read_batches(save(content), LAYOUT.with_levels({"c": ["7"]}), ["x", "c"], label="y")
    assert batch.rows() == [(1.5, "7")]


def test_empty_rows_keep_their_place_and_ids_their_spelling(save):
    path = save("id,x,c\n007,1,a\n,,\n\nNA,NA,b\n,,\n")
    (batch,) = read_batches(path, LAYOUT, ["x", "c"], copied=["id"])
    assert batch.rows() == [(1, "a", "007"), (None, None, None), (None, "b", "NA"), (None,) * 3]


def test_one_column(save):
    (batch,) = read_batches(save("c\ndark blue\nlight red\n"), LAYOUT, ["c"])
    assert batch["c"].to_list() == ["dark blue", "light red"]


def test_a_missing_column_is_named(save):
    with pytest.raises(InputError, match="lacks the column 'c'"):
        list(read_batches(save("y,x\na,1\n"), LAYOUT, ["x", "c"]))


@pytest.mark.parametrize("content", [b"PAR1\x15\x04cut", b"PK\x03\x04cut", b"\x1f\x8bcut"])
def test_damaged_files(save, content):
    with pytest.raises(InputError, match="Cannot read"):
        read_table(save(content))


def test_a_table_too_large_is_refused(save, workbook, monkeypatch, tmp_path):
    monkeypatch.setattr(memory, "machine_memory", lambda: 1000)
    frame = pl.DataFrame({"x": range(100), "z": range(100)})
    frame.write_parquet(tmp_path / "p")
    arff = tmp_path / "t.arff"
    arff.write_text("@relation r\n@attribute x real\n@data\n" + "1\n" * 100)
    for path in save(frame.write_csv()), tmp_path / "p", arff, workbook(a=frame.rows()):
        with pytest.raises(InputError, match="quarter of this machine's memory"):
            read_table(path)


def test_one_of_several_sheets(workbook):
    path = workbook(old=[["x", "z"], [1, 2]], new=[["x", "z"], [3, 4]])
    with pytest.raises(InputError, match="--sheet"):
        read_table(path)
    for sheet in "New", "2":
        assert read_table(path, ReadOptions(sheet=sheet)).frame.rows() == [(3, 4)]


def test_stored_numbers_beside_typed_decimal_commas(workbook):
    path = workbook(a=[["x", "z"], [1.234, 1.234], ["2,5", "NA"], ["2.013", 7]])
    assert read_table(path).frame.rows() == [(1.234, 1.234), (2.5, None), (2013, 7)]
    (batch,) = read_batches(path, Layout.of_names(["x", "z"]), ["x", "z"])
    assert batch.rows() == [(1.234, 1.234), (2.5, None), (2013, 7)]


@pytest.mark.parametrize(("last", "height"), [("Total;1.500,00 €", 1000), ("Total;2,50 €", 1001)])
def test_a_row_of_totals_is_left_out_if_it_adds_up(save, monkeypatch, last, height):
    monkeypatch.setattr(text, "BLOCK_BYTES", 4000)
    path, notes = save("c;x\n" + "a;1,50 €\n" * 1000 + last + "\n"), []
    table = read_table(path)
    batches = pl.concat(read_batches(path, table.layout, ["c", "x"], notes=notes, labelled=True))
    assert table.frame.height == batches.height == height
    assert pl.concat(read_batches(path, table.layout, ["c", "x"])).height == 1001
    assert notes == ["Row 1002 only sums up or credits the rest, and is left out."] * (
        height == 1000
    )


def test_words_for_no_value_are_remembered(save):
    path = save("x,c\n-999,a\n1,none\n2,a\n")
    table = read_table(path, ReadOptions(missing=["-999", "none"]))
    (batch,) = read_batches(path, table.layout, ["x", "c"])
    assert table.frame.rows() == batch.rows() == [(None, "a"), (1, None), (2, "a")]


def test_a_percentage_without_its_sign_is_a_fraction_or_refused(save):
    layout = read_table(save("p,x\n10%,1\n20%,2\n")).layout
    (batch,) = read_batches(save("p,x\n12%,1\n0.12,1\n"), layout, ["p"])
    assert batch["p"].to_list() == [0.12, 0.12]
    with pytest.raises(InputError, match="Row 2 has '12' in column 'p', which holds percentages"):
        list(read_batches(save("p,x\n12,1\n"), layout, ["p"]))
    layout = read_table(save("p,x\n10%,1\n900%,2\n")).layout
    assert next(read_batches(save("p,x\n12,1\n"), layout, ["p"]))["p"][0] == 12


def test_day_numbers_are_not_dates(save):
    with pytest.raises(InputError, match="format the column as dates"):
        list(read_batches(save("t\n45292\n"), Layout.of_names(["t"], {"t": "time"}), ["t"]))


def test_levels_take_the_models_spelling(save):
    path = save("x,c\n1,TRUE\n2,7\n3,new\n")
    (batch,) = read_batches(path, LAYOUT.with_levels({"c": ["True", "007"]}), ["c"])
    assert batch["c"].to_list() == ["True", "007", "new"]


@pytest.mark.parametrize(
    "damage",
    [
        {"columns": []},
        {"columns": [["x", {}], ["x", {}]]},
        {"columns": [["x", {"kind": "?"}]]},
        {"columns": [["x", {"date_order": "ymd"}]]},
        {"columns": [["x", {"levels": ["a", 1]}]]},
        {"columns": [["x", {"colour": "red"}]]},
        {"missing": [1]},
        {"kinds": [["x", "number"]], "dates": {"x": "ymd"}, "units": {}},
    ],
)
def test_a_damaged_layout(damage):
    with pytest.raises(ValueError, match="damaged"):
        Layout.from_json(LAYOUT.to_json() | damage)


@pytest.mark.parametrize(
    ("last", "height"),
    [("Average,2,20", 30), ("Source: the census,,", 30), ("average,2,10", 31), ("Note: a,1,", 31)],
)
def test_a_last_row_of_means_or_credits_is_left_out(save, last, height):
    path = save("c,x,y\n" + "a,1,10\nb,2,20\nc,3,30\n" * 10 + last + "\n")
    assert read_table(path).frame.height == height
