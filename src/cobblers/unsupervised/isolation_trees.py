"""Isolation trees (Liu, Ting and Zhou 2008), and the fitted forest of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobblers.base.caches import FieldsOnly
from cobblers.columns.schema import Matrix
from cobblers.columns.task import Task
from cobblers.kernels.isolation import IsolationScratch, RawTable, grow_isolation_trees
from cobblers.kernels.layout import NODE, TREE_START, Floats, Ints, Longs, TreeArrays
from cobblers.kernels.levels import LIST_SLACK
from cobblers.members.native import NativeMembers
from cobblers.trees.packed import NO_VARIANCES, Trees
from cobblers.trees.predictor import Predictor
from cobblers.trees.tree_sum import TreeSum
from cobblers.unsupervised.subsamples import Subsampling

_FLAG_SLACK = 65  # `list_seen` reads 64 flags at a time, and missing is one more level


def average_path_length(n_rows: NDArray[Any]) -> Floats:
    """c(n): the mean depth at which a full tree on n rows would isolate one of them."""
    n = np.maximum(n_rows, 2.0)
    harmonic = np.log(n - 1) + np.euler_gamma
    return np.asarray(np.where(n_rows > 2, 2 * harmonic - 2 * (n - 1) / n, n_rows == 2))


def depth_limit(n_draws: int) -> int:
    """ceil(log2(n)). Rows that lie deeper than the average are of no interest."""
    return max(n_draws - 1, 1).bit_length()


def as_raw_table(X: Matrix, n_levels: Longs) -> RawTable:
    if isinstance(X, np.ndarray):
        X = X if X.flags.aligned and X.flags.forc else np.array(X, order="C")
        row_step, feature_step = (X.shape[1], 1) if X.flags.c_contiguous else (1, len(X))
        no_starts, no_columns = np.empty(0, np.int64), np.empty(0, np.int32)
        return RawTable(X.ravel("K"), row_step, feature_step, no_starts, no_columns, n_levels)
    X = X.tocsr()
    cells, columns = np.ascontiguousarray(X.data), np.ascontiguousarray(X.indices, np.int32)
    return RawTable(cells, 0, 0, X.indptr.astype(np.int64), columns, n_levels)


def grow_trees(X: RawTable, samples: Longs, features: Ints, seeds: Sequence[int]) -> Trees:
    """A tree for each row of `samples`. A leaf's value is the path length of a row that ends there.

    That is its depth, plus the average for the part of the tree that was not grown.
    """
    (n_trees, n_draws), most_levels = samples.shape, int(X.n_levels.max())
    max_depth = depth_limit(n_draws)
    scratch = IsolationScratch(
        rows=np.empty(n_draws + 1, np.int64),
        values=np.empty(n_draws),
        spans=np.empty((2 * n_draws, 3), np.int64),
        candidates=np.empty(features.shape[1], np.int32),
        flags=np.zeros(max(len(X.n_levels), most_levels) + _FLAG_SLACK, np.uint8),
        ordered=np.empty(n_draws + LIST_SLACK, np.int32),
    )
    # A set lists fewer levels than its node has rows, and each depth has every row at most once.
    room = TreeArrays(
        np.zeros(n_trees + 1, TREE_START),
        np.empty(2 * samples.size, NODE),
        np.empty(samples.size * max_depth * bool(most_levels) + LIST_SLACK, np.int32),
    )
    depths, streams = np.empty(samples.size), np.array(seeds, np.uint64)[:, None].copy()
    grow_isolation_trees(X, samples, features, max_depth, streams, scratch, room, depths)
    n_nodes, n_leaves, n_listed = room.starts[-1].item()
    nodes = room.nodes[:n_nodes].view(np.uint8).copy().view(NODE)
    lengths = depths[:n_leaves] + average_path_length(nodes["rule"][nodes["child"] < 0])
    return Trees(room.starts, nodes, room.levels[:n_listed].copy(), lengths[:, None], NO_VARIANCES)


@dataclass(frozen=True, eq=False)
class IsolationModel(FieldsOnly):
    members: NativeMembers  # each predicts a row's path length
    seed: int
    samplings: tuple[Subsampling, ...]  # by member, since a warm start may change them

    @property
    def task(self) -> Task:
        return self.members.task

    def read(self, X: Any, owner: str) -> Matrix:
        return self.members.read(X, owner)

    def tree_sum(self) -> TreeSum:
        """The mean path length, as a multiple of the average one for the trees' samples."""
        trees = self.members.trees
        averages = average_path_length(np.array([each.n_draws for each in self.samplings]))
        by_leaf = np.repeat(averages, np.diff(trees.starts["value"]))[:, None]
        # A sample of one row says nothing, so every row is average.
        ratios = np.divide(trees.values, by_leaf, out=np.ones_like(by_leaf), where=by_leaf > 0)
        return TreeSum.mean(self.members.schema, self.task, trees, ratios)

    @cached_property
    def predictor(self) -> Predictor:
        return self.tree_sum().predictor()

    def predict_table(self, data: Matrix, n_threads: int) -> Floats:
        return self.predictor.table(data, n_threads)
