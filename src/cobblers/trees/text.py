"""A tree as indented text, in the user's column names, levels and labels."""

import math
from collections.abc import Sequence
from typing import Any

from cobblers.base.text import plain
from cobblers.columns.schema import Schema
from cobblers.columns.task import Task
from cobblers.trees.structure import TreeStructure

_MOST_LEVELS_SHOWN = 12


def tree_text(
    tree: TreeStructure,
    schema: Schema,
    task: Task,
    names: Sequence[Any],
    max_depth: int | None,
    decimals: int,
) -> str:
    lines: list[str] = []
    waiting = [(0, 0, "")]
    while waiting:
        node, depth, condition = waiting.pop()
        if condition:
            lines.append(f"{'|   ' * (depth - 1)}|--- {condition}")
        if tree.children_left[node] < 0 or depth == max_depth:
            lines.append(f"{'|   ' * depth}|--- {_outcome(tree, node, task, decimals)}")
            continue
        left, right = _conditions(tree, node, schema, plain(names[tree.feature[node]]), decimals)
        waiting.append((tree.children_right[node], depth + 1, right))
        waiting.append((tree.children_left[node], depth + 1, left))
    return "\n".join(lines) + "\n"


def level_set(tree: TreeStructure, node: int, schema: Schema) -> str:
    """The levels that go the way that missing values do not, in braces."""
    levels, codes = schema.levels(tree.feature[node]), tree.levels_apart(node)
    shown = [plain(levels[code]) for code in codes[:_MOST_LEVELS_SHOWN]]
    shown += [f"and {len(codes) - len(shown)} more"] * (len(codes) > len(shown))
    return f"{{{', '.join(shown)}}}"


def _conditions(
    tree: TreeStructure, node: int, schema: Schema, name: str, decimals: int
) -> list[str]:
    feature, threshold = tree.feature[node], tree.threshold[node]
    missing_side = 0 if tree.missing_go_to_left[node] else 1
    if tree.is_categorical[node]:
        sides = [f"{name} in {level_set(tree, node, schema)}"]
        sides.insert(missing_side, f"{name} is anything else")
    elif math.isinf(threshold):
        sides = [f"{name} is not missing"]
        sides.insert(missing_side, f"{name} is missing")
    else:
        limit = plain(schema.format_threshold(feature, threshold, decimals))
        sides = [f"{name} <= {limit}", f"{name} >  {limit}"]
        sides[missing_side] += " or missing"
    return sides


def _outcome(tree: TreeStructure, node: int, task: Task, decimals: int) -> str:
    values = tree.value[node]
    if task.classes:
        parts = [
            f"{plain(classes[shares.argmax()])} ({shares.max():.0%})"
            for classes, shares in zip(task.classes, values, strict=True)
        ]
    else:
        parts = [
            f"{x:.{decimals}f}" if abs(x) >= 1 else f"{x:.{max(decimals, 1)}g}"
            for x in values[:, 0]
        ]
    n_rows = tree.n_node_samples[node]
    more = ", splits further" if tree.children_left[node] >= 0 else ""
    kind = "class" if task.classes else "value"
    return f"{kind}: {', '.join(parts)}; {n_rows} row{'s' * int(n_rows != 1)}{more}"
