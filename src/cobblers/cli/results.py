"""Print what was read and how well it was learned."""

from cobblers.cli.terminal import say, show_grid
from cobblers.workflow.errors import listed, quoted
from cobblers.workflow.problem import Problem
from cobblers.workflow.validation import Scores

_LONGEST_HEADINGS = 50


def show_problem(problem: Problem, source: str) -> None:
    features = problem.features
    categorical = [column.name for column in features if not column.dtype.is_numeric()]
    kinds = f"{features.width - len(categorical)} numeric, {len(categorical)} categorical"
    say(f"Read {source}", "bold")
    say(f"Rows: {features.height:,}")
    say(f"Label: {quoted(problem.target)}, with {len(problem.classes)} classes")
    say(f"Features: {kinds}" + (f" ({listed(categorical)})" if categorical else ""))
    say(f"Missing values: {sum(features.null_count().row(0)):,}")
    _show_notes(problem.notes)


def show_scores(scores: Scores, classes: list[str], model: str) -> None:
    say()
    say(f"{model}, {scores.n_folds}-fold cross-validation", "bold")
    say(f"Accuracy: {scores.accuracy:.4f}")
    _show_notes(scores.notes)
    say()
    _show_by_class(scores, classes)
    say()
    say("Confusion matrix (rows: true class, columns: predicted)", "bold")
    _show_confusion(scores, classes)


def _show_notes(notes: list[str]) -> None:
    for note in notes:
        say(f"Note: {note}", "yellow")


def _show_by_class(scores: Scores, classes: list[str]) -> None:
    measures = scores.precision, scores.recall, scores.f1
    counts = scores.confusion.sum(axis=1)
    rows = [
        [name, *(f"{measure[index]:.4f}" for measure in measures), f"{counts[index]:,}"]
        for index, name in enumerate(classes)
    ]
    mean = ["(mean)", *(f"{measure.mean():.4f}" for measure in measures), ""]
    show_grid(["Class", "Precision", "Recall", "F1", "Rows"], [*rows, mean])


def _show_confusion(scores: Scores, classes: list[str]) -> None:
    headings = classes
    if sum(map(len, classes)) > _LONGEST_HEADINGS:
        headings = [f"#{number}" for number in range(1, len(classes) + 1)]
        classes = [f"{heading} {name}" for heading, name in zip(headings, classes, strict=True)]
    rows = [
        [name, *map(str, counts)] for name, counts in zip(classes, scores.confusion, strict=True)
    ]
    show_grid(["", *headings], rows)
