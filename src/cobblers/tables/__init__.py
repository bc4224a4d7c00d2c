"""Read tables as people save them into typed columns, and write them."""

from cobblers.tables.batches import VERBATIM_PREFIX, read_batches
from cobblers.tables.layout import Layout
from cobblers.tables.names import find_column, match_names, name_columns
from cobblers.tables.options import ReadOptions
from cobblers.tables.reading import Kind, Reading
from cobblers.tables.table import Table, peek, read_table

__all__ = [
    "VERBATIM_PREFIX",
    "Kind",
    "Layout",
    "ReadOptions",
    "Reading",
    "Table",
    "find_column",
    "match_names",
    "name_columns",
    "peek",
    "read_batches",
    "read_table",
]
