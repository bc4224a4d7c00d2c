"""Every path against scikit-learn, on synthetic tables, as one table of ratios."""

import argparse
import re
import warnings
from time import perf_counter

from threadpoolctl import threadpool_limits

from support import estimator_cases, process_cases, tool_cases
from support.harness import print_line, print_machine
from support.ratios import NOISE, Case, Outcome
from support.timing import THREADS

_HEADINGS = ("job", "model (members)", "input", "against", "ours", "theirs", "ratio", "target")
_METHOD = f"""\
A ratio is theirs over ours, so more is better; a tie is within {NOISE:.0%} or a millisecond.
No row may be slower. Only growth, foreign members and the command's start have other targets.
Times are the best of a few where a call is quick, without compilation except in the first run.
Both sides get the same input and members; for strings, scikit-learn's follows an OrdinalEncoder.
Its learners that are not trees follow a StandardScaler, and for strings a OneHotEncoder.
Large tables get few members, so preparing the table weighs more than it would in use.
Scores are accuracy or R2 on new rows, ours first. Less accurate means three standard errors
behind, both over the rows and over five seeds.
"""
_WORST_SHOWN = 10


def _amount(figure: float, unit: str) -> str:
    if unit == "s" and figure < 1:
        figure, unit = 1000 * figure, "ms"
    return f"{figure:.3g} {unit}"


def _print_row(case: Case, outcome: Outcome) -> None:
    amounts = (_amount(figure, outcome.unit) for figure in (outcome.ours, outcome.theirs))
    ratios = (f"{outcome.ratio:.2f}x", f"{case.target:.2g}x {case.verdict(outcome)}")
    print_line([case.job, case.model, case.data, case.against, *amounts, *ratios, outcome.scores])


def _print_headings() -> None:
    print_line([*_HEADINGS, "scores"])
    print_line(["---"] * (len(_HEADINGS) + 1))


def _print_worst(results: list[tuple[Case, Outcome]]) -> None:
    def is_met(case: Case, outcome: Outcome) -> bool:
        return case.verdict(outcome) in ("holds", "tie")

    n_missed = sum(not is_met(*result) for result in results)
    verdict = f"{n_missed} miss" if n_missed else "none is slower, beyond noise or a millisecond"
    print(f"\nOf {len(results)} rows, {verdict}. The worst:\n")
    _print_headings()
    in_order = sorted(results, key=lambda own: (is_met(*own), own[1].ratio / own[0].target))
    for result in in_order[: max(n_missed, _WORST_SHOWN)]:
        _print_row(*result)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "patterns",
        nargs="*",
        help="regular expressions that 'job: model: input: against' must all match",
    )
    parser.add_argument("--threads", type=int, default=THREADS, help="with 1, CPU time is measured")
    parser.add_argument("--list", action="store_true", help="name the rows, and run nothing")
    options = parser.parse_args()
    cases = [
        case
        for module in (estimator_cases, tool_cases, process_cases)
        for case in module.cases()
        if all(re.search(pattern, str(case)) for pattern in options.patterns)
    ]
    if not cases:
        parser.error("no row matches; --list names them all")
    if options.list:
        print(*cases, sep="\n")
        return

    print_machine(options.threads)
    print(_METHOD)
    _print_headings()
    warnings.simplefilter("ignore")  # scikit-learn objects to out-of-bag scores from few members
    results, start = [], perf_counter()
    with threadpool_limits(options.threads):
        for case in cases:
            results.append((case, case.run(options.threads)))
            _print_row(*results[-1])
    _print_worst(results)
    print(f"\nTook {perf_counter() - start:.0f} s.")


if __name__ == "__main__":
    main()
