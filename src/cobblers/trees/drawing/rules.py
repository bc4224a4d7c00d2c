"""A tree as indented rules, in the format of scikit-learn's `export_text`."""

from collections.abc import Iterable
from typing import Any

from cobblers.base.parameters import BOOLEAN, NONE, check_arguments, integer
from cobblers.trees.drawing.view import TreeView

_ALLOWED = {
    "max_depth": NONE | integer(0),
    "spacing": integer(1),
    "decimals": integer(0),
    "show_weights": BOOLEAN,
}


def export_text(
    decision_tree: Any,
    *,
    feature_names: Any = None,
    class_names: Any = None,
    max_depth: int | None = 10,
    spacing: int = 3,
    decimals: int = 2,
    show_weights: bool = False,
) -> str:
    """The rules of a tree of ours or of scikit-learn's, with scikit-learn's parameters and format.

    Columns, categories and dates are shown by name.
    """
    check_arguments("export_text", locals(), _ALLOWED)
    tree = TreeView(decision_tree, feature_names, class_names, "export_text")
    heights, lines = _heights(tree), []

    def write(number: float) -> str:
        return f"{number:.{decimals}f}"

    def listed(numbers: Iterable[float]) -> str:
        return f"[{', '.join(map(write, numbers))}]"

    def outcome(node: int) -> str:
        values = tree.values(node, as_weights=True)
        if not tree.classes:
            return f"value: {listed(values[:, 0])}"
        weights = (
            listed(row[: len(names)]) for row, names in zip(values, tree.classes, strict=True)
        )
        shown = f"weights: {', '.join(weights)} " if show_weights else ""
        return f"{shown}class: {', '.join(tree.likeliest(node))}"

    def add(depth: int, text: str) -> None:
        lines.append(f"{('|' + ' ' * spacing) * depth}|{'-' * spacing} {text}\n")

    waiting = [(0, 0, "")]
    while waiting:
        node, depth, condition = waiting.pop()
        if condition:
            add(depth - 1, condition)
        if tree.is_leaf(node):
            add(depth, outcome(node))
        elif max_depth is not None and depth > max_depth:
            add(depth, f"truncated branch of depth {heights[node]}")
        else:
            feature = tree.nodes.feature[node]
            name = tree.feature_names[feature] if tree.feature_names else f"feature_{feature}"
            left, right = (
                f"{name} {relation:2} {operand}"
                for relation, operand in tree.tests(node, decimals, write)
            )
            waiting += [(tree.right[node], depth + 1, right), (tree.left[node], depth + 1, left)]
    return "".join(lines)


def _heights(tree: TreeView) -> list[int]:
    """The most nodes on a path down from each node. Children come after their parent."""
    heights = [1] * len(tree.left)
    for node in reversed(range(len(heights))):
        if not tree.is_leaf(node):
            heights[node] += max(heights[tree.left[node]], heights[tree.right[node]])
    return heights
