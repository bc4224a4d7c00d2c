"""How much the chosen model needs each of the user's columns, on rows that it did not see.

Shuffling one of several correlated columns makes rows unlike any real ones, on which a model does
worse even if all of them are noise. So a column gets no more than the fall from shuffling it
together with those that it correlates with.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cobblers.diagnostics.importances import Importances
from cobblers.kernels.layout import Floats
from cobblers.metrics.scoring import OF_LOGARITHMS
from cobblers.report.contents import HeldOutImportances
from cobblers.workflow.report_data.columns import as_numbers, holds_levels
from cobblers.workflow.report_data.samples import HeldOutSample, affordable_predictions
from cobblers.workflow.results import StudyResults

_MOST_COLUMNS, _MOST_SHUFFLES = 24, 3
_FEWEST_ROWS, _MOST_ROWS = 100, 4000
_FEWEST_TO_SCREEN, _MOST_TO_SCREEN = 12, 100
_CORRELATED, _ROWS_TO_CORRELATE = 0.6, 500


def find_importances(study: StudyResults) -> HeldOutImportances | None:
    """The fall in R2, of values or of probabilities. None if the tested labels are all alike."""
    problem, random = study.problem, np.random.default_rng(study.seed)
    names, budget = _screen(study, random), affordable_predictions(study)
    alone, together = [(name,) for name in names], _correlated(problem.features, names, random)
    blocks = list(dict.fromkeys(alone + together))
    size = min(max(budget // (len(blocks) + 1), _FEWEST_ROWS), _MOST_ROWS)
    folds = study.fold_models
    samples = [HeldOutSample.draw(study, fold, size // len(folds), random) for fold in folds]
    rows = np.concatenate([sample.rows for sample in samples])
    weights = np.concatenate([sample.weights for sample in samples])
    y = problem.coded_y[rows]
    units = np.unique(rows if problem.groups is None else problem.groups[rows], return_inverse=True)
    if (y == y[0]).all() or len(units[0]) < 2:
        return None

    n_shuffles = min(max(budget // (len(rows) * len(blocks)), 1), _MOST_SHUFFLES)
    answers = np.hstack(
        [
            sample.predict([{}, *(sample.shuffled(block, random) for block in blocks * n_shuffles)])
            for sample in samples
        ]
    )
    truth = y[:, None] if problem.classes is None else y[:, None] == np.arange(answers.shape[2])
    loss = "R²" if problem.classes is None else "Brier skill"
    if study.comparison.scoring in OF_LOGARITHMS:
        truth, answers, loss = np.log1p(truth), np.log1p(answers), "R² of logarithms"
    mean, stderr = fall_in_r2(truth, answers, n_shuffles, weights / weights.sum(), units[1])
    # A row that tests one fold's model trains the others, which adds as much variance again.
    stderr *= np.sqrt(1 + (len(rows) / len(problem.y) if len(folds) > 1 else 0))
    places = np.array([blocks.index(block) for block in together])
    places = np.where(mean[places] < mean[: len(names)], places, np.arange(len(names)))
    return HeldOutImportances(Importances(names, mean[places], stderr[places], loss), len(rows))


def fall_in_r2(
    truth: Floats, answers: Floats, n_shuffles: int, shares: Floats, units: NDArray[np.intp]
) -> tuple[Floats, Floats]:
    """For each block of columns, the mean and its standard error over independent `units` of rows.

    `answers` is [change, row, output]: the intact rows, and then every block for each shuffle.
    """
    variance = shares @ ((truth - shares @ truth) ** 2).sum(axis=1)
    errors = ((answers - truth) ** 2).sum(axis=2) / variance
    rises = (errors[1:] - errors[0]).reshape(n_shuffles, -1, len(shares)).mean(axis=0)
    mean, n_units = rises @ shares, units.max() + 1
    sums = np.array([np.bincount(units, row) for row in (rises - mean[:, None]) * shares])
    return mean, np.sqrt((sums**2).sum(axis=1) * n_units / (n_units - 1))


def _correlated(
    features: pl.DataFrame, names: list[str], random: np.random.Generator
) -> list[tuple[str, ...]]:
    """For each of `names`, itself and the columns whose ranks correlate with its own."""
    sample = features[random.permutation(features.height)[:_ROWS_TO_CORRELATE]]
    numbers = [
        np.zeros(sample.height) if holds_levels(column) else as_numbers(column.rank())
        for column in sample
    ]
    ranks = np.array(numbers)
    ranks = np.nan_to_num(ranks - (np.isfinite(ranks).sum(axis=1, keepdims=True) + 1) / 2)
    ranks -= ranks.mean(axis=1, keepdims=True)
    ranks /= np.linalg.norm(ranks, axis=1, keepdims=True).clip(1e-9)
    columns, places = np.array(sample.columns, object), list(map(sample.get_column_index, names))
    is_alike = np.abs(ranks[places] @ ranks.T) > _CORRELATED
    is_alike[np.arange(len(places)), places] = True
    return [tuple(columns[row]) for row in is_alike]


def _screen(study: StudyResults, random: np.random.Generator) -> list[str]:
    """The columns that are worth measuring, found without the labels.

    They are shuffled in blocks, and the half that moves the predictions least is dropped, until
    few are left. So the work grows with the logarithm of their number.
    """
    columns = study.problem.features.columns
    kept, n_blocks = np.arange(len(columns)), 2 * _MOST_COLUMNS
    n_rounds = max(int(np.ceil(np.log2(len(kept) / _MOST_COLUMNS))), 1)
    size = affordable_predictions(study) // (2 * n_blocks * n_rounds)
    size = min(max(size, _FEWEST_TO_SCREEN), _MOST_TO_SCREEN)
    while len(kept) > _MOST_COLUMNS:
        sample = HeldOutSample.draw(study, study.fold_models[0], size, random)
        blocks = np.array_split(random.permutation(kept), min(n_blocks, len(kept)))
        changes = [sample.shuffled([columns[j] for j in block], random) for block in blocks]
        answers = sample.predict([{}, *changes])
        moves = np.abs(answers[1:] - answers[0]).sum(axis=(1, 2))
        strongest = np.argsort(-moves, kind="stable")[:_MOST_COLUMNS]
        kept = np.sort(np.concatenate([blocks[place] for place in strongest]))
    return [columns[j] for j in kept]
