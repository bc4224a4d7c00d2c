"""Collect the report's contents."""

import numpy as np

from cobblers.diagnostics.pairwise import Diversity, diversity
from cobblers.report.contents import (
    Candidate,
    Check,
    ClassResults,
    ErrorCurve,
    Ranking,
    ReportContents,
)
from cobblers.report.page import render_page
from cobblers.workflow.report_data.columns import summarise_data
from cobblers.workflow.report_data.explainers import find_hard_rows, find_influence
from cobblers.workflow.report_data.shapes import find_shapes
from cobblers.workflow.results import StudyResults
from cobblers.workflow.table_model.evaluation import Evaluation


def render_report(study: StudyResults) -> str:
    """One HTML page that needs no network, to be saved as UTF-8."""
    return render_page(report_contents(study))


def report_contents(study: StudyResults) -> ReportContents:
    influence = find_influence(study)
    return ReportContents(
        verdict=study.verdict,
        notes=study.notes,
        seed=study.seed,
        temperature=study.temperature,
        data=summarise_data(study.problem),
        ranking=_ranking(study),
        curves=_curves(study),
        validation=_check(study.validation),
        test=None if study.test is None else _check(study.test),
        test_overlap=study.test_overlap,
        diversity=_diversity(study) if len(study.comparison.oof) > 1 else None,
        influence=influence,
        shapes=find_shapes(study, influence),
        hardest=find_hard_rows(study, influence),
    )


def _diversity(study: StudyResults) -> Diversity:
    answers, y, classes = study.comparison.oof, study.comparison.y, study.problem.classes
    if classes is None:
        return diversity(answers, y, task="regression")
    # Only right or wrong counts, and the tested rows may lack a class.
    hits = {name: 1 * (classes[own.argmax(axis=1)] == y) for name, own in answers.items()}
    return diversity(hits, np.ones(len(y), int), task="classification")


def _ranking(study: StudyResults) -> Ranking:
    comparison = study.comparison
    return Ranking(
        comparison.scoring,
        [Candidate(e.name, e.score, e.stderr, e.p_value, e.fit_seconds) for e in comparison],
        study.chosen,
        study.baseline,
        len(comparison.splits),
        comparison.weights,
        comparison.positive,
    )


def _curves(study: StudyResults) -> dict[str, ErrorCurve]:
    return {
        name: ErrorCurve(sizes[is_known], errors[is_known], basis)
        for name, (sizes, errors, basis) in study.curves.items()
        if (is_known := np.isfinite(errors)).any()
    }


def _check(found: Evaluation) -> Check:
    weights = np.ones(len(found.y)) if found.weights is None else found.weights
    truth, answers, classes = found.y, found.predictions, None
    if found.classes is not None:
        names = [str(label) for label in found.classes]
        positive = 1 if found.positive is None else found.classes.tolist().index(found.positive)
        measures = found.confusion, found.precision, found.recall, found.f1
        classes = ClassResults(names, *measures, positive)
        truth, answers = np.searchsorted(found.classes, found.y), found.table
    return Check(found.scores, truth, answers, weights, classes, found.positives, found.baselines)
