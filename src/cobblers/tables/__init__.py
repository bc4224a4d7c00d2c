"""Read tables as people save them into typed columns."""

from cobblers.tables.batches import VERBATIM_PREFIX, read_batches
from cobblers.tables.cells import spell_levels, tidy
from cobblers.tables.layout import Kind, Layout
from cobblers.tables.names import find_column, match_names, name_columns
from cobblers.tables.options import ReadOptions
from cobblers.tables.table import Table, peek, read_frame, read_table

__all__ = [
    "VERBATIM_PREFIX",
    "Kind",
    "Layout",
    "ReadOptions",
    "Table",
    "find_column",
    "match_names",
    "name_columns",
    "peek",
    "read_batches",
    "read_frame",
    "read_table",
    "spell_levels",
    "tidy",
]
