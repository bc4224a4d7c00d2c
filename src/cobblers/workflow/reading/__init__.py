"""Read tables as people save them into typed columns."""

from cobblers.workflow.reading.batches import read_batches
from cobblers.workflow.reading.layout import Layout
from cobblers.workflow.reading.names import find_column
from cobblers.workflow.reading.options import ReadOptions
from cobblers.workflow.reading.table import Table, read_frame, read_table

__all__ = [
    "Layout",
    "ReadOptions",
    "Table",
    "find_column",
    "read_batches",
    "read_frame",
    "read_table",
]
