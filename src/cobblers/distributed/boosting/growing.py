"""Grow one tree on the driver, from histograms that are summed over all rows."""

import heapq
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cobblers.distributed.boosting.splits import GrowingNode, HistogramSplitter
from cobblers.kernels.layout import NODE, Floats, Ints
from cobblers.kernels.remote.shard_counts import Routes
from cobblers.trees.settings import TreeSettings

_BYTES_PER_REPLY = 2**25

CountNodes = Callable[[Routes, list[int]], Floats]


class GrownTree(NamedTuple):
    """A grown tree, without its leaves' values."""

    nodes: np.ndarray  # NODE
    levels: Ints
    routes: Routes
    leaves: list[GrowingNode]


@dataclass(frozen=True, eq=False)
class HistogramGrower:
    settings: TreeSettings
    splitter: HistogramSplitter

    def grow(self, cells: Floats, count: CountNodes, value_unit: float, seed: int) -> GrownTree:
        """Start from the root's histograms; `count` fetches those of other nodes."""
        root = self.splitter.start(cells, value_unit, seed)
        # The splits sent to the shards, in the order that numbers nodes.
        opened: list[GrowingNode] = []
        while True:
            chosen, waiting = self._choose(root)
            if not waiting:
                return _grown_tree(root, chosen)
            waiting = waiting[: max(_BYTES_PER_REPLY // cells.nbytes, 1)]
            first = 2 * len(opened) + 1
            opened += waiting
            pairs = [node.children for node in waiting]
            smaller = [int(right.n_rows < left.n_rows) for left, right in pairs]
            wanted = [first + 2 * place + side for place, side in enumerate(smaller)]
            counted = count(_routes(root, opened), wanted)
            for node, side, histograms in zip(waiting, smaller, counted, strict=True):
                self.splitter.search(node.children[side], histograms)
                self.splitter.search(node.children[1 - side], node.cells - histograms)
                node.cells, node.is_open = np.empty(0), True

    def _choose(self, root: GrowingNode) -> tuple[list[GrowingNode], list[GrowingNode]]:
        """The splits to make, best first, and those among them whose children need a search.

        Where leaves are limited, that search may find better splits than some chosen here, which
        then drop out. The tree is the one that a request for each split would give.
        """
        most = (self.settings.max_leaf_nodes or 2**31) - 1
        chosen: list[GrowingNode] = []
        waiting, queue = [], [(0.0, 0, root)] if root.split else []
        while queue and len(chosen) < most:
            node = heapq.heappop(queue)[2]
            chosen.append(node)
            if node.is_open:
                for side, child in enumerate(node.children):
                    if child.split:
                        heapq.heappush(queue, (-child.split.gain, 2 * len(chosen) + side, child))
            elif len(chosen) < most and any(map(self.splitter.may_split, node.children)):
                waiting.append(node)
        return chosen, waiting


def _in_order(root: GrowingNode, splits: list[GrowingNode]) -> list[GrowingNode]:
    return [root, *(child for node in splits for child in node.children)]


def _routes(root: GrowingNode, splits: list[GrowingNode]) -> Routes:
    nodes = _in_order(root, splits)
    place_of = {node: place for place, node in enumerate(nodes)}
    places = [place_of[node] for node in splits]
    found = [node.split for node in splits if node.split]
    child, feature, first_side = np.full((3, len(nodes)), -1, np.int32)
    child[places], feature[places] = range(1, len(nodes), 2), [split.feature for split in found]
    first_side[places] = np.cumsum([0, *(len(split.sides) for split in found)])[:-1]
    child[child < 0] = ~np.arange(len(splits) + 1)
    sides = np.concatenate([np.empty(0, np.uint8), *(split.sides for split in found)])
    return Routes(child, feature, first_side, sides)


def _grown_tree(root: GrowingNode, splits: list[GrowingNode]) -> GrownTree:
    routes, records, leaves = _routes(root, splits), [], []
    levels: list[int] = []
    for node, child in zip(_in_order(root, splits), routes.child.tolist(), strict=True):
        if child < 0:
            leaves.append(node)
            weight = node.weight / root.weight * root.n_rows  # of mean 1, as local members get
            records.append((child, min(node.n_rows, 2**31 - 1), weight))
        elif split := node.split:
            records.append((child, split.rule, len(levels) if split.levels else split.threshold))
            levels += split.levels
    return GrownTree(np.array(records, NODE), np.array(levels, np.int32), routes, leaves)
