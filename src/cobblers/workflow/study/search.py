"""Fit candidates on the folds, and spend no more time on those that cannot help."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import count
from math import inf
from time import perf_counter

import numpy as np
from joblib import effective_n_jobs

from cobblers.base.errors import InputError
from cobblers.base.progress import DeadlineError, deadline, progress
from cobblers.base.threads import map_threads
from cobblers.combining.folds import Split
from cobblers.combining.out_of_fold import mean_over_splits
from cobblers.combining.training import Training
from cobblers.kernels.layout import Floats
from cobblers.metrics.scoring import Metric
from cobblers.metrics.stand_ins import Predictions
from cobblers.selection.blenders import find_hopeless, greedy_mean, pool_geometrically
from cobblers.selection.comparison import Comparison, compare_predictions
from cobblers.workflow.candidates.table import STACKING
from cobblers.workflow.study.folds import Fold
from cobblers.workflow.study.trial import Trial

_ENOUGH_VALIDATION_ROWS = 1500  # early stopping uses folds until they test this many rows in all


class Search:
    """Without a deadline, what it finds depends on neither time nor the number of threads."""

    def __init__(
        self,
        training: Training,
        splits: Sequence[Split],
        make_fold: Callable[[Split], Fold],
        metric: Metric,
        n_jobs: int,
        verbose: bool,
    ) -> None:
        self.training, self.metric, self.n_jobs = training, metric, n_jobs
        self.n_threads: int = effective_n_jobs(n_jobs)
        self._make_fold, self._verbose, self.n_folds = make_fold, verbose, len(splits)
        self.trials: dict[str, Trial] = {}  # those that were fitted on every fold
        self.hopeless: list[str] = []
        self.failed: dict[str, str] = {}  # the reason, by name
        self.seconds_to_compare = 0.0  # estimated from the first fold
        self.splits: list[Split] = []
        self.folds: list[Fold] = []
        self.add_splits(splits[::-1])  # in time order, the last has the most training rows

    def add_splits(self, splits: Sequence[Split]) -> None:
        self.folds += map_threads(self._make_fold, splits, self.n_threads)
        self.splits += splits

    def add(self, trials: dict[str, Trial], end: float = inf, *, is_shown: bool = True) -> None:
        """Those that are not done by `end` are left out."""
        run = partial(self._run, end=end, is_shown=is_shown)
        numbers, n_tested = range(self.n_folds), np.cumsum([len(test) for _, test in self.splits])
        sizing = numbers[: np.searchsorted(n_tested, _ENOUGH_VALIDATION_ROWS) + 1]
        # Threads end together if they start with the slow: the costly, and those listed last.
        in_order = sorted(trials.values(), key=lambda trial: trial.candidate.spec.is_costly)
        run("First fold", [(trial, 0) for trial in reversed(in_order)])
        promising = self._promising({name: trial for name, trial in trials.items() if trial.fits})
        slowest_first = sorted(promising.values(), key=lambda trial: -trial.seconds)
        jobs = [(t, n) for t in slowest_first for n in (numbers if t.is_sized else sizing)[1:]]
        run("Other folds", jobs)
        for trial in slowest_first:
            if not trial.is_sized and len(trial.stopped) == len(sizing):
                trial.settle_size()
        jobs = [(t, n) for t in slowest_first for n in numbers if t.is_sized and n not in t.fits]
        run("At their sizes", jobs)
        self.trials |= {name: t for name, t in promising.items() if len(t.fits) == self.n_folds}
        self.failed |= {
            name: t.failures[min(t.failures)] for name, t in trials.items() if t.failures
        }

    @property
    def failure_notes(self) -> list[str]:
        names: dict[str, list[str]] = {}
        for name, reason in self.failed.items():
            names.setdefault(reason, []).append(name)
        return [f"Left out {', '.join(names[why])}, which failed on a fold: {why}" for why in names]

    def repeat(self, trial: Trial, end: float) -> bool:
        """Fit on the next set of folds, which must exist. Return whether there was time for all."""
        numbers = range(len(trial.fits), len(trial.fits) + self.n_folds)
        self._run(
            "Repeating the folds", [(trial, number) for number in numbers], end, is_shown=False
        )
        is_whole = len(trial.fits) == numbers.stop
        for number in () if is_whole else numbers:
            trial.fits.pop(number, None)
        return is_whole

    def out_of_fold(self, trial: Trial) -> Floats:
        """Each row's mean prediction by the models that did not see it; NaN if none was tested."""
        tables = [trial.fits[number].predictions.table for number in range(len(trial.fits))]
        return mean_over_splits(tables, self.splits[: len(tables)], len(self.training.rows))

    def predictions(self, trial: Trial) -> list[Predictions]:
        """For each of `scored_splits`."""
        if len(trial.fits) == self.n_folds:
            return [trial.fits[number].predictions for number in reversed(range(self.n_folds))]
        table = self.out_of_fold(trial)
        return [Predictions(table[test]) for _, test in self.scored_splits]

    def compare(self, stacked: Sequence[Predictions] = ()) -> Comparison:
        """The leaderboard so far, perhaps with a stack's predictions."""
        if not self.trials:
            raise InputError(" ".join(["No candidate could be fitted.", *self.failure_notes]))
        by_fold = {name: self.predictions(trial) for name, trial in self.trials.items()}
        seconds = {name: trial.seconds for name, trial in self.trials.items()}
        # With two classes a geometric mean gains nothing, and a plain one is easier to read.
        combine = pool_geometrically if self.training.task.widths[0] > 2 else greedy_mean
        if stacked:
            by_fold[STACKING], seconds[STACKING] = list(stacked), sum(seconds.values())
        return compare_predictions(
            by_fold, self.scored_splits, self.training, self.metric, seconds, [STACKING], combine
        )

    @property
    def scored_splits(self) -> list[Split]:
        return self.splits[: self.n_folds][::-1]

    def _promising(self, trials: dict[str, Trial]) -> dict[str, Trial]:
        known = self.trials | trials
        if len(known) < 2 or not trials:
            return trials
        table = np.stack([trial.fits[0].predictions.table for trial in known.values()], axis=1)
        start, are_costly = perf_counter(), [t.candidate.spec.is_costly for t in known.values()]
        verdicts = find_hopeless(table, self.training, self.splits[0][1], self.metric, are_costly)
        self.seconds_to_compare = (perf_counter() - start) * self.n_folds**2
        dropped = [
            name
            for name, is_hopeless in zip(known, verdicts, strict=True)
            if is_hopeless and name in trials and trials[name].candidate.may_be_dropped
        ]
        self.hopeless += dropped
        return {name: trial for name, trial in trials.items() if name not in dropped}

    def _run(
        self, label: str, jobs: Iterable[tuple[Trial, int]], end: float, is_shown: bool
    ) -> None:
        jobs = [(trial, number) for trial, number in jobs if not trial.failures]
        with progress(label, len(jobs), self._verbose and bool(jobs) and is_shown) as report:
            n_done = count(1)

            def run(job: tuple[Trial, int]) -> None:
                trial, number = job
                try:
                    with deadline(end):
                        trial.run(number, self.folds[number])
                except DeadlineError:
                    pass
                except (ValueError, ArithmeticError, MemoryError) as error:
                    if not trial.candidate.may_fail:
                        raise
                    trial.failures[number] = str(error) or type(error).__name__
                report(next(n_done))

            map_threads(run, jobs, self.n_threads)
