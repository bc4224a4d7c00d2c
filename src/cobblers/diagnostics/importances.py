"""Feature importances by out-of-bag permutation.

Shuffling one of several correlated columns makes rows unlike any real ones. A model does worse
on those even if the column is noise, so plain permutation importance credits such columns.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray

from cobblers.base.seeds import derive_seed, root_seed
from cobblers.base.text import format_table
from cobblers.base.threads import map_threads, slices
from cobblers.columns.rows import count_rows, replace_column, take_rows
from cobblers.columns.task import Task, read_rows
from cobblers.diagnostics.capabilities import HasOutOfBagRows
from cobblers.diagnostics.sources import unwrap_ensemble
from cobblers.kernels.layout import RULE_SHIFT, Floats, Longs
from cobblers.members.aligned import class_numbers
from cobblers.trees.fitted import contents
from cobblers.trees.packed import Trees
from cobblers.trees.statistics import paths_to, statistics

_MOST_FOLDS = 100  # rows are grouped into folds only to estimate the standard errors
_MEMBERS_FOR_SLOPE = 10

# From a member's number, its out-of-bag rows and their folds, to the summed rise in squared
# error, [fold, feature].
Measure: TypeAlias = Callable[[int, Longs, Longs], Floats]


@dataclass(frozen=True, eq=False, repr=False)
class Importances:
    """How much a member's out-of-bag loss rises when each feature is shuffled, in column order.

    Attributes
    ----------
    names : list of str
        The features.
    mean, stderr : ndarray
        The mean rise for each feature, and its standard error.
    loss : str
        The name of the loss.
    """

    names: list[str]
    mean: Floats
    stderr: Floats
    loss: str

    @property
    def is_clear(self) -> NDArray[np.bool_]:
        """Whether each is over two standard errors above 0, as noise seldom is."""
        return self.mean > 2 * self.stderr

    def __repr__(self) -> str:
        rows = [
            (self.names[j], self.mean[j], self.stderr[j])
            for j in np.argsort(-self.mean, kind="stable")
        ]
        return format_table(["feature", f"rise in {self.loss}", "stderr"], rows)


def oob_importances(model: Any, X: Any, y: Any, *, random_state: Any = 0) -> Importances:
    """Shuffle each feature among each member's out-of-bag rows, and see how much worse it does.

    In a tree, a feature is shuffled at each split on it, among the rows that reach that split.
    So noise gets about 0, also with many values, a rare class or correlated columns. The standard
    errors cover the sampling of the rows (of the groups, if `fit` had any) and of the members, so
    they do not vanish with more members.

    Parameters
    ----------
    model : estimator
        One of our bagging or forest estimators, fitted.
    X, y
        The data that it was fitted on, in the same order.
    """
    model, X = unwrap_ensemble(model, X)
    fitted, owner = contents(model).model, type(model).__name__
    if not isinstance(fitted, HasOutOfBagRows):
        raise ValueError(f"oob_importances needs bagging or a forest, not {owner}.")
    task, sampling, n_given = fitted.task, fitted.bags[0][0], count_rows(X)
    given, rows = read_rows(X, y, None, None, classify=bool(task.classes), multi_output=True)
    for output, classes in enumerate(task.classes):
        rows.y[output] = class_numbers(classes, given.classes[output])[rows.y[output]]
    fitted.check_training_rows(rows.y)
    rows = rows if sampling.positions is None else rows.take(sampling.positions)
    data, seed = fitted.hide_single_row_levels(fitted.read(rows.X, owner)), root_seed(random_state)
    shape = n_folds, n_features = min(sampling.n_units, _MOST_FOLDS), model.n_features_in_
    folds = np.random.default_rng(seed).permutation(sampling.n_units) % n_folds
    folds = folds if sampling.groups is None else folds[sampling.groups]
    if (summed := fitted.tree_sum()) is not None:
        measure = _by_split(summed.trees, data, rows.y, task, shape)
    else:
        measure = _by_column(fitted, data, _as_table(rows.y, task), n_given, seed, shape)

    def one_member(index: int) -> tuple[Floats, Longs]:
        unseen = fitted.left_out(index, n_given)
        rises = measure(index, unseen, folds[unseen]) if len(unseen) else np.zeros(shape)
        return rises, np.bincount(folds[unseen], minlength=n_folds)

    by_fold, fold_sizes = np.zeros(shape), np.zeros(n_folds)
    by_member, member_sizes = np.zeros((len(model), n_features)), np.zeros(len(model))
    n_threads = effective_n_jobs(model.n_jobs)
    for part in slices(len(model), 8 * n_threads):
        indices = range(len(model))[part]
        results = map_threads(one_member, indices, n_threads)
        for index, (rises, sizes) in zip(indices, results, strict=True):
            by_fold += rises
            fold_sizes += sizes
            by_member[index], member_sizes[index] = rises.sum(axis=0), sizes.sum()
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = by_fold.sum(axis=0) / fold_sizes.sum()
        # The rows' variance counts twice, since a row tests some members and trains the others.
        stderr = np.sqrt(2 * _variance(by_fold, fold_sizes) + _variance(by_member, member_sizes))
    # A wrong class has a squared error of 2, summed over the classes.
    unit = task.n_outputs * (2 if task.classes else 1)
    names = getattr(model, "feature_names_in_", [f"x{j}" for j in range(n_features)])
    loss = "error rate" if task.classes else "squared error"
    return Importances(list(names), mean / unit, stderr / unit, loss)


def _by_split(trees: Trees, X: Any, y: NDArray[Any], task: Task, shape: tuple[int, int]) -> Measure:
    """Each split is scored as a stump that predicts its children's values.

    The mean rise over all shuffles of its rows is twice the covariance of their y with those
    predictions, so none needs to be drawn.
    """
    # For each [output, row], the column of the value table that y belongs to, and y's value there.
    starts = np.cumsum([0, *task.widths[:-1]])[:, None]
    columns = starts + y if task.classes else np.broadcast_to(starts, y.shape)
    targets = np.ones(y.shape) if task.classes else y - y.mean(axis=1, keepdims=True)

    def measure(index: int, rows: Longs, folds: Longs) -> Floats:
        tree = trees.part(index, index + 1)
        child, _, _, values, _ = statistics(tree, "squared_error", 1)
        paths = paths_to(tree, tree.leaves(take_rows(X, rows))[:, None].astype(np.intp))
        # A step leads from a split to the next node on a row's path.
        is_step = paths.indices[1:] > 0
        splits, nodes = paths.indices[:-1][is_step], paths.indices[1:][is_step]
        n_steps = np.diff(paths.indptr) - 1
        lefts = child.clip(0)
        gaps = values[lefts] - values[(lefts + 1).clip(max=len(child) - 1)]
        products = np.zeros(len(splits))  # y times (the left child's value - the right child's)
        for column, target in zip(columns[:, rows], targets[:, rows], strict=True):
            cells = splits * np.int64(gaps.shape[1]) + column.repeat(n_steps)
            products += gaps.take(cells) * target.repeat(n_steps)
        counts = np.bincount(paths.indices, minlength=len(child)).clip(1)
        products -= (np.bincount(splits, products, len(child)) / counts).take(splits)
        is_left = nodes == lefts.take(splits)
        sides = is_left - (np.bincount(splits, is_left, len(child)) / counts).take(splits)
        rises = products * sides * (2 * counts / (counts - 1).clip(1)).take(splits)
        features = (tree.nodes["rule"] >> RULE_SHIFT).take(splits)
        cells = (folds * shape[1]).repeat(n_steps) + features
        return np.bincount(cells, rises, shape[0] * shape[1]).astype(np.float64).reshape(shape)

    return measure


def _by_column(
    model: HasOutOfBagRows, X: Any, truth: Floats, n_given: int, seed: int, shape: tuple[int, int]
) -> Measure:
    """For members that can only be asked to predict.

    With y and a prediction f both centred, the squared error is y^2 - 2yf + f^2. On unreal rows
    f^2 changes whatever the labels are, so it counts only as far as y follows f. Shuffling an
    independent column leaves the mean of f^2 as it is.
    """
    centre = truth.mean(axis=0)
    deviations = truth - centre

    def predict(index: int, data: Any) -> Floats:
        return np.asarray(model.respond(index, data).by_row - centre)

    covariance = variance = 0.0
    for index in range(min(len(model.bags), _MEMBERS_FOR_SLOPE)):
        if len(unseen := model.left_out(index, n_given)):
            predicted = predict(index, take_rows(X, unseen))
            covariance += (predicted * deviations[unseen]).sum()
            variance += (predicted**2).sum()
    slope = np.clip(covariance / (variance or 1), 0, 1)

    def measure(index: int, rows: Longs, folds: Longs) -> Floats:
        def losses(data: Any) -> Floats:
            predicted = predict(index, data)
            return np.asarray((predicted * (slope * predicted - 2 * deviations[rows])).sum(axis=1))

        donors = np.random.default_rng(derive_seed(seed, index)).permutation(rows)
        intact, shuffled = take_rows(X, rows), take_rows(X, donors)
        before = losses(intact)
        rises = (losses(replace_column(intact, j, shuffled)) - before for j in range(shape[1]))
        return np.column_stack([np.bincount(folds, rise, shape[0]) for rise in rises])

    return measure


def _as_table(y: NDArray[Any], task: Task) -> Floats:
    """The answers of a perfect model: [row, class or output]."""
    if not task.classes:
        return np.asarray(y.T, np.float64)
    return np.hstack([np.eye(width)[codes] for codes, width in zip(y, task.widths, strict=True)])


def _variance(sums: Floats, sizes: Floats) -> Floats:
    """The variance of the overall mean, from the sums, [cluster, feature], of disjoint clusters."""
    deviations = (sums - sizes[:, None] * sums.sum(axis=0) / sizes.sum()) / sizes.sum()
    return np.asarray((deviations**2).sum(axis=0) * len(sizes) / max(len(sizes) - 1, 1))
