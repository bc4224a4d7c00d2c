"""Spend a given time: on candidate after candidate, and then on repeating the folds."""

from time import perf_counter

from cobblers.base.progress import progress
from cobblers.base.seeds import derive_seed
from cobblers.selection.folds import shared_splits
from cobblers.workflow.problem.problem import Problem
from cobblers.workflow.study.final_model import final_size
from cobblers.workflow.study.search import Search
from cobblers.workflow.study.trial import Trial

_MOST_REPEATS = 5  # each adds a model for every fold to the file


def spend_budget(
    search: Search, trials: dict[str, Trial], problem: Problem, seed: int, end: float, verbose: bool
) -> None:
    """Leave time for the final fits. The first candidate is scored however short the time is."""
    names = list(trials)
    with progress("Candidates", len(names), verbose) as report:
        search.add({names[0]: trials[names[0]]}, is_shown=False)
        # A few at a time, so that no thread waits through the first fold.
        for first in range(1, len(names), search.n_threads):
            batch = {name: trials[name] for name in names[first : first + search.n_threads]}
            search.add(batch, last_moment(search, end), is_shown=False)
            # Their own final fits may not fit in what is left.
            for name in reversed(batch):
                if perf_counter() > last_moment(search, end):
                    search.trials.pop(name, None)
            report(first + len(batch))
    can_repeat = not search.metric.is_custom and problem.times is None
    if can_repeat and perf_counter() < last_moment(search, end):
        _repeat_folds(search, seed, end)


def _repeat_folds(search: Search, seed: int, end: float) -> None:
    """A candidate that keeps its folds' models gains from more of them."""
    comparison = search.compare()
    for repeat in range(1, _MOST_REPEATS):
        wanted = [
            t
            for name, t in search.trials.items()
            if t.keeps_models and comparison.weights.get(name)
        ]
        if not wanted or perf_counter() > last_moment(search, end):
            return
        splits = shared_splits(
            search.n_folds, search.training, search.metric, derive_seed(seed, f"repeat {repeat}")
        )
        search.add_splits(splits)
        if not all(search.repeat(trial, last_moment(search, end)) for trial in wanted):
            return
        earlier, comparison = comparison, search.compare()
        if comparison.best.score <= earlier.best.score:
            return


def last_moment(search: Search, end: float) -> float:
    """When the search must stop, if every candidate that it has were to be refitted."""
    growth = len(search.training.rows) / len(search.splits[0][0])
    seconds = [
        trial.seconds * growth * (final_size(trial, search) or 1) / (trial.size or 1)
        for trial in search.trials.values()
        if not trial.keeps_models
    ]
    return end - max([sum(seconds) / search.n_threads, *seconds]) - 3 * search.seconds_to_compare
