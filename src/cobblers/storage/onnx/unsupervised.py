"""The answers of the forests that need no labels."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from cobblers.columns.task import NUMBER
from cobblers.members.native import NativeMembers
from cobblers.storage.onnx.answers import Answer, Output
from cobblers.storage.onnx.columns import GraphColumns
from cobblers.storage.onnx.trees import leaf_finder

if TYPE_CHECKING:
    from cobblers.storage.onnx.graph import Graph


def outlier_answer(graph: "Graph", ratios: str, offset: float) -> Answer:
    """`ratios` is each row's mean path length over the average one, as [row, 1]."""
    anomaly = graph.apply("Pow", 0.5, graph.apply("Squeeze", ratios, [1]))
    decisions = graph.apply("Sub", -offset, anomaly)
    labels = graph.apply("Where", graph.apply("Less", decisions, 0.0), -1, 1)
    outputs = Output("label", labels, np.int64), Output("scores", decisions, np.float64)
    return Answer(
        graph.cast(graph.apply("Unsqueeze", labels, [1]), np.float64), NUMBER, outputs=outputs
    )


def embedding_answer(graph: "Graph", members: NativeMembers, columns: GraphColumns) -> Answer:
    """A dense table, [row, leaf of any tree]."""
    nodes, starts = members.trees.nodes.copy(), members.trees.starts.copy()
    # Each leaf gets a value row of its own, in the order of the nodes, and that is its column.
    is_leaf = nodes["child"] < 0
    starts["value"] = np.append(0, is_leaf.cumsum())[starts["node"]]
    firsts, width = starts["value"][:-1], int(is_leaf.sum())
    nodes["child"][is_leaf] = ~(np.arange(width) - firsts.repeat(np.diff(starts["value"])))
    finder = leaf_finder(replace(members.trees, nodes=nodes, starts=starts))
    leaves = graph.apply("TreeEnsembleRegressor", columns.matrix(members.schema), **finder)
    places = graph.apply("Add", graph.cast(leaves, np.int64), firsts)
    zeros, ones = graph.for_each_row(np.zeros(width)), graph.for_each_row(np.ones(len(firsts)))
    table = graph.apply("ScatterElements", zeros, places, ones, axis=1)
    return Answer(table, NUMBER, outputs=(Output("embedding", table, np.float64, (width,)),))
