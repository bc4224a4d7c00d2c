"""Partitions cut into blocks of coded rows, which is all that boosting keeps of them."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import dask
import numpy as np
from numpy.typing import NDArray

from cobblers.base.seeds import derive_seed
from cobblers.base.threads import slices
from cobblers.boosting.loop import hold_out
from cobblers.columns.schema import Schema
from cobblers.columns.task import Rows
from cobblers.distributed.bins import Bins
from cobblers.distributed.partitions import Partition
from cobblers.distributed.summary import Census, Coder, by_column
from cobblers.kernels.layout import Floats

# Small enough to share a large partition among workers, and for temporaries to stay in cache.
BLOCK_ROWS = 2**16


@dataclass(frozen=True, eq=False)
class CodedRows:
    codes: NDArray[Any]  # [feature, row]
    y: NDArray[Any]
    weights: Floats  # just one, if they are all the same

    @classmethod
    def of(cls, rows: Rows) -> "CodedRows":
        is_even = rows.weights.min() == rows.weights.max()
        return cls(
            np.ascontiguousarray(rows.X.T), rows.y, rows.weights[: 1 if is_even else None].copy()
        )

    def rows(self) -> Rows:
        n_rows = self.y.shape[1]
        return Rows(
            None, self.y, np.broadcast_to(self.weights, n_rows), np.empty(0, np.intp), n_rows
        )


@dataclass(frozen=True, eq=False)
class Block:
    seed: int
    train: CodedRows
    held: CodedRows | None

    def __sizeof__(self) -> int:
        """Dask goes by this to move and spill it."""
        return sum(own.codes.nbytes + own.y.nbytes for own in (self.train, self.held) if own)


class LazyBlock(NamedTuple):
    n_rows: int
    block: Any  # delayed


@dataclass(frozen=True, eq=False)
class Cutting:
    coder: Coder
    live: NDArray[np.intp]
    schema: Schema
    bins: Bins
    held_share: float

    def cut(self, part: Partition, seed: int) -> list[Block]:
        rows, classify = self.coder.rows(part), bool(self.coder.task.classes)
        matrix = self.schema.encode(rows.X)
        y = np.searchsorted(self.live, rows.y).astype(np.int32) if classify else rows.y
        blocks = []
        for own in slices(len(rows), BLOCK_ROWS):
            codes = self.bins.code(by_column(matrix, np.arange(own.start, own.stop)))
            own_seed = derive_seed(seed, own.start)
            train = replace(
                rows,
                X=codes.T,
                y=y[:, own].copy(),
                weights=rows.weights[own],
                positions=rows.positions[own],
            )
            held = None
            if self.held_share:
                with suppress(ValueError):  # too few rows to spare one
                    train, held = hold_out(train, self.held_share, classify, own_seed)
            blocks.append(
                Block(own_seed, CodedRows.of(train), CodedRows.of(held) if held else None)
            )
        return blocks


def lazy_blocks(parts: list[Any], census: Census, cutting: Cutting, seed: int) -> list[LazyBlock]:
    """Where they begin and end depends on the partitions alone, and not on the workers."""
    shared, blocks = dask.delayed(cutting, traverse=False), []
    for place, (part, n_rows) in enumerate(zip(parts, census.counts.sum(axis=1), strict=True)):
        cut = dask.delayed(Cutting.cut)(shared, part, derive_seed(seed, f"partition {place}"))
        for number, own in enumerate(slices(int(n_rows), BLOCK_ROWS)):
            blocks.append(LazyBlock(own.stop - own.start, cut[number]))
    return blocks
