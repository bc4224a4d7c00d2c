"""Predict for many files on a Dask cluster."""

from collections import deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from cobblers.base.errors import InputError
from cobblers.distributed.cluster import as_future, live_workers
from cobblers.tables.formats.partitions import PartFile
from cobblers.tables.writing import write_table
from cobblers.workflow.cluster.part_files import (
    notes_by_file,
    reading_part,
)
from cobblers.workflow.table_model.model import TableModel


def write_predictions(
    client: Any,
    model: TableModel,
    paths: list[Path],
    output: Path | None,
    *,
    notes: list[str],
    **options: Any,
) -> int:
    """As `TableModel.write_predictions`, with only a few files' answers in memory at once."""
    shared, notes_of_files = as_future(client, model), dict[Path, list[str]]()
    n_in_flight = 2 * sum(worker.n_threads for worker in live_workers(client).values())

    def in_order() -> Iterator[pl.DataFrame]:
        futures = (
            client.submit(_predict_part, shared, path, options, pure=False) for path in paths
        )
        waiting = deque(islice(futures, n_in_flight))
        for path in paths:
            answers = waiting.popleft().result()
            waiting.extend(islice(futures, 1))
            if answers:
                frame, notes_of_files[path] = answers
                yield frame
        if not notes_of_files:
            raise InputError("None of the files has any rows.")

    n_rows = write_table(in_order(), output, notes)
    notes += notes_by_file(notes_of_files)
    return n_rows


def _predict_part(
    model: TableModel, path: Path, options: dict[str, Any]
) -> tuple[pl.DataFrame, list[str]] | None:
    notes: list[str] = []
    with reading_part(path):
        return model.predict(PartFile(path), notes=notes, **options), notes
    return None
