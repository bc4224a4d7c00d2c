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
from cobblers.distributed.summary import DatasetSummary, TargetEncoder, transposed_rows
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
        """Dask uses this size to decide what to move or spill."""
        return sum(rows.codes.nbytes + rows.y.nbytes for rows in (self.train, self.held) if rows)


class LazyBlock(NamedTuple):
    n_rows: int
    block: Any  # delayed


@dataclass(frozen=True, eq=False)
class BlockEncoder:
    encoder: TargetEncoder
    live: NDArray[np.intp]
    schema: Schema
    bins: Bins
    held_share: float

    def encode(self, part: Partition, seed: int) -> list[Block]:
        rows, classify = self.encoder.rows(part), bool(self.encoder.task.classes)
        matrix = self.schema.encode(rows.X)
        y = np.searchsorted(self.live, rows.y).astype(np.int32) if classify else rows.y
        blocks = []
        for chunk in slices(len(rows), BLOCK_ROWS):
            codes = self.bins.code(transposed_rows(matrix, np.arange(chunk.start, chunk.stop)))
            block_seed = derive_seed(seed, chunk.start)
            train = replace(
                rows,
                X=codes.T,
                y=y[:, chunk].copy(),
                weights=rows.weights[chunk],
                positions=rows.positions[chunk],
            )
            held = None
            if self.held_share:
                with suppress(ValueError):  # too few rows to spare one
                    train, held = hold_out(train, self.held_share, classify, block_seed)
            blocks.append(
                Block(block_seed, CodedRows.of(train), CodedRows.of(held) if held else None)
            )
        return blocks


def lazy_blocks(
    parts: list[Any], summary: DatasetSummary, encoder: BlockEncoder, seed: int
) -> list[LazyBlock]:
    """Blocks depend on the partitions alone, so the model does not depend on the workers."""
    shared, blocks = dask.delayed(encoder, traverse=False), []
    for place, (part, n_rows) in enumerate(zip(parts, summary.counts.sum(axis=1), strict=True)):
        encoded = dask.delayed(BlockEncoder.encode)(
            shared, part, derive_seed(seed, f"partition {place}")
        )
        for number, chunk in enumerate(slices(int(n_rows), BLOCK_ROWS)):
            blocks.append(LazyBlock(chunk.stop - chunk.start, encoded[number]))
    return blocks
