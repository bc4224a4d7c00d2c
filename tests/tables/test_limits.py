"""Input past a limit is refused before it takes much time or memory."""

import gzip
import os
import re
import subprocess
import sys
import zipfile

import pytest
import xlsxwriter

from cobblers.base.errors import InputError
from cobblers.tables import memory, read_table

# The caps are set after the imports, so that they bound the reading alone.
READ_UNDER_CAPS = """
import pathlib, resource, sys, time, psutil
from cobblers.base.errors import InputError
from cobblers.tables import read_table

resource.setrlimit(resource.RLIMIT_DATA, (psutil.Process().memory_info().data + 2**30,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 15,) * 2)
try:
    print(read_table(pathlib.Path(sys.argv[1])).frame.shape)
except InputError as refusal:
    print(refusal)
"""


def packed(start, piece, n_pieces):
    return gzip.compress(start) + gzip.compress(piece) * n_pieces


def many_columns(path):
    path.write_text(("1," * 999_999 + "1\n") * 5)


def many_attributes(path):
    path.write_text("@relation r\n" + "@attribute x real\n" * 1_000_000 + "@data\n")


def blank_lines(path):
    path.write_bytes(packed(b"a,b\n1,2\n", b"\n" * 2**24, 50))


def rows_among_blank_lines(path):
    path.write_bytes(packed(b"a,b\n", (b"1,2\n" + b",\n" * 50) * 2**17, 50))


def blank_lines_in_arff(path):
    path.write_bytes(packed(b"@relation r\n@attribute x real\n@data\n", b"\r\n" * 2**23, 50))


def blank_lines_under_many_columns(path):
    path.write_text(("1," * 999 + "1\n") * 3 + "\n" * 1_000_000)


def one_row_over_and_over(path):
    path.write_bytes(packed(b"a,b\n", b"1,2\n" * 2**22, 100))


def a_far_cell(path):
    with xlsxwriter.Workbook(path.with_name("w.xlsx")) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["a", "b"])
        sheet.write("XFD1048576", 1)
    with zipfile.ZipFile(path.with_name("w.xlsx")) as old, zipfile.ZipFile(path, "w") as new:
        for part in old.namelist():
            new.writestr(part, re.sub(rb"<dimension[^>]*>", b"", old.read(part)))


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the cap on memory.")
@pytest.mark.parametrize(
    ("write", "outcome"),
    [
        (many_columns, "more than 200,000 columns"),
        (many_attributes, "more than 200,000 columns"),
        (blank_lines, "nearly all blank"),
        (rows_among_blank_lines, "nearly all blank"),
        (blank_lines_in_arff, "nearly all blank"),
        (blank_lines_under_many_columns, "(3, 1000)"),
        (one_row_over_and_over, "unpacks to over 1 GB"),
        (a_far_cell, "row 1,048,576 and column 16,384"),
    ],
)
def test_under_a_cap(tmp_path, write, outcome):
    write(tmp_path / "table")
    command = [sys.executable, "-c", READ_UNDER_CAPS, tmp_path / "table"]
    environment = os.environ | {"POLARS_MAX_THREADS": "2"}
    done = subprocess.run(command, capture_output=True, text=True, check=True, env=environment)
    assert outcome in done.stdout


def test_the_limit_on_columns_is_exact(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "MOST_COLUMNS", 3)
    (path := tmp_path / "t.csv").write_text("a,b,c\n1,2,3\n")
    frame = read_table(path).frame
    assert frame.width == 3
    frame.with_columns(d=4).write_parquet(path)
    with pytest.raises(InputError, match="more than 3 columns"):
        read_table(path)


def test_a_far_cell_that_is_only_formatted_is_no_obstacle(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "w.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["a", 1, 2])
        sheet.write_blank("XFD1048576", None, book.add_format({"bold": True}))
    assert read_table(tmp_path / "w.xlsx").frame.rows() == [(1,), (2,)]
