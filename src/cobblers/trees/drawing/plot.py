"""A tree as a Matplotlib diagram."""

from typing import TYPE_CHECKING, Any

import numpy as np

from cobblers.base.parameters import NONE, check_arguments, number
from cobblers.kernels.layout import Floats, Longs
from cobblers.trees.drawing.boxes import BOX_PARAMETERS, Box, BoxOptions, Notation, list_boxes

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.text import Annotation

_ALLOWED = BOX_PARAMETERS | {"fontsize": NONE | number(0, ends="()")}
# A name may hold dollar signs.
_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False, "xycoords": "axes fraction"}
_SHARE_OF_WIDTH, _SHARE_OF_HEIGHT = 0.92, 0.75  # of a box's place; the rest is for gaps and arrows
_LARGEST_FONT = 20.0


def plot_tree(
    decision_tree: Any,
    *,
    max_depth: int | None = None,
    feature_names: Any = None,
    class_names: Any = None,
    label: str = "all",
    filled: bool = False,
    impurity: bool = True,
    node_ids: bool = False,
    proportion: bool = False,
    rounded: bool = False,
    precision: int = 3,
    ax: "Axes | None" = None,
    fontsize: float | None = None,
) -> "list[Annotation]":
    """Draw a tree of ours or of scikit-learn's, with scikit-learn's parameters.

    Columns, categories and dates are shown by name. The axes, by default the current ones, are
    cleared first, and the text is sized to fit them. Returns what was drawn.
    """
    arguments = dict(locals())
    check_arguments("plot_tree", arguments, _ALLOWED)
    boxes = list_boxes(decision_tree, BoxOptions.among(arguments), Notation(), "plot_tree")
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.gca()
    ax.clear()
    ax.set_axis_off()

    across, depths = horizontal_places(boxes), np.array([box.depth for box in boxes])
    n_columns, n_rows = across.max() + 1, depths.max() + 1
    points = np.column_stack([(across + 0.5) / n_columns, 1 - (depths + 0.5) / n_rows])
    drawn: list[Annotation] = []
    for box, point in zip(boxes, points, strict=True):
        frame = {"boxstyle": "round" if rounded else "square"}
        style: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": fontsize, **_TEXT}
        style["bbox"] = frame | {"facecolor": box.colour if filled else ax.get_facecolor()}
        # An arrow starts in the middle of its parent, which has to cover it.
        style["zorder"] = n_rows - box.depth + 3
        if box.parent is not None:
            style["arrowprops"] = {"arrowstyle": "<-", "patchB": drawn[box.parent].get_bbox_patch()}
        source = point if box.parent is None else points[box.parent]
        drawn.append(ax.annotate("\n".join(box.lines), tuple(source), tuple(point), **style))

    fontsize = fontsize or _fitting_size(ax, drawn, points, depths)
    children = [place for place, box in enumerate(boxes) if box.parent == 0]
    for place, answer, side in zip(
        children, ("True  ", "  False"), ("right", "left"), strict=False
    ):
        middle = tuple((points[0] + points[place]) / 2)
        drawn.append(ax.annotate(answer, middle, ha=side, va="bottom", **_TEXT))
    for annotation in drawn:
        annotation.set_fontsize(fontsize)
    return drawn


def horizontal_places(boxes: list[Box]) -> Floats:
    """Places from 0 on, at least 1 apart at each depth, with a parent midway between its children.

    As in Reingold and Tilford's layout, two subtrees are pushed as close as their outlines allow.
    """
    places = np.zeros(len(boxes))  # at first, from the parent
    # For each finished subtree: its root, and by depth its leftmost and rightmost place.
    finished: list[tuple[int, Floats, Floats]] = []
    for index in reversed(range(len(boxes))):
        low = high = np.zeros(1)
        if not boxes[index].is_end:
            (left, left_low, left_high), (right, right_low, right_high) = (
                finished.pop(),
                finished.pop(),
            )
            shared = min(len(left_low), len(right_low))
            half = ((left_high[:shared] - right_low[:shared]).max() + 1) / 2
            places[left], places[right] = -half, half
            low = np.concatenate([low, left_low - half, right_low[shared:] + half])
            high = np.concatenate([high, right_high + half, left_high[shared:] - half])
        finished.append((index, low, high))
    for index, box in enumerate(boxes):
        places[index] += 0 if box.parent is None else places[box.parent]
    return np.asarray(places - places.min())


def _fitting_size(ax: "Axes", drawn: "list[Annotation]", points: Floats, depths: Longs) -> float:
    """The largest font size at which each box clears its neighbours and the axes' sides."""
    from matplotlib.text import Text

    size = float(drawn[0].get_fontsize())
    padding = 0.6 * size * ax.figure.dpi / 72  # Matplotlib's, on both sides together
    # An annotation's own extent would include its arrow.
    pixels = np.array([Text.get_window_extent(each).size for each in drawn]) + padding
    widths, heights = (pixels / ax.get_window_extent().size).T
    n_rows = depths.max() + 1
    scale = _SHARE_OF_HEIGHT / n_rows / heights.max()
    for depth in range(n_rows):
        gaps = np.diff(points[depths == depth, 0], prepend=0, append=1)
        halves = np.pad(widths[depths == depth] / 2, 1)
        scale = min(scale, _SHARE_OF_WIDTH * (gaps / (halves[:-1] + halves[1:])).min())
    return float(np.clip(size * scale, 1.0, _LARGEST_FONT))
