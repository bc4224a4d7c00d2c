"""Score candidates on the same folds, and test each against the best."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from cobblers.base.tables import format_table
from cobblers.combining.folds import DEFAULT_FOLDS, Split
from cobblers.combining.training import Training
from cobblers.diagnostics.scoring import Metric
from cobblers.kernels.layout import Floats
from cobblers.workflow.errors import listed

_MOST_JACKKNIFE_PARTS = 20


@dataclass(frozen=True, eq=False)
class Entry:
    name: str
    score: float  # the mean of `fold_scores`; higher is better
    stderr: float
    p_value: float  # of a gap to the best this wide, if the two were equally good; 1 for the best
    fold_scores: Floats
    fit_seconds: float | None = None  # for one fold


@dataclass(frozen=True, eq=False, repr=False)
class Leaderboard:
    """`entries` are best first, and can be looked up by name."""

    scoring: str
    entries: list[Entry]
    notes: list[str]

    @property
    def best(self) -> Entry:
        return self.entries[0]

    def __getitem__(self, name: str) -> Entry:
        return {entry.name: entry for entry in self.entries}[name]

    def __iter__(self) -> Iterator[Entry]:
        return iter(self.entries)

    def __repr__(self) -> str:
        header = ["", self.scoring, "stderr", "p against best", "fit, s"]
        width = len(header) - (self.best.fit_seconds is None)
        rows = [
            (e.name, e.score, e.stderr, "" if e is self.best else e.p_value, e.fit_seconds)[:width]
            for e in self.entries
        ]
        return "\n".join([format_table(header[:width], rows), *self.notes])


def corrected_p_value(differences: Floats, test_to_train: float) -> float:
    """The two-sided paired t-test of Nadeau and Bengio, which allows for shared training rows."""
    if not differences.any():
        return 1.0
    if len(differences) < 2:
        return np.nan
    variance = differences.var(ddof=1) * (1 / len(differences) + test_to_train)
    with np.errstate(divide="ignore"):
        t = abs(differences.mean()) / np.sqrt(variance)
    return float(2 * stats.t.sf(t, len(differences) - 1))


def rank_candidates(
    predictions: Mapping[str, Sequence[Floats]],
    splits: Sequence[Split],
    training: Training,
    metric: Metric,
    seconds: Mapping[str, float] | None = None,
) -> tuple[list[Entry], list[str]]:
    """Entries and notes, from each candidate's tables for each split's test rows."""
    tests, notes = [test for _, test in splits], _rare_classes(training)
    scores = {
        name: np.array(
            [score_rows(metric, *own, training) for own in zip(tables, tests, strict=True)]
        )
        for name, tables in predictions.items()
    }
    if any(np.isnan(own).any() for own in scores.values()):
        scores = {name: _pooled(own, tests, training, metric) for name, own in predictions.items()}
        notes.append(f"Some folds are too small for {metric.name}, so their rows were pooled.")
    n_train, n_test = np.mean([(len(train), len(test)) for train, test in splits], axis=0)
    names = sorted(scores, key=lambda name: -scores[name].mean())
    entries = []
    for name in names:
        own = scores[name]
        # Repeating the folds brings no new rows, so it must not shrink the error.
        n_independent = min(len(own), len(training.rows) / n_test)
        stderr = own.std(ddof=1) / np.sqrt(n_independent) if len(own) > 1 else np.nan
        p_value = corrected_p_value(scores[names[0]] - own, n_test / n_train)
        fit_seconds = seconds[name] if seconds else None
        entries.append(Entry(name, float(own.mean()), float(stderr), p_value, own, fit_seconds))
    return entries, notes


def score_rows(metric: Metric, table: Floats, rows: NDArray[np.intp], training: Training) -> float:
    weights = training.rows.weights[rows]
    is_even = weights.min() == weights.max()  # then a scorer need not take weights
    return metric.score(table, training.rows.y[0, rows], None if is_even else weights)


def _pooled(
    tables: Sequence[Floats], tests: Sequence[NDArray[np.intp]], training: Training, metric: Metric
) -> Floats:
    """Jackknife values, whose mean is the score of all folds' rows together."""
    table, rows = np.vstack(tables), np.concatenate(tests)
    whole = score_rows(metric, table, rows, training)
    if np.isnan(whole):
        raise ValueError(f"{metric.name} is not defined for these rows. Choose another scoring.")
    parts = np.repeat(np.arange(len(tests)) % _MOST_JACKKNIFE_PARTS, list(map(len, tests)))
    others = (parts != part for part in np.unique(parts))
    without = np.array([score_rows(metric, table[own], rows[own], training) for own in others])
    known = without[~np.isnan(without)]
    if len(known) < 2:
        return np.array([whole])
    return np.asarray(whole + (len(known) - 1) * (known.mean() - known))


def _rare_classes(training: Training) -> list[str]:
    if not training.task.classes:
        return []
    counts = np.bincount(training.rows.y[0], minlength=training.task.widths[0])
    rare = training.task.classes[0][(counts > 0) & (counts < DEFAULT_FOLDS)]
    names = listed([str(label) for label in rare]) if len(rare) else ""
    return (
        [f"Scores are rough for classes of under {DEFAULT_FOLDS} rows: {names}."] if names else []
    )
