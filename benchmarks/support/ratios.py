"""A line of the ratio table, and the race that gives it."""

from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter, process_time

NOISE = 0.1  # between two runs of the same code
NEGLIGIBLE_SECONDS = 0.001

_MOST_REPEATS, _SECONDS_FOR_REPEATS = 15, 0.15


@dataclass(frozen=True)
class Outcome:
    ours: float
    theirs: float
    unit: str = "s"
    scores: str = ""
    is_less_accurate: bool = False

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours


@dataclass(frozen=True)
class Case:
    job: str
    model: str
    data: str
    run: Callable[[int], Outcome]  # given the number of threads
    target: float = 1.0  # the least ratio of theirs to ours
    against: str = "scikit-learn"

    def __str__(self) -> str:
        return f"{self.job}: {self.model}: {self.data}: {self.against}"

    def verdict(self, outcome: Outcome) -> str:
        if outcome.is_less_accurate:
            return "LESS ACCURATE"
        if outcome.ratio >= self.target:
            return "holds"
        is_noise = self.target == 1 and outcome.ratio >= 1 - NOISE
        excess = outcome.ours - outcome.theirs / self.target
        if is_noise or (outcome.unit == "s" and excess <= NEGLIGIBLE_SECONDS):
            return "tie"
        return "SLOWER" if self.target == 1 else "MISSED"


def clock_for(threads: int) -> Callable[[], float]:
    """One thread is timed by the processor's clock, which other programs disturb less."""
    return process_time if threads == 1 else perf_counter


def best_seconds(call: Callable[[], object], threads: int) -> float:
    clock, times = clock_for(threads), []
    while len(times) < _MOST_REPEATS and sum(times) < _SECONDS_FOR_REPEATS:
        start = clock()
        call()
        times.append(clock() - start)
    return min(times)


def race(ours: Callable[[], object], theirs: Callable[[], object], threads: int) -> Outcome:
    ours()  # may compile
    return Outcome(best_seconds(ours, threads), best_seconds(theirs, threads))
