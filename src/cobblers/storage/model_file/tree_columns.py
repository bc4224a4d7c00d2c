"""Trees as the columns that a file holds, and back."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobblers.kernels.layout import NODE, TREE_START, VARIANCE, Longs, Records, TreeArrays
from cobblers.kernels.predict.node_assembly import FAULTS, SOUND, Leaves, Splits, assemble_nodes
from cobblers.storage.model_file.compression import compress_floats, compress_integers, decompress
from cobblers.storage.model_file.errors import require
from cobblers.storage.model_file.limits import MAX_COUNT, Budget
from cobblers.trees.packed import Trees


def as_columns(trees: Trees) -> dict[str, Any]:
    is_split = trees.nodes["child"] >= 0
    # A mask would copy the records field by field.
    splits, leaves = (trees.nodes.take(np.flatnonzero(mask)) for mask in (is_split, ~is_split))
    return {
        "n_trees": len(trees),
        "n_nodes": compress_integers(np.diff(trees.starts["node"])),
        "n_value_rows": compress_integers(np.diff(trees.starts["value"])),
        "n_set_entries": compress_integers(np.diff(trees.starts["level"])),
        "is_split": np.packbits(is_split),
        "pairs": compress_integers(splits["child"] >> 1),
        "rules": compress_integers(splits["rule"]),
        "thresholds": compress_floats(splits["threshold"]),
        "value_rows": compress_integers(~leaves["child"]),
        "counts": compress_integers(leaves["rule"]),
        "weights": compress_floats(leaves["threshold"]),
        "sets": compress_integers(trees.levels),
        "values": compress_floats(trees.values.ravel()),
        "n_variances": len(trees.variances),
        "variance_rows": compress_integers(trees.variances["value"]),
        "variances": compress_floats(trees.variances["variance"]),
        "recorded": None if trees.recorded is None else compress_floats(trees.recorded.ravel()),
    }


class TreeReader:
    """Builds trees that are safe to walk on a table with `n_levels`, or raises."""

    def __init__(self, columns: dict[str, Any], budget: Budget) -> None:
        self._columns, self._budget = columns, budget

    def trees(self, n_levels: Longs, width: int) -> Trees:
        starts = self._starts()
        n_nodes, n_rows, n_set_entries = starts[-1].item()
        self._budget.spend(n_nodes * NODE.itemsize)
        levels = self._column("sets", n_set_entries, np.int32)
        packed = TreeArrays(starts, np.empty(n_nodes, NODE), levels)
        self._fill_nodes(packed, n_levels)
        values = self._table("values", n_rows, width)
        require(np.isfinite(values).all(), "a leaf's value is not finite")
        has_record = self._columns["recorded"] is not None
        recorded = self._table("recorded", n_nodes, width + 1) if has_record else None
        return Trees(*packed, values, self._variances(n_rows), recorded)

    def _column(self, name: str, length: int, dtype: type[np.generic]) -> NDArray[Any]:
        require(type(length) is int and length >= 0, f"the trees' {name} have no valid length")
        return decompress(self._columns[name], length, dtype, self._budget)

    def _table(self, name: str, n_rows: int, width: int) -> NDArray[Any]:
        return self._column(name, n_rows * width, np.float64).reshape(n_rows, width)

    def _starts(self) -> Records:
        names, n_trees = ("n_nodes", "n_value_rows", "n_set_entries"), self._columns["n_trees"]
        sizes = np.column_stack([self._column(name, n_trees, np.int64) for name in names])
        require(((sizes >= 0) & (sizes <= MAX_COUNT)).all(), "a tree's size is out of range")
        starts = np.vstack([np.zeros(3, np.int64), sizes]).cumsum(axis=0)
        require(starts[-1, 1] <= MAX_COUNT, "the trees have too many value rows")
        return starts.view(TREE_START)[:, 0]

    def _fill_nodes(self, packed: TreeArrays, n_levels: Longs) -> None:
        bits, n_nodes = self._columns["is_split"], len(packed.nodes)
        require(bits.shape == (-(-n_nodes // 8),), "the trees' shapes have the wrong length")
        is_split = np.unpackbits(bits, count=n_nodes).view(np.bool_)
        at_splits, at_leaves = np.flatnonzero(is_split), np.flatnonzero(~is_split)
        firsts, n_splits, n_leaves = packed.starts["node"], len(at_splits), len(at_leaves)
        require(
            np.array_equal(2 * at_splits.searchsorted(firsts) + np.arange(len(firsts)), firsts),
            "a tree does not have one more leaf than splits",
        )
        splits = Splits(
            at_splits,
            self._column("pairs", n_splits, np.int32),
            self._column("rules", n_splits, np.int32),
            self._column("thresholds", n_splits, np.float64),
        )
        leaves = Leaves(
            at_leaves,
            self._column("value_rows", n_leaves, np.int32),
            self._column("counts", n_leaves, np.int32),
            self._column("weights", n_leaves, np.float64),
        )
        is_taken, is_set = np.zeros(n_splits, np.uint8), np.zeros(len(packed.levels), np.uint8)
        fault = assemble_nodes(splits, leaves, n_levels, packed, is_taken, is_set)
        require(fault == SOUND, FAULTS.get(fault, ""))

    def _variances(self, n_rows: int) -> Records:
        rows = self._column("variance_rows", self._columns["n_variances"], np.int64)
        require(are_ascending_indices(rows, n_rows), "a variance belongs to no value row")
        variances = np.empty(len(rows), VARIANCE)
        variances["value"] = rows
        variances["variance"] = self._column("variances", len(rows), np.float64)
        return variances


def are_ascending_indices(numbers: NDArray[Any], size: int) -> bool:
    """Whether they are distinct, ascending indices into `size` items."""
    return bool(((numbers >= 0) & (numbers < size)).all() and (numbers[1:] > numbers[:-1]).all())
