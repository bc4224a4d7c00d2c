"""Feature importances by out-of-bag permutation."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from sklearn.utils.validation import check_is_fitted

from cobblers.bagging.base import Bagged
from cobblers.bagging.model import BaggedModel
from cobblers.bagging.out_of_bag import class_counts
from cobblers.base.seeds import derive_seed, root_seed
from cobblers.base.tables import format_table
from cobblers.base.threads import map_threads, slices
from cobblers.columns.rows import count_rows, replace_column, take_rows
from cobblers.columns.task import read_rows
from cobblers.diagnostics.sources import unwrap
from cobblers.kernels.layout import Floats, Longs, Packed
from cobblers.kernels.out_of_bag import add_permuted_losses
from cobblers.members.aligned import class_numbers
from cobblers.members.native import NativeMembers
from cobblers.trees.packed import as_cells

_MOST_FOLDS = 100
_CELLS_PER_BLOCK = 2**22


@dataclass(frozen=True, eq=False, repr=False)
class Importances:
    """How much a member's out-of-bag loss rises when each feature is shuffled, in column order."""

    names: list[str]
    mean: Floats
    stderr: Floats
    loss: str

    def __repr__(self) -> str:
        rows = [
            (self.names[j], self.mean[j], self.stderr[j])
            for j in np.argsort(-self.mean, kind="stable")
        ]
        return format_table(["feature", f"rise in {self.loss}", "stderr"], rows)


def oob_importances(model: Any, X: Any, y: Any, *, random_state: Any = 0) -> Importances:
    """Shuffle each feature among each member's out-of-bag rows, and see how much worse it does.

    Unlike importance by impurity, this gives noise about 0, however many values it has. The
    standard errors come from comparing disjoint sets of rows (of groups, if `fit` had any), so
    they cover the luck of the sample and do not vanish with more members.

    Parameters
    ----------
    model : fitted bagging or forest estimator
    X, y : the data that it was fitted on, in the same order
    """
    model, X = unwrap(model, X)
    if not isinstance(model, Bagged):
        raise ValueError(f"oob_importances needs bagging or a forest, not {type(model).__name__}.")
    check_is_fitted(model)
    fitted, n_given = model._model, count_rows(X)
    task, sampling = fitted.task, fitted.bags[0][0]
    given, rows = read_rows(X, y, None, None, classify=bool(task.classes), multi_output=True)
    for output, classes in enumerate(task.classes):
        rows.y[output] = class_numbers(classes, given.classes[output])[rows.y[output]]
    fitted.check_training_rows(rows.y)
    rows = rows if sampling.positions is None else rows.take(sampling.positions)
    truth = rows.y.astype(np.float64)
    data, seed = fitted.as_unseen(model._read(rows.X)), root_seed(random_state)
    n_folds, n_features = min(sampling.n_units, _MOST_FOLDS), model.n_features_in_
    folds = np.random.default_rng(seed).permutation(sampling.n_units) % n_folds
    folds = folds if sampling.groups is None else folds[sampling.groups]
    measure = _measure_tree if isinstance(fitted.members, NativeMembers) else _measure_any

    def one_member(index: int) -> tuple[Floats, Longs]:
        own, rises = fitted.left_out(index, n_given), np.zeros((n_folds, n_features))
        if len(own):
            donors = np.random.default_rng(derive_seed(seed, index)).permutation(own)
            measure(fitted, index, data, truth, own, donors, folds[own], rises)
        return rises, np.bincount(folds[own], minlength=n_folds)

    rises, sizes, n_threads = (
        np.zeros((n_folds, n_features)),
        np.zeros(n_folds),
        effective_n_jobs(model.n_jobs),
    )
    for part in slices(len(model), 8 * n_threads):
        for more_rises, more_sizes in map_threads(one_member, range(len(model))[part], n_threads):
            rises, sizes = rises + more_rises, sizes + more_sizes
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = rises.sum(axis=0) / sizes.sum()
        deviations = (rises - sizes[:, None] * mean) / sizes.sum()
        stderr = np.sqrt((deviations**2).sum(axis=0) * n_folds / np.float64(n_folds - 1))
    names = getattr(model, "feature_names_in_", [f"x{j}" for j in range(n_features)])
    return Importances(list(names), mean, stderr, "error rate" if task.classes else "squared error")


def _measure_tree(
    model: BaggedModel,
    index: int,
    X: Any,
    y: Floats,
    rows: Longs,
    donors: Longs,
    folds: Longs,
    rises: Floats,
) -> None:
    assert isinstance(model.members, NativeMembers)
    tree, widths = model.members.trees.part(index, index + 1), class_counts(model.task)
    used = np.arange(X.shape[1]) if isinstance(X, np.ndarray) else tree.used_features(X.shape[1])
    if not isinstance(X, np.ndarray):
        tree, X = tree.on_features(used), X.tocsr()[:, used]
    packed, found = Packed(tree.starts, tree.nodes, tree.levels), np.zeros((len(rises), len(used)))
    for part in slices(len(rows), _CELLS_PER_BLOCK // max(len(used), 16)):
        size = part.stop - part.start
        cells = as_cells(
            X[np.append(rows[part], donors[part])], slice(0, 2 * size), by_column=False
        )
        truth, tried = np.ascontiguousarray(y[:, rows[part]]), np.zeros(len(used), np.int64)
        places = np.arange(2 * size)
        add_permuted_losses(
            packed,
            tree.values,
            cells,
            truth,
            widths,
            places[:size],
            places[size:],
            folds[part],
            tried,
            found,
        )
    rises[:, used] += found


def _measure_any(
    model: BaggedModel,
    index: int,
    X: Any,
    y: Floats,
    rows: Longs,
    donors: Longs,
    folds: Longs,
    rises: Floats,
) -> None:
    def losses(data: Any) -> Floats:
        table = model.respond(index, data).by_row
        each = (
            table.argmax(axis=1) != y[0, rows]
            if model.task.classes
            else ((table - y.T[rows]) ** 2).mean(axis=1)
        )
        return np.asarray(each, np.float64)

    own, shuffled = take_rows(X, rows), take_rows(X, donors)
    before = losses(own)
    for feature in range(rises.shape[1]):
        rises[:, feature] += np.bincount(
            folds, losses(replace_column(own, feature, shuffled)) - before, len(rises)
        )
