"""A stump ensemble as one function per feature. The functions are the model, not an estimate."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from cobblers.base.text import format_table
from cobblers.columns.codings import PLAIN, Coding
from cobblers.kernels.layout import Floats
from cobblers.trees.fitted import as_tree_sum
from cobblers.trees.steps import Steps, are_stumps, fold_stumps
from cobblers.trees.tree_sum import TreeSum

_DECIMALS = range(2, 18)


@dataclass(frozen=True, eq=False)
class ShapeFunction:
    """What one feature adds to the score.

    A number adds `values[i]`, where i counts the `thresholds` below it. A category has no
    thresholds, and a row of `values` for each of its `levels`.

    Attributes
    ----------
    name : str
        The feature.
    thresholds : ndarray
        Where the function steps. Times are in seconds.
    values : ndarray
        [step or level, output].
    missing : ndarray
        What a missing value or an unseen level adds to each output.
    coding
        How the column's values were turned into numbers.
    """

    name: str
    thresholds: Floats
    values: Floats
    missing: Floats
    coding: Coding

    @property
    def levels(self) -> tuple[Any, ...]:
        """A category's levels, in the order of `values`."""
        return self.coding.levels

    @property
    def spread(self) -> float:
        """The most that the feature can change an output."""
        return float(np.ptp(np.vstack([self.values, self.missing]), axis=0).max())

    @property
    def labels(self) -> list[str]:
        """Each row of `values` in the user's terms."""
        if self.levels:
            return [str(level) for level in self.levels]
        if not len(self.thresholds):
            return ["any value"]
        for decimals in _DECIMALS:  # as few as tell the thresholds apart
            edges = [self.coding.format_threshold(t, decimals) for t in self.thresholds.tolist()]
            if len(set(edges)) == len(edges):
                break
        between = (f"({low}, {high}]" for low, high in pairwise(edges))
        return [f"<= {edges[0]}", *between, f"> {edges[-1]}"]


@dataclass(frozen=True, eq=False, repr=False)
class ShapeFunctions:
    """The score is `intercept` plus each function's value. Look one up by its feature's name.

    Attributes
    ----------
    outputs : list of str
        What each column of the score stands for.
    intercept : ndarray
        One for each output.
    functions : list of ShapeFunction
        Those of the features in use, by falling `spread`.
    """

    outputs: list[str]
    intercept: Floats
    functions: list[ShapeFunction]

    def __getitem__(self, name: str) -> ShapeFunction:
        for function in self.functions:
            if function.name == name:
                return function
        raise KeyError(f"No stump splits on {name!r}.")

    def __repr__(self) -> str:
        rows: list[tuple[Any, ...]] = [("intercept", "", *self.intercept)]
        for function in self.functions:
            steps = zip(function.labels, function.values, strict=True)
            for label, values in (*steps, ("missing", function.missing)):
                rows.append((function.name, label, *values))
        return format_table(["feature", "value", *self.outputs], rows)


def shape_functions(model: Any) -> ShapeFunctions:
    """Fold a fitted ensemble of stumps into a step function for each feature.

    They add up to `decision_function` for a boosted classifier, to `predict_proba` for any other,
    and to `predict` for a regressor, or to its log with a Poisson, gamma or Tweedie loss.
    """
    summed = as_tree_sum(model, "shape_functions")
    if not are_stumps(summed.trees):
        raise ValueError(
            "shape_functions needs trees of one split each, such as those of max_depth=1. "
            "cobblers.to_shap explains deeper trees."
        )
    constant, folded = fold_stumps(
        summed.trees, summed.values / summed.divisor, summed.columns, len(summed.baseline)
    )
    names, codings = summed.feature_names, summed.schema.codings
    functions = [
        _shape_function(steps, names[steps.feature], codings.get(steps.feature, PLAIN))
        for steps in folded
    ]
    functions.sort(key=lambda function: -function.spread)
    return ShapeFunctions(_output_names(summed), summed.baseline + constant, functions)


def _shape_function(steps: Steps, name: str, coding: Coding) -> ShapeFunction:
    if coding.levels:
        thresholds = np.empty(0)
        rows = steps.thresholds.searchsorted(np.arange(len(coding.levels)))
    else:
        # An infinite threshold only sets missing values apart; no number lies beyond it.
        thresholds = steps.thresholds[np.isfinite(steps.thresholds)]
        rows = np.isneginf(steps.thresholds).sum() + np.arange(len(thresholds) + 1)
    return ShapeFunction(name, thresholds, steps.values[rows], steps.missing, coding)


def _output_names(summed: TreeSum) -> list[str]:
    if summed.score_classes is not None:
        return [f"votes for {label}" for label in summed.score_classes]
    task = summed.task
    prefixes = [f"y{k}" for k in range(task.n_outputs)] if task.n_outputs > 1 else ["y"]
    if not task.classes:
        return ["log y"] if summed.is_logarithm else prefixes
    return [
        f"P({prefix} = {label})"
        for prefix, classes in zip(prefixes, task.classes, strict=True)
        for label in classes
    ]
