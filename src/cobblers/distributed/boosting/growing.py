"""Grow one tree on the driver, from histograms that are summed over all rows."""

import heapq
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from cobblers.boosting.partitioned import LeafFit
from cobblers.distributed.boosting.messages import SumScale
from cobblers.kernels.layout import BY_LEVEL, MISSING_LEFT, RULE_SHIFT, Bytes, Floats, Ints
from cobblers.kernels.remote.shard_counts import Routes
from cobblers.trees.settings import TreeSettings

MOST_LEAF_ROWS = 2**31 - 1  # that a stored node can record
_BYTES_PER_REPLY = 2**25

CountNodes = Callable[[Routes, list[int]], Floats]


class Split(NamedTuple):
    gain: float
    feature: int
    sides: Bytes  # by code: 1 for the right
    threshold: float
    levels: list[int]  # a set, as `Trees` lists it

    @property
    def rule(self) -> int:
        flags = BY_LEVEL * bool(self.levels) | MISSING_LEFT * (not self.sides[-1])
        return self.feature << RULE_SHIFT | flags


@dataclass(eq=False)
class SummedNode:
    """A node with the sums over its rows.

    `totals` starts with the class weights or, for regression, the weight and the weighted sum.
    Its last two entries are the number of rows and the weighted sum of squares.
    """

    totals: Floats
    depth: int
    cells: Floats = field(default_factory=lambda: np.empty(0))
    split: Split | None = None
    children: tuple["SummedNode", ...] = ()
    is_open: bool = False  # its children have been searched

    @property
    def n_rows(self) -> int:
        return int(self.totals[-2])

    def divide(self, split: Split, on_left: Floats, cells: Floats) -> None:
        self.split, self.cells = split, cells
        sides = on_left, self.totals - on_left
        self.children = tuple(SummedNode(totals, self.depth + 1) for totals in sides)


class SummedTree(NamedTuple):
    nodes: np.ndarray  # NODE
    levels: Ints
    routes: Routes
    fit: LeafFit


class Splitter(Protocol):
    """Finds the splits and the leaves' values of one tree at a time."""

    def start(self, root: SummedNode, metrics: np.ndarray, scale: SumScale, seed: int) -> None:
        """Get ready for a new tree. `metrics` came with the root's histograms."""

    def may_split(self, node: SummedNode) -> bool: ...

    def search(self, node: SummedNode, cells: Floats) -> None:
        """Give the node its split and children, if it is to have any."""

    def finish(
        self, root: SummedNode, splits: list[SummedNode], earlier_alphas: float
    ) -> SummedTree:
        """The tree that has these splits."""


@dataclass(frozen=True, eq=False)
class HistogramGrower:
    settings: TreeSettings
    splitter: Splitter

    def grow(self, root: SummedNode, cells: Floats, count: CountNodes) -> list[SummedNode]:
        """Choose splits from the root's histograms on; `count` fetches those of other nodes."""
        self.splitter.search(root, cells)
        # The splits sent to the shards, in the order that numbers nodes.
        opened: list[SummedNode] = []
        while True:
            chosen, waiting = self._choose(root)
            if not waiting:
                return chosen
            waiting = waiting[: max(_BYTES_PER_REPLY // cells.nbytes, 1)]
            first = 2 * len(opened) + 1
            opened += waiting
            pairs = [node.children for node in waiting]
            smaller = [int(right.n_rows < left.n_rows) for left, right in pairs]
            wanted = [first + 2 * place + side for place, side in enumerate(smaller)]
            counted = count(list_routes(root, opened), wanted)
            for node, side, histograms in zip(waiting, smaller, counted, strict=True):
                self.splitter.search(node.children[side], histograms)
                self.splitter.search(node.children[1 - side], node.cells - histograms)
                node.cells, node.is_open = np.empty(0), True

    def _choose(self, root: SummedNode) -> tuple[list[SummedNode], list[SummedNode]]:
        """The splits to make, best first, and those among them whose children need a search.

        Where leaves are limited, that search may find better splits than some chosen here, which
        then drop out. The tree is the one that a request for each split would give.
        """
        most = (self.settings.max_leaf_nodes or 2**31) - 1
        chosen: list[SummedNode] = []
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


def in_order(root: SummedNode, splits: list[SummedNode]) -> list[SummedNode]:
    return [root, *(child for node in splits for child in node.children)]


def list_routes(root: SummedNode, splits: list[SummedNode]) -> Routes:
    nodes = in_order(root, splits)
    place_of = {node: place for place, node in enumerate(nodes)}
    places = [place_of[node] for node in splits]
    found = [node.split for node in splits if node.split]
    child, feature, first_side = np.full((3, len(nodes)), -1, np.int32)
    child[places], feature[places] = range(1, len(nodes), 2), [split.feature for split in found]
    first_side[places] = np.cumsum([0, *(len(split.sides) for split in found)])[:-1]
    child[child < 0] = ~np.arange(len(splits) + 1)
    sides = np.concatenate([np.empty(0, np.uint8), *(split.sides for split in found)])
    return Routes(child, feature, first_side, sides)
