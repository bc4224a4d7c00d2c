"""Tell a file's format from its contents, and word the ways in which reading it can fail."""

import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import polars as pl

from cobblers.base.errors import InputError, NoRowsError, quoted
from cobblers.base.paths import refuse_url
from cobblers.tables.formats.arff import is_arff, open_arff
from cobblers.tables.formats.delimited import open_delimited
from cobblers.tables.formats.frames import open_frame
from cobblers.tables.formats.mappings import are_records, open_records
from cobblers.tables.formats.partitions import PartFile
from cobblers.tables.formats.text import TextFile
from cobblers.tables.formats.workbook import open_workbook
from cobblers.tables.layout import Layout
from cobblers.tables.memory import check_width
from cobblers.tables.options import ReadOptions
from cobblers.tables.source import Source

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_OTHER_SIGNATURES = {
    "a Stata file": rb"<stata_d|[n-s][\x01\x02]\x01\x00",
    "a Python pickle": rb"\x80[\x02-\x05]",
    "an SPSS file": rb"\$FL[23]@",
    "an HDF5 file": rb"\x89HDF",
    "a NumPy file": rb"\x93NUMPY",
    "another kind of file": rb"%PDF|\x89PNG|BZh9|\xfd7zXZ|\(\xb5/\xfd|ARROW1|SQLite f",
}
_JSON_OR_MARKUP = re.compile(r'\s*(\[\s*)?\{\s*"|\s*\[\s*\[|\s*<(\?xml|!doctype|html|table)', re.I)
_LIBSVM_ROW = re.compile(r"[-+.,\deE]++(?:\s++(?:\d++|qid):[-+.\deE]++)*+")
_NOT_A_CLOCK = re.compile(r":(?![0-5]\d(?!\S))")
_READABLE = "Save the table as CSV, Parquet or xlsx."


def open_source(data: Any, options: ReadOptions, layout: Layout | None = None) -> Source:
    """Open a path, a `PartFile`, a frame or records. `layout` is that of a model's training."""
    if isinstance(data, PartFile):
        return data.with_folder_columns(open_source(data.path, options, layout))
    if isinstance(data, Path):
        source = _open_file(data, options, layout)
    else:
        source = open_records(data) if are_records(data) else open_frame(data)
    check_width(source.width)
    return source


def _open_file(data: Path, options: ReadOptions, layout: Layout | None) -> Source:
    refuse_url(data)
    name = quoted(data.name)
    if data.exists() and not data.is_file():
        raise InputError(f"{quoted(str(data))} is a folder or a pipe. Name a file.")
    with data.open("rb") as raw:
        signature = raw.read(8)
    if signature.startswith(_WORKBOOK_SIGNATURES):
        return open_workbook(data, options, layout)
    if signature.startswith(b"PAR1") and not signature[4:5].isalnum() and signature[4:5] != b",":
        from cobblers.tables.formats.parquet import open_parquet  # PyArrow is slow to import

        return open_parquet(data)
    for kind, pattern in _OTHER_SIGNATURES.items():
        if re.match(pattern, signature):
            raise InputError(f"{name} is {kind}, in a format that cannot be read. {_READABLE}")

    file = TextFile(data, options.encoding, is_streamed=layout is not None)
    head = file.head()
    if not head:
        raise NoRowsError(f"{name} is empty.")
    if _JSON_OR_MARKUP.match(head):
        raise InputError(f"{name} holds JSON or markup, which cannot be read. {_READABLE}")
    if is_arff(file, head):
        return open_arff(file)
    if _is_libsvm(head):
        raise InputError(
            f"{name} is in LIBSVM's sparse format, which the command cannot read.\n"
            "In Python, the estimators take what scikit-learn's load_svmlight_file returns."
        )
    return open_delimited(file, head, options, layout)


def _is_libsvm(head: str) -> bool:
    lines = [content for line in head.split("\n") if (content := line.partition("#")[0].strip())]
    return all(map(_LIBSVM_ROW.fullmatch, lines)) and any(map(_NOT_A_CLOCK.search, lines))


@contextmanager
def explain_failures(data: Any, options: ReadOptions) -> Iterator[None]:
    """Turn whatever a damaged file makes a library raise into an `InputError`."""
    data = data.path if isinstance(data, PartFile) else data
    if not isinstance(data, Path):
        yield
        return
    try:
        yield
    except UnicodeError as error:
        raise InputError(
            f"{quoted(data.name)} is not {options.encoding or 'UTF-8'} text. "
            "Name its encoding with --encoding, such as gbk (Chinese) or cp1252 (Western)."
        ) from error
    except OSError as error:
        reason = error.strerror or str(error).partition("\n")[0]
        raise InputError(f"Cannot read {str(data)!r}: {reason}.") from error
    except (
        EOFError,
        zlib.error,
        BadZipFile,
        pl.exceptions.PolarsError,
        pl.exceptions.PanicException,
    ) as error:
        raise InputError(f"Cannot read {str(data)!r}: it is damaged or cut short.") from error
