"""Print what was read, and how well it was learned."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from cobblers.base.errors import listed, quoted
from cobblers.cli.terminal import format_score, say, show_grid, show_notes
from cobblers.report.wording import rounded_like

if TYPE_CHECKING:
    from cobblers.workflow.problem.problem import Problem
    from cobblers.workflow.study.study import Study
    from cobblers.workflow.table_model.evaluation import Evaluation

_LONGEST_HEADINGS = 50
_MOST_CLASSES_IN_A_MATRIX = 12


def show_problem(problem: "Problem") -> None:
    features, classes = problem.features, problem.classes
    say(f"Read {problem.source}", "bold")
    say(f"Rows: {features.height:,}")
    detail = "" if classes is None else f", {len(classes)} classes: {_listed(classes)}"
    say(f"Target: {quoted(problem.target)} ({problem.task}{detail})")
    kinds = {pl.String: "category", pl.Enum: "category", pl.Datetime: "time"}
    by_name = {column.name: kinds.get(type(column.dtype), "number") for column in features}
    _show_columns(by_name | dict.fromkeys(problem.texts, "text"), listed)
    if n_missing := sum(features.null_count().row(0)):
        say(f"Missing values: {n_missing:,}")
    for reason, names in _by_value(problem.dropped).items():
        hint = "; see --keep" if reason == "identifier" else ""
        say(f"Dropped ({reason}): {listed(names)}{hint}")
    show_notes(problem.notes)
    say()


def show_study(study: "Study") -> None:
    say()
    say(f"Leaderboard, on {len(study.comparison.splits)} folds", "bold")
    _show_leaderboard(study.summary())
    show_notes(study.notes[len(study.problem.notes) :])
    say()
    show_evaluation(study.validation, f"{study.chosen}, on all folds' rows together")
    if study.test:
        say()
        overlap = (
            f", of which {study.test_overlap:,} repeat a training row" if study.test_overlap else ""
        )
        show_evaluation(study.test, f"On the {len(study.test.y):,} test rows{overlap}")
    say()
    say(study.verdict, "bold")


def show_evaluation(evaluation: "Evaluation", title: str) -> None:
    say(title, "bold")
    labels = evaluation.labels
    say(_scores_line(evaluation.scores, labels))
    if evaluation.guess is not None:
        guess = "the training rows' shares of the classes"
        if evaluation.classes is None:
            guess = f"{format_score(evaluation.guess[0])} for every row"
        say(f"Guessing {guess}: {_scores_line(evaluation.baselines, labels)}")
    show_notes([f"{labels[name]} has no value: {why}" for name, why in evaluation.unscored.items()])
    if evaluation.classes is None:
        return
    classes, confusion = list(map(str, evaluation.classes)), evaluation.confusion
    measures = np.column_stack([evaluation.precision, evaluation.recall, evaluation.f1])
    headings = [f"as {name}" for name in classes]
    if len(classes) > _MOST_CLASSES_IN_A_MATRIX:
        headings = []
    elif sum(map(len, classes)) > _LONGEST_HEADINGS:
        classes = [f"#{place + 1} {name}" for place, name in enumerate(classes)]
        headings = [f"as #{place + 1}" for place in range(len(classes))]
    count = "{:,}".format if evaluation.weights is None else "{:,.6g}".format
    rows = [
        [name, *map("{:.4f}".format, scores), *map(count, [counts.sum(), *counts[: len(headings)]])]
        for name, scores, counts in zip(classes, measures, confusion, strict=True)
    ]
    total = "rows" if evaluation.weights is None else "weight"
    show_grid(["class", "precision", "recall", "F1", total, *headings], rows)


def show_model(overview: Mapping[str, Any]) -> None:
    for line in overview["model"]:
        say(line)
    say()
    if overview["target"]:
        say(f"Target: {quoted(overview['target'])} ({overview['task']})")
    if overview["classes"]:
        say(f"Classes: {_listed(overview['classes'])}")
    _show_columns(overview["columns"], lambda names: ", ".join(map(repr, names)))
    if "leaderboard" in overview:
        say()
        say(f"Leaderboard, from {overview['rows']:,} rows", "bold")
        _show_leaderboard(overview)
        show_notes(overview["notes"])
        say(overview["verdict"], "bold")


def _show_columns(kinds: Mapping[str, str], as_list: Callable[[list[str]], str]) -> None:
    headings = {
        "number": "Numbers",
        "category": "Categories",
        "time": "Dates",
        "duration": "Durations",
    }
    for kind, names in _by_value(kinds).items():
        say(f"{headings.get(kind, 'Text')} ({len(names):,}): {as_list(names)}")


def _show_leaderboard(summary: Mapping[str, Any]) -> None:
    sizes, others = summary["sizes"], summary.get("other_scores", {})  # earlier files have none
    rows = [
        [
            row["name"],
            format_score(row["score"]),
            _stderr(row["stderr"], row["score"]),
            *(format_score(scores[row["name"]]) for scores in others.values()),
            str(sizes.get(row["name"], "")),
        ]
        for row in summary["leaderboard"]
    ]
    show_grid(
        [
            "",
            summary.get("metric_label", summary["metric"]),
            "stderr",
            *others,
            "size" if sizes else "",
        ],
        rows,
    )
    if weights := summary["weights"]:
        say("Weights: " + ", ".join(f"{name} {share:.2f}" for name, share in weights.items()))
    if temperature := summary["temperature"]:
        say(f"Probabilities are calibrated, with a temperature of {temperature:.3g}.")


def _scores_line(scores: Mapping[str, float], labels: Mapping[str, str]) -> str:
    return "  ".join(f"{labels[name]} {format_score(score)}" for name, score in scores.items())


def _by_value(mapping: Mapping[str, str]) -> dict[str, list[str]]:
    grouped: dict[str, list[str]] = {}
    for key, value in mapping.items():
        grouped.setdefault(value, []).append(key)
    return grouped


def _listed(classes: Any) -> str:
    return listed(list(map(str, classes)))


def _stderr(stderr: float | None, score: float | None) -> str:
    return "-" if stderr is None or score is None else rounded_like(stderr, score)
