"""A sheet gives the cells that its CSV would hold."""

import re
import zipfile

import pytest
import xlsxwriter

from cobblers.tables import ReadOptions
from cobblers.tables.formats import sheet_xml
from cobblers.tables.formats.opening import open_source

TIMES = [
    (0.5, "hh:mm:ss", "12:00:00"),
    (0, "h:mm AM/PM", "00:00:00"),
    (0.3, 20, "07:12:00"),
    (45000.75, "hh:mm", "18:00:00"),
    (90.5 / 86400, "mm:ss.0", "00:01:30.500"),
    (1.5, 46, "36:00:00"),
    (100.25, '[h]" hours "mm', "2406:00:00"),
    (-0.25, "[h]:mm", "-06:00:00"),
    (2.5, '0.0" hours"', "2.5"),
    ("late", "hh:mm", "late"),
]


def cells(path):
    (batch,) = open_source(path, ReadOptions(header=True)).batches({0, 1})
    return batch.cells.rows()


@pytest.mark.parametrize("date_1904", [False, True])
def test_times_of_day_and_durations(tmp_path, monkeypatch, date_1904):
    monkeypatch.setattr(sheet_xml, "_CHUNK_BYTES", 300)
    with xlsxwriter.Workbook(tmp_path / "w.xlsx", {"date_1904": date_1904}) as book:
        book.add_worksheet("empty")
        sheet, dated = book.add_worksheet(), book.add_format({"num_format": "yyyy-mm-dd hh:mm"})
        sheet.write_row(2, 27, ["day", "time"])
        for row, (value, code, _) in enumerate(TIMES, start=3):
            sheet.write(row, 27, 45000.5 - 1462 * date_1904, dated)
            sheet.write(row, 28, value, book.add_format({"num_format": code}))
    assert cells(tmp_path / "w.xlsx") == [("2023-03-15 12:00:00", shown) for *_, shown in TIMES]


def test_cells_that_do_not_give_their_place(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "w.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["x", "time"])
        sheet.write(1, 0, 7)
        sheet.write(1, 1, 0.5, book.add_format({"num_format": "hh:mm"}))
    with zipfile.ZipFile(tmp_path / "w.xlsx") as old, zipfile.ZipFile(tmp_path / "n", "w") as new:
        for part in old.namelist():
            new.writestr(part, re.sub(rb' r="\w+"', b"", old.read(part)))
    assert cells(tmp_path / "n") == [("7", "12:00:00")]
