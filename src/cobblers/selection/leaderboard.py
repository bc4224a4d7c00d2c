"""Score candidates on the same folds, and test each against the best."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from cobblers.base.errors import listed, quoted
from cobblers.base.text import format_table
from cobblers.columns.rows import take_rows
from cobblers.combining.folds import DEFAULT_FOLDS, Split
from cobblers.combining.training import Training
from cobblers.kernels.layout import Floats
from cobblers.metrics.scoring import SCORING_ERRORS, Metric, score_label
from cobblers.metrics.stand_ins import Predictions
from cobblers.selection.baseline import guess_of, guessing

_MOST_JACKKNIFE_PARTS = 20


@dataclass(frozen=True, eq=False)
class Entry:
    name: str
    score: float  # the mean of `fold_scores`; higher is better
    stderr: float
    p_value: float  # of a gap to the best this wide, if the two were equally good; 1 for the best
    fold_scores: Floats
    fit_seconds: float | None = None  # for one fold
    gain_stderr: float = np.nan  # of the gain over the baseline, fold by fold


@dataclass(frozen=True, eq=False, repr=False)
class Leaderboard:
    """`entries` are best first, and can be looked up by name."""

    scoring: str
    entries: list[Entry]
    notes: list[str]
    positive: Any = field(default=None, kw_only=True)  # the class that recall and its kind are of
    # The score of guessing from each fold's training rows.
    baseline: float = field(default=np.nan, kw_only=True)

    @property
    def label(self) -> str:
        """The score's name, with its positive class if it has one."""
        return score_label(self.scoring, self.positive)

    @property
    def best(self) -> Entry:
        """The entry with the highest score."""
        return self.entries[0]

    def __getitem__(self, name: str) -> Entry:
        return {entry.name: entry for entry in self.entries}[name]

    def __iter__(self) -> Iterator[Entry]:
        return iter(self.entries)

    def __repr__(self) -> str:
        header = ["", self.label, "stderr", "p against best", "fit, s"]
        width = len(header) - (self.best.fit_seconds is None)
        rows = [
            (e.name, e.score, e.stderr, "" if e is self.best else e.p_value, e.fit_seconds)[:width]
            for e in self.entries
        ]
        return "\n".join([format_table(header[:width], rows), *self.notes])


def corrected_stderr(differences: Floats, test_to_train: float) -> float:
    """Nadeau and Bengio's standard error of the mean, which allows for shared training rows."""
    return float(np.sqrt(differences.var(ddof=1) * (1 / len(differences) + test_to_train)))


def corrected_p_value(differences: Floats, test_to_train: float) -> float:
    """The two-sided paired t-test of Nadeau and Bengio."""
    if not differences.any():
        return 1.0
    if len(differences) < 2:
        return np.nan
    with np.errstate(divide="ignore"):
        t = abs(differences.mean()) / corrected_stderr(differences, test_to_train)
    return float(2 * stats.t.sf(t, len(differences) - 1))


def score_folds(
    predictions: Mapping[str, Sequence[Predictions]],
    splits: Sequence[Split],
    training: Training,
    metric: Metric,
    notes: list[str],
    earlier: Mapping[str, Floats] | None = None,
) -> dict[str, Floats]:
    """Each candidate's score in each fold, added to the `earlier` scores.

    A candidate is left out, with a note, if the scorer refuses it or it lacks a score in a fold
    where another has one. If the scorer refuses them all, its error is raised.
    """
    scores, errors = dict(earlier or {}), {}
    for name, by_fold in predictions.items():
        try:
            scores[name] = _fold_scores(by_fold, splits, training, metric)
        except SCORING_ERRORS as error:
            errors[name] = error
    if not scores:
        raise next(iter(errors.values()))
    reasons = {name: " ".join(str(error).split()) for name, error in errors.items()}
    defined = np.isfinite(list(scores.values())).any(axis=0)
    complete = {name: row for name, row in scores.items() if np.isfinite(row[defined]).all()}
    if complete:
        reasons |= {name: "Some folds have no score." for name in scores if name not in complete}
    notes += [
        f"Left out {quoted(name)}, which {metric.name} cannot score: {reason}"
        for name, reason in reasons.items()
    ]
    return complete or scores


def rank_candidates(
    scores: Mapping[str, Floats],
    predictions: Mapping[str, Sequence[Predictions]],
    splits: Sequence[Split],
    training: Training,
    metric: Metric,
    seconds: Mapping[str, float] | None = None,
) -> Leaderboard:
    """Rank the candidates that have `scores`, and score the baseline in the same way."""
    tests, notes = [test for _, test in splits], _rare_classes(training)
    guesses = [
        guessing(guess_of(training, train, scoring=metric.name), len(test))
        for train, test in splits
    ]
    try:
        baseline = _fold_scores(guesses, splits, training, metric)
    except SCORING_ERRORS:
        baseline = np.full(len(splits), np.nan)
    defined = ~np.isnan(list(scores.values())).any(axis=0)
    if defined.all():
        notes += _incomplete_folds(tests, training, metric)
    elif metric.can_pool_folds:
        scores = {name: _pooled(predictions[name], tests, training, metric) for name in scores}
        baseline = _pooled(guesses, tests, training, metric)
        notes.append(f"Some folds are too small for {metric.name}, so their rows were pooled.")
    elif defined.any():
        # Pooled rows would be ranked across folds, but each fold's model is biased against the
        # labels of its test rows.
        scores, baseline = {name: row[defined] for name, row in scores.items()}, baseline[defined]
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
        row = scores[name]
        # Repeating the folds brings no new rows, so it must not shrink the error.
        n_independent = min(len(row), len(training.rows) / n_test)
        stderr = row.std(ddof=1) / np.sqrt(n_independent) if len(row) > 1 else np.nan
        p_value = corrected_p_value(scores[names[0]] - row, n_test / n_train)
        fit_seconds = seconds[name] if seconds else None
        gain_stderr = np.nan
        if len(row) == len(baseline) > 1 and np.isfinite([row, baseline]).all():
            gain_stderr = corrected_stderr(row - baseline, n_test / n_train)
        entries.append(
            Entry(name, float(row.mean()), float(stderr), p_value, row, fit_seconds, gain_stderr)
        )
    return Leaderboard(
        metric.name, entries, notes, positive=metric.positive, baseline=float(baseline.mean())
    )


def score_rows(
    metric: Metric, predicted: Predictions | Floats, rows: NDArray[np.intp], training: Training
) -> float:
    weights, X = training.rows.weights[rows], training.rows.X
    is_even = weights.min() == weights.max()  # then a scorer need not take weights
    X = take_rows(X, rows) if metric.is_custom and X is not None else None
    return metric.score(predicted, training.rows.y[0, rows], None if is_even else weights, X)


def _fold_scores(
    by_fold: Sequence[Predictions], splits: Sequence[Split], training: Training, metric: Metric
) -> Floats:
    if metric.goal:
        tested, sizes = np.concatenate([test for _, test in splits]), [len(t) for _, t in splits]
        choices = metric.goal.held_out_choices(
            np.vstack([fold.table for fold in by_fold]),
            training.rows.y[0, tested],
            training.rows.weights[tested],
            np.repeat(np.arange(len(sizes)), sizes),
        )
        parts = zip(by_fold, np.split(choices, np.cumsum(sizes)[:-1]), strict=True)
        by_fold = [replace(fold, choices=part) for fold, part in parts]
    pairs = zip(by_fold, splits, strict=True)
    return np.array([score_rows(metric, fold, test, training) for fold, (_, test) in pairs])


def _incomplete_folds(
    tests: Sequence[NDArray[np.intp]], training: Training, metric: Metric
) -> list[str]:
    if not metric.needs_every_class:
        return []
    y = training.rows.y[0]
    if min(len(np.unique(y[test])) for test in tests) == len(np.unique(y)):
        return []
    return [f"Some folds lack a class, which can distort {metric.name}."]


def _pooled(
    by_fold: Sequence[Predictions],
    tests: Sequence[NDArray[np.intp]],
    training: Training,
    metric: Metric,
) -> Floats:
    """Jackknife values, whose mean is the score of all folds' rows together."""
    table, rows = np.vstack([fold.table for fold in by_fold]), np.concatenate(tests)
    whole = score_rows(metric, table, rows, training)
    if np.isnan(whole):
        raise ValueError(f"{metric.name} is not defined for these rows. Choose another scoring.")
    parts = np.repeat(np.arange(len(tests)) % _MOST_JACKKNIFE_PARTS, list(map(len, tests)))
    others = (parts != part for part in np.unique(parts))
    without = np.array([score_rows(metric, table[kept], rows[kept], training) for kept in others])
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
