"""A picture of each result. Every function takes optional Matplotlib axes, and returns them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from cobblers.base.text import plain
from cobblers.columns.codings import PLAIN
from cobblers.diagnostics.curves import SizeCurve
from cobblers.diagnostics.importances import Importances
from cobblers.diagnostics.majority import majority_accuracy
from cobblers.diagnostics.pairwise import Diversity
from cobblers.diagnostics.selection import SelectedMembers
from cobblers.diagnostics.shapes import ShapeFunction, ShapeFunctions
from cobblers.diagnostics.vote_margins import Margins
from cobblers.kernels.layout import Floats
from cobblers.metrics.scoring import score_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}  # a name may hold dollar signs
_MOST_NAMES, _MOST_FIGURES, _LONGEST_NAME = 30, 10, 32
_PANELS_PER_ROW = 3


def plot_diversity(
    result: Diversity, measure: str = "correlation", *, ax: "Axes | None" = None
) -> "Axes":
    """A heat map of one `measure` of a `Diversity`, for every pair of members."""
    if measure not in result.measures:
        raise ValueError(f"measure must be one of {list(result.measures)}. Got {measure!r}.")
    ax, values, count = _axes(ax), result.measures[measure], len(result.names)
    is_share = measure in ("disagreement", "double_fault")
    image = ax.imshow(values, cmap="Blues" if is_share else "RdBu_r", interpolation="nearest")
    image.set_clim((0, np.nanmax(values) or 1) if is_share else (-1, 1))
    ax.figure.colorbar(image, ax=ax, label=measure.replace("_", " "))
    if count > _MOST_NAMES:
        ax.set(xlabel="member", ylabel="member")
        return ax
    labels = _labels(result.names)
    ax.set_xticks(range(count), labels, rotation=45, ha="right", **_AS_TEXT)
    ax.set_yticks(range(count), labels, **_AS_TEXT)
    if count <= _MOST_FIGURES:
        for (row, column), value in np.ndenumerate(values):
            colour = "white" if abs(value) > 0.6 * image.get_clim()[1] else "black"
            text = "" if np.isnan(value) else f"{value:.2f}"
            ax.text(column, row, text, ha="center", va="center", color=colour, size="small")
    return ax


def plot_size_curve(
    result: SizeCurve, *, label: str | None = None, ax: "Axes | None" = None
) -> "Axes":
    """The score against the number of members, with a dot at the best.

    To overlay curves, give each the same `ax` and a `label` for the legend.
    """
    ax = _axes(ax)
    ax.plot(result.sizes, result.scores, "-o", markevery=[result.best_size - 1], label=label)
    ax.locator_params(axis="x", integer=True)
    return _finish(ax, "members", plain(score_label(result.scoring, result.positive)))


def plot_margins(result: Margins, *, label: str | None = None, ax: "Axes | None" = None) -> "Axes":
    """The cumulative distribution of the margins, whose height at 0 is the error rate.

    To overlay curves, give each the same `ax` and a `label` for the legend.
    """
    ax, values = _axes(ax), np.sort(result.known)
    heights = np.arange(len(values) + 1) / len(values)
    ax.step([-1, *values, 1], [*heights, 1], where="post", label=label)
    ax.axvline(0, color="grey", linewidth=0.8)
    return _finish(ax, "margin", "share of rows at or below")


def plot_majority_accuracy(
    p: float | Sequence[float], n: int = 101, *, ax: "Axes | None" = None
) -> "Axes":
    """The accuracy of up to `n` independent voters, with a curve for each `p`."""
    ax, sizes = _axes(ax), np.arange(1, n + 1, 2)
    for chance in np.atleast_1d(p):
        ax.plot(sizes, majority_accuracy(chance, sizes), label=f"p = {chance:g}")
    return _finish(ax, "independent voters", "accuracy of the majority")


def plot_selection(result: SelectedMembers, *, top: int = 20, ax: "Axes | None" = None) -> "Axes":
    """The weights of the `top` heaviest members."""
    return _bars(
        _axes(ax), result.names, result.weights, None, min(top, len(set(result.chosen))), "weight"
    )


def plot_importances(result: Importances, *, top: int = 20, ax: "Axes | None" = None) -> "Axes":
    """The `top` features of `oob_importances`, with their standard errors."""
    return _bars(_axes(ax), result.names, result.mean, result.stderr, top, f"rise in {result.loss}")


def plot_shape_functions(
    result: ShapeFunctions,
    features: str | Sequence[str] | None = None,
    *,
    top: int = 6,
    ax: "Axes | Sequence[Axes] | None" = None,
) -> "list[Axes]":
    """A panel for each of `features`, or for the `top` ones. Dotted lines are missing values."""
    names = [features] if isinstance(features, str) else features
    shown = result.functions[:top] if names is None else [result[name] for name in names]
    if not shown:
        raise ValueError("There is no function to draw.")
    panels = _panels(len(shown)) if ax is None else list(np.ravel(np.array(ax, object)))
    if len(panels) < len(shown):
        raise ValueError(f"{len(shown)} functions need as many axes, but ax has {len(panels)}.")
    several = len(result.outputs) > 1
    for panel, function in zip(panels, shown, strict=False):
        is_first = panel is panels[0]
        _draw_shape(panel, function, _labels(result.outputs) if several and is_first else None)
        _finish(panel, "", "")
        panel.set_xlabel(_labels([function.name])[0], **_AS_TEXT)
    panels[0].set_ylabel("added score" if several else _labels(result.outputs)[0], **_AS_TEXT)
    return panels[: len(shown)]


def _draw_shape(ax: "Axes", function: ShapeFunction, legend: list[str] | None) -> None:
    values, coding = function.values, function.coding
    if len(function.thresholds):
        low, high = function.thresholds[[0, -1]]
        margin = (high - low) / 10 or 0.5
        edges = [low - margin, *function.thresholds, high + margin]
        lines = ax.step(edges, np.vstack([values, values[-1]]), where="post")
        if coding is not PLAIN:
            ax.xaxis.set_major_formatter(lambda x, _: coding.format_threshold(float(x), 2))
            ax.tick_params(axis="x", labelrotation=90)
    else:
        lines = ax.plot(values, "o")
        ax.set_xlim(-0.5, len(values) - 0.5)
        if len(values) <= _MOST_NAMES:
            labels = _labels(function.labels)
            ax.set_xticks(range(len(values)), labels, rotation=45, ha="right", **_AS_TEXT)
    for output, line in enumerate(lines):
        ax.axhline(function.missing[output], color=line.get_color(), linestyle=":", linewidth=1)
        if legend:
            line.set_label(legend[output])


def _panels(count: int) -> "list[Axes]":
    """They share the vertical scale, so that a weak feature looks weak."""
    from matplotlib import pyplot

    n_rows, n_columns = -(-count // _PANELS_PER_ROW), min(count, _PANELS_PER_ROW)
    size = (1 + 3.2 * n_columns, 3 * n_rows)
    grid = pyplot.subplots(
        n_rows, n_columns, figsize=size, sharey=True, squeeze=False, layout="constrained"
    )[1]
    for spare in grid.flat[count:]:
        spare.remove()
    return list(grid.flat[:count])


def _axes(ax: "Axes | None") -> "Axes":
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def _labels(names: Sequence[str]) -> list[str]:
    texts = map(plain, names)
    return [
        text if len(text) <= _LONGEST_NAME else f"{text[: _LONGEST_NAME - 1]}…" for text in texts
    ]


def _bars(
    ax: "Axes", names: Sequence[str], values: Floats, errors: Floats | None, top: int, label: str
) -> "Axes":
    shown = np.argsort(-values, kind="stable")[:top][::-1]
    ax.barh(range(len(shown)), values[shown], xerr=None if errors is None else errors[shown])
    ax.set_yticks(range(len(shown)), _labels([names[place] for place in shown]), **_AS_TEXT)
    ax.set_xlabel(label)
    return ax


def _finish(ax: "Axes", x_label: str, y_label: str) -> "Axes":
    ax.set_xlabel(x_label)
    ax.set_ylabel(y_label, **_AS_TEXT)
    ax.grid(alpha=0.3)
    if ax.get_legend_handles_labels()[0]:
        for text in ax.legend().get_texts():
            text.set(**_AS_TEXT)
    return ax
