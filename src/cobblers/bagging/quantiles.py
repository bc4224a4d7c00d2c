"""Quantile regression forests: each tree answers with one target from the row's leaf.

Every tree takes another quantile of its leaves, so that together the answers are a stratified
sample of the leaves' mixture. A leaf whose targets are all equal has that target as its value.
"""

from collections.abc import Sequence
from statistics import NormalDist
from typing import Any

import numpy as np

from cobblers.bagging.bags import BagPlan
from cobblers.base.threads import map_threads, slices
from cobblers.columns.schema import Matrix
from cobblers.kernels.layout import Floats
from cobblers.kernels.predict.leaf_targets import pick_leaf_targets
from cobblers.members.native import NativeMembers
from cobblers.trees.packed import Trees
from cobblers.trees.predictor import Predictor

_GOLDEN_RATIO = (5**0.5 - 1) / 2
_ANSWERS_PER_BLOCK = 2**20


def tree_quantile(member: int) -> float:
    """The quantile that a tree takes of its leaves. Any run of trees covers (0, 1) evenly."""
    return (0.5 + member * _GOLDEN_RATIO) % 1


def read_quantiles(quantiles: Any) -> Floats:
    try:
        given = np.asarray(quantiles)
    except ValueError:  # lists of unequal lengths
        given = np.empty(0)
    are_numbers = given.dtype.kind in "fiu" and given.ndim <= 1 and given.size > 0
    if not (are_numbers and ((given >= 0) & (given <= 1)).all()):
        raise ValueError(
            f"quantiles must be a number from 0 to 1, or a list of them. Got {quantiles!r} instead."
        )
    return given.astype(np.float64)


def kept_targets(
    members: NativeMembers, X: Matrix, y: Floats, plan: BagPlan, numbers: range, n_threads: int
) -> tuple[Floats, ...]:
    """For each of these newly grown trees, its quantile of each leaf's rows: [leaf, output]."""
    y = np.array(y, np.float64, order="C")
    orders = y.argsort(axis=1)

    def pick(index: int) -> Floats:
        bag, (values, leaf_index) = plan(numbers[index : index + 1]), members.respond(index, X)
        weights = bag.counts[0] if bag.weights is None else bag.counts[0] * bag.weights
        totals = np.bincount(leaf_index, weights, len(values)).astype(np.float64)
        to_pass = totals * tree_quantile(numbers[index])
        picked = values.T.copy()
        for targets, ascending, output in zip(y, orders, picked, strict=True):
            pick_leaf_targets(targets, ascending, weights, leaf_index, to_pass.copy(), output)
        return np.ascontiguousarray(picked.T)

    return tuple(map_threads(pick, range(len(numbers)), n_threads))


def estimated_targets(
    tree: Trees, criterion: str, member: int, y_range: tuple[float, float] | None
) -> Floats:
    """In place of kept targets: those of normal distributions with the leaves' spread."""
    if tree.values.shape[1] > 1:
        raise ValueError("Quantiles of several outputs need a fit with keep_targets=True.")
    impurity, centres = np.zeros(len(tree.values)), tree.values[:, 0]
    if tree.recorded is None:
        impurity[tree.variances["value"]] = tree.variances["variance"]
    else:
        child = tree.nodes["child"]
        impurity[~child[child < 0]] = tree.recorded[child < 0, -1].clip(0)
    if criterion == "absolute_error":
        deviations = impurity * np.sqrt(np.pi / 2)
    else:  # half the Poisson deviance is about the variance over twice the mean
        deviations = np.sqrt(2 * impurity * centres.clip(0) if criterion == "poisson" else impurity)
    targets: Floats = centres + deviations * NormalDist().inv_cdf(tree_quantile(member))
    return (targets if y_range is None else targets.clip(*y_range))[:, None]


class QuantilePredictor:
    def __init__(self, members: NativeMembers, targets: Sequence[Floats]) -> None:
        self._shape = n_trees, n_outputs = len(members), members.task.n_outputs
        # Each tree adds to columns of its own, so the sum is the table of all their answers.
        columns, zeros = np.arange(n_trees) * n_outputs, np.zeros(n_trees * n_outputs)
        values = np.concatenate(targets)
        self._answers = Predictor(members.trees, members.schema, values, columns, zeros)

    def table(self, X: Matrix, quantiles: Floats, n_threads: int) -> Floats:
        """[row, output, quantile]"""
        n_rows, (n_trees, n_outputs) = X.shape[0], self._shape
        # Each sorted answer stands for the middle of its share of the distribution.
        places = (quantiles * n_trees - 0.5).clip(0, n_trees - 1)
        below, above = np.floor(places).astype(np.intp), np.ceil(places).astype(np.intp)
        table = np.empty((n_rows, n_outputs, len(quantiles)))
        for rows in slices(n_rows, _ANSWERS_PER_BLOCK // (n_trees * n_outputs)):
            answers = self._answers.table(X[rows], n_threads)
            answers = answers.reshape(-1, n_trees, n_outputs).transpose(0, 2, 1)
            answers.sort()
            low, high = answers[..., below], answers[..., above]
            table[rows] = np.minimum(low + (high - low) * (places - below), high)
        return table
