"""Score candidates on the same folds, and test each against the best."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from cobblers.bagging.out_of_bag import KnownClasses
from cobblers.base.errors import listed
from cobblers.base.tables import format_table
from cobblers.columns.task import Task
from cobblers.combining.folds import DEFAULT_FOLDS, Split
from cobblers.combining.training import Training
from cobblers.diagnostics.scoring import Metric
from cobblers.kernels.layout import Floats
from cobblers.workflow.comparing.folds import needs_every_class

_MOST_JACKKNIFE_PARTS = 20
# These set each row's error against the spread of y, so rows from several models can be pooled.
_POOLED_SCORES = ("r2", "d2_absolute_error_score")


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
    choices: Mapping[str, Sequence[Floats]] | None = None,
) -> tuple[list[Entry], list[str]]:
    """Entries and notes, from each candidate's tables for each split's test rows.

    `choices` are the class numbers that a candidate predicted, where not simply the likeliest.
    """
    tests, notes = [test for _, test in splits], _rare_classes(training)
    scores = {}
    for name, tables in predictions.items():
        metrics = [metric] * len(tests)
        if choices and name in choices:
            metrics = [_with_choices(metric, own) for own in choices[name]]
        folds = zip(metrics, tables, tests, strict=True)
        scores[name] = np.array([score_rows(*fold, training) for fold in folds])
    defined = ~np.isnan(list(scores.values())).any(axis=0)
    if defined.all():
        notes += _incomplete_folds(tests, training, metric)
    elif metric.name in _POOLED_SCORES:
        scores = {name: _pooled(own, tests, training, metric) for name, own in predictions.items()}
        notes.append(f"Some folds are too small for {metric.name}, so their rows were pooled.")
    elif defined.any():
        # Pooling would rank rows across models, each of which leans away from its own test rows.
        scores = {name: own[defined] for name, own in scores.items()}
        notes.append(
            f"{metric.name} is defined in only {defined.sum()} of the {len(tests)} folds; "
            "the others were left out."
        )
    else:
        raise ValueError(
            f"{metric.name} is not defined in any fold: each is too small or lacks a class. "
            "Use fewer folds or another scoring."
        )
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


class _KnownChoices(KnownClasses):
    def __init__(self, task: Task, choices: Floats) -> None:
        super().__init__(task)
        self.choices = choices

    def predict(self, table: Floats) -> NDArray[Any]:
        numbers = table.argmax(axis=1)  # for the weightless rows that a metric may append
        numbers[: len(self.choices)] = self.choices[:, 0]
        return self.task.decode([numbers])


def _with_choices(metric: Metric, choices: Floats) -> Metric:
    def scorer(_: Any, table: Floats, y: NDArray[Any], **options: Any) -> Any:
        return metric.scorer(_KnownChoices(metric.task, choices), table, y, **options)

    return replace(metric, scorer=scorer, takes_likeliest=False)


def _incomplete_folds(
    tests: Sequence[NDArray[np.intp]], training: Training, metric: Metric
) -> list[str]:
    if not needs_every_class(metric):
        return []
    y = training.rows.y[0]
    if min(len(np.unique(y[test])) for test in tests) == len(np.unique(y)):
        return []
    return [f"Some folds lack a class, which can distort {metric.name}."]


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
