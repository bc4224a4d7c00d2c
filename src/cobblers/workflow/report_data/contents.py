"""Collect the report's contents."""

import numpy as np

from cobblers.diagnostics.pairwise import Diversity, diversity
from cobblers.report.contents import (
    ClassResults,
    ErrorCurve,
    HeldOutResults,
    LeaderboardSummary,
    ReportContents,
)
from cobblers.report.page import render_page
from cobblers.workflow.report_data.columns import summarise_data
from cobblers.workflow.report_data.explainers import find_hard_rows, find_importances
from cobblers.workflow.report_data.shapes import find_shapes
from cobblers.workflow.results import StudyResults
from cobblers.workflow.table_model.evaluation import Evaluation


def render_report(study: StudyResults) -> str:
    """One HTML page that needs no network, to be saved as UTF-8."""
    return render_page(report_contents(study))


def report_contents(study: StudyResults) -> ReportContents:
    forest = find_importances(study)
    return ReportContents(
        verdict=study.verdict,
        notes=study.notes,
        seed=study.seed,
        temperature=study.temperature,
        data=summarise_data(study.problem),
        leaderboard=_leaderboard(study),
        curves=_curves(study),
        validation=_held_out(study.validation),
        test=None if study.test is None else _held_out(study.test),
        test_overlap=study.test_overlap,
        diversity=_diversity(study) if len(study.comparison.oof) > 1 else None,
        forest=forest,
        shapes=find_shapes(study, forest),
        hardest=find_hard_rows(study, forest),
    )


def _diversity(study: StudyResults) -> Diversity:
    answers, y, classes = study.comparison.oof, study.comparison.y, study.problem.classes
    if classes is None:
        return diversity(answers, y, task="regression")
    # Only right or wrong counts, and the tested rows may lack a class.
    hits = {name: 1 * (classes[table.argmax(axis=1)] == y) for name, table in answers.items()}
    return diversity(hits, np.ones(len(y), int), task="classification")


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
    )


def _curves(study: StudyResults) -> dict[str, ErrorCurve]:
    return {
        name: ErrorCurve(sizes[is_known], errors[is_known])
        for name, (sizes, errors) in study.curves.items()
        if (is_known := np.isfinite(errors)).any()
    }


def _held_out(evaluation: Evaluation) -> HeldOutResults:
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
        classes = ClassResults(names, *measures, positive)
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
