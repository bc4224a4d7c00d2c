"""One file of a partitioned table, whose folders, such as year=2024, hold further columns."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from cobblers.tables.source import Batch, Source

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class PartFile:
    path: Path

    def with_folder_columns(self, source: Source) -> Source:
        """They come first, so that the file's last column is still the default label."""
        folders = takewhile(lambda folder: "=" in folder.name, self.path.parents)
        pairs = [folder.name.split("=", 1) for folder in folders][::-1]
        header = source.header or []
        values = {unquote(key): unquote(text) for key, text in pairs if unquote(key) not in header}
        if not header or not values:
            return source
        shift = len(values)

        def batches(keep_text: Collection[int]) -> Iterator[Batch]:
            for batch in source.batches([place - shift for place in keep_text if place >= shift]):
                added = [
                    _cell(text, place in keep_text).new_from_index(0, batch.cells.height)
                    for place, text in enumerate(values.values())
                ]
                columns = enumerate([*added, *batch.cells])
                yield replace(batch, cells=pl.DataFrame(c.alias(str(j)) for j, c in columns))

        return replace(
            source,
            header=[*values, *header],
            width=source.width + shift,
            batches=batches,
            declared={place + shift: kind for place, kind in source.declared.items()},
            orders={place + shift: levels for place, levels in source.orders.items()},
        )


def _cell(text: str, keep_text: bool) -> pl.Series:
    cell = pl.Series([None if text == _NO_VALUE else text], dtype=pl.String)
    number = cell.cast(pl.Float64, strict=False)
    return cell if keep_text or number.has_nulls() else number
