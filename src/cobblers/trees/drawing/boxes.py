"""The boxes of a tree's diagram: their text and colour, for any way of drawing them."""

import colorsys
import textwrap
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from cobblers.base.parameters import BOOLEAN, NONE, integer, one_of
from cobblers.trees.drawing.view import TreeView

BOX_PARAMETERS = {
    "max_depth": NONE | integer(0),
    "label": one_of("all", "root", "none"),
    "precision": integer(0),
    **dict.fromkeys(("filled", "impurity", "node_ids", "proportion", "rounded"), BOOLEAN),
}

_FIRST_HUE, _SATURATION, _BRIGHTNESS = 25 / 360, 0.75, 0.9  # the first class is orange
_CUT_OFF_COLOUR = "#c0c0c0"
_WIDEST_SET = 36  # characters to a line


class Box(NamedTuple):
    node: int
    parent: int | None  # a place in the list of boxes
    depth: int
    lines: list[str]
    colour: str
    is_end: bool  # nothing is drawn below it


class Notation:
    """How a line's parts are written. This one is plain text."""

    def text(self, text: str) -> str:
        return text

    def indexed(self, symbol: str, index: int) -> str:
        return f"{symbol}[{index}]"

    def relation(self, relation: str) -> str:
        return relation


class BoxOptions(NamedTuple):
    """The parameters that `plot_tree` and `export_graphviz` share."""

    max_depth: int | None
    feature_names: Any
    class_names: Any
    label: str
    impurity: bool
    node_ids: bool
    proportion: bool
    precision: int

    @classmethod
    def among(cls, arguments: dict[str, Any]) -> "BoxOptions":
        return cls(*(arguments[name] for name in cls._fields))


def list_boxes(estimator: Any, options: BoxOptions, notation: Notation, caller: str) -> list[Box]:
    """Depth first, and left before right."""
    if isinstance(options.class_names, bool | np.bool_):  # True numbers the classes
        options = options._replace(class_names=bool(options.class_names) or None)
    class_names = None if options.class_names is True else options.class_names
    tree = TreeView(estimator, options.feature_names, class_names, caller)
    hues, strengths = _shading(tree)
    boxes: list[Box] = []
    waiting: list[tuple[int, int | None, int]] = [(0, None, 0)]
    while waiting:
        node, parent, depth = waiting.pop()
        if options.max_depth is not None and depth > options.max_depth:
            boxes.append(Box(node, parent, depth, ["(...)"], _CUT_OFF_COLOUR, True))
            continue
        if not tree.is_leaf(node):
            waiting += [
                (int(side[node]), len(boxes), depth + 1) for side in (tree.right, tree.left)
            ]
        lines = list(_lines(tree, node, options, notation))
        colour = _colour(hues[node], strengths[node])
        boxes.append(Box(node, parent, depth, lines, colour, tree.is_leaf(node)))
    return boxes


def _lines(tree: TreeView, node: int, options: BoxOptions, notation: Notation) -> Iterator[str]:
    nodes, precision = tree.nodes, options.precision
    is_labelled = options.label == "all" or (options.label == "root" and node == 0)

    def labelled(name: str, text: str) -> str:
        return f"{name} = {text}" if is_labelled else text

    if options.node_ids:
        yield f"{'node ' * is_labelled}#{node}"
    if not tree.is_leaf(node):
        yield from _condition(tree, node, precision, notation)
    if options.impurity:
        yield labelled(tree.criterion, _rounded(nodes.impurity[node], precision))
    count, total = nodes.n_node_samples[node], nodes.n_node_samples[0]
    yield labelled("samples", f"{count / total:.1%}" if options.proportion else str(count))
    first, *others = _values(tree, node, options)
    yield from (labelled("value", first), *others)
    if options.class_names is True and len(tree.classes) == 1:
        yield labelled("class", notation.indexed("y", nodes.value[node].argmax()))
    elif options.class_names is not None and len(tree.classes) == 1:
        yield labelled("class", notation.text(tree.likeliest(node)[0]))


def _condition(tree: TreeView, node: int, precision: int, notation: Notation) -> list[str]:
    """What holds for the rows that go left. A long set of levels takes several lines."""
    feature, names = tree.nodes.feature[node], tree.feature_names
    name = notation.text(names[feature]) if names else notation.indexed("x", feature)
    relation, operand = tree.tests(node, precision, lambda x: _rounded(x, precision))[0]
    parts = textwrap.wrap(operand, _WIDEST_SET, break_on_hyphens=False) or [operand]
    first, *others = map(notation.text, parts)
    return [f"{name} {notation.relation(relation)} {first}", *others]


def _values(tree: TreeView, node: int, options: BoxOptions) -> list[str]:
    """A line for each output."""
    values = tree.values(node, as_weights=not options.proportion)
    if not tree.classes and len(values) == 1:
        return [_rounded(values[0, 0], options.precision)]
    # Weights come from shares, so counts are whole only up to rounding.
    are_counts = tree.classes and not options.proportion
    are_counts = are_counts and np.allclose(values, values.round(), rtol=1e-12, atol=0)
    rows = [
        ", ".join(f"{x:.0f}" if are_counts else _rounded(x, options.precision) for x in row)
        for row in values
    ]
    lines = "\n".join(f"[{row}]" for row in rows)
    return (lines if len(rows) == 1 else f"[{lines}]").split("\n")


def _rounded(number: float, precision: int) -> str:
    return str(round(float(number), precision))


def _shading(tree: TreeView) -> tuple[Any, Any]:
    """By node, a hue, and a strength from 0 to 1: for a class's lead, a value, or purity."""
    values, hues = tree.nodes.value, np.full(len(tree.left), _FIRST_HUE)
    if len(tree.classes) == 1 and values.shape[2] > 1:
        second, first = np.sort(values[:, 0], axis=1)[:, -2:].T
        return hues + values[:, 0].argmax(axis=1) / values.shape[2], (first - second) / (1 - second)
    figures = values[:, 0, 0] if values.shape[1] == 1 else -tree.nodes.impurity
    return hues, (figures - figures.min()) / (np.ptp(figures) or 1.0)


def _colour(hue: float, strength: float) -> str:
    full = colorsys.hsv_to_rgb(hue % 1, _SATURATION, _BRIGHTNESS)
    return "#" + "".join(f"{round(255 * (1 - strength * (1 - part))):02x}" for part in full)
