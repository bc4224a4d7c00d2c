"""Read tables as people save them into typed columns."""

from cobblers.workflow.reading.header import find_column
from cobblers.workflow.reading.layout import Layout
from cobblers.workflow.reading.options import ReadOptions
from cobblers.workflow.reading.table import Table, read_batches, read_frame, read_table

__all__ = [
    "Layout",
    "ReadOptions",
    "Table",
    "find_column",
    "read_batches",
    "read_frame",
    "read_table",
]
