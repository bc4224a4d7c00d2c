"""Collect the report's contents."""

import numpy as np
from threadpoolctl import threadpool_limits

from cobblers.diagnostics.pairwise import Diversity, diversity
from cobblers.report.contents import (
    ClassResults,
    ErrorCurve,
    HeldOutImportances,
    HeldOutResults,
    LeaderboardSummary,
    ReportContents,
)
from cobblers.report.page import render_page
from cobblers.workflow.report_data.columns import summarise_data
from cobblers.workflow.report_data.effects import find_effects
from cobblers.workflow.report_data.errors import break_down_errors, find_coverage, find_hard_rows
from cobblers.workflow.report_data.importances import find_importances
from cobblers.workflow.results import StudyResults, hopeless_note
from cobblers.workflow.table_model.evaluation import Evaluation


def render_report(study: StudyResults) -> str:
    """One HTML page that needs no network, to be saved as UTF-8."""
    return render_page(report_contents(study))


def report_contents(study: StudyResults) -> ReportContents:
    threshold = 0.5 if study.threshold is None else study.threshold.value
    validation = _held_out(study.validation, threshold)
    with threadpool_limits(1):  # the report has threads of its own
        shuffling = find_importances(study)
        ranked, clear = _ranked_columns(study, shuffling)
        effects = find_effects(study, clear)
    return ReportContents(
        verdict=study.verdict,
        notes=[note for note in study.notes if note != hopeless_note(study.hopeless)],
        seed=study.seed,
        temperature=study.temperature,
        data=summarise_data(study.problem),
        leaderboard=_leaderboard(study),
        curves=_curves(study),
        validation=validation,
        test=None if study.test is None else _held_out(study.test, threshold),
        test_overlap=study.test_overlap,
        diversity=_diversity(study) if len(study.comparison.oof) > 1 else None,
        shuffling=shuffling,
        effects=effects,
        errors=break_down_errors(study, validation, clear or ranked),
        hardest=find_hard_rows(study, validation, ranked),
        coverage=find_coverage(study),
    )


def _ranked_columns(
    study: StudyResults, shuffling: HeldOutImportances | None
) -> tuple[list[str], list[str]]:
    """The most important first; and those alone that are clearly important."""
    if shuffling is None:
        return study.problem.features.columns, []
    found = shuffling.importances
    order = np.argsort(-found.mean, kind="stable")
    return [found.names[j] for j in order], [found.names[j] for j in order if found.is_clear[j]]


def _diversity(study: StudyResults) -> Diversity:
    """For classes, by the probability of the label within each class, and the classes count alike.

    With a rare class, all members get the same rows wrong: those of that class.
    """
    answers, y = study.comparison.oof, study.problem.coded_y[study.comparison.rows]
    if study.problem.classes is None:
        return diversity(answers, y, task="regression")
    counts, deviations = np.bincount(y)[y], {}
    for name, table in answers.items():
        stated = table[np.arange(len(y)), y]
        deviations[name] = (stated - np.bincount(y, stated)[y] / counts).round(12) / np.sqrt(counts)
    return diversity(deviations, np.zeros(len(y)), task="regression")


def _leaderboard(study: StudyResults) -> LeaderboardSummary:
    comparison = study.comparison
    return LeaderboardSummary(
        comparison.scoring,
        comparison.entries,
        study.chosen,
        study.baseline,
        len(comparison.splits),
        comparison.weights,
        comparison.positive,
        study.other_scores,
        study.hopeless,
    )


def _curves(study: StudyResults) -> dict[str, ErrorCurve]:
    return {
        name: ErrorCurve(sizes[is_known], errors[is_known])
        for name, (sizes, errors) in study.curves.items()
        if (is_known := np.isfinite(errors)).any()
    }


def _held_out(evaluation: Evaluation, threshold: float) -> HeldOutResults:
    weights = np.ones(len(evaluation.y)) if evaluation.weights is None else evaluation.weights
    truth, answers, classes = evaluation.y, evaluation.predictions, None
    if evaluation.classes is not None:
        names = [str(label) for label in evaluation.classes]
        positive = (
            1
            if evaluation.positive is None
            else evaluation.classes.tolist().index(evaluation.positive)
        )
        measures = evaluation.confusion, evaluation.precision, evaluation.recall, evaluation.f1
        classes = ClassResults(names, *measures, positive, threshold)
        truth, answers = np.searchsorted(evaluation.classes, evaluation.y), evaluation.table
    return HeldOutResults(
        evaluation.scores,
        truth,
        answers,
        weights,
        classes,
        evaluation.positives,
        evaluation.baselines,
    )
