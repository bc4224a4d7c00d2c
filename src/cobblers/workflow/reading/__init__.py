"""Read tables as people save them into typed columns."""

from cobblers.workflow.reading.batches import VERBATIM_PREFIX, read_batches
from cobblers.workflow.reading.cells import spell_levels, tidy
from cobblers.workflow.reading.layout import Kind, Layout
from cobblers.workflow.reading.names import find_column, match_names, name_columns
from cobblers.workflow.reading.options import ReadOptions
from cobblers.workflow.reading.table import Table, peek, read_frame, read_table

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
