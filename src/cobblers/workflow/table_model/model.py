"""A fitted estimator that knows how its table was read, and so can take files."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl

from cobblers.base.errors import InputError, quoted
from cobblers.kernels.layout import Floats
from cobblers.storage.model_file.files import load, load_predictor, read_notes, save
from cobblers.storage.parts import outermost_fitted
from cobblers.storage.stored_reading import TABLE_NOTE, attached_layout
from cobblers.tables import (
    Layout,
    Reading,
    ReadOptions,
    name_columns,
)
from cobblers.workflow.table_model.classes import class_reading
from cobblers.workflow.table_model.deciding import Request
from cobblers.workflow.table_model.drift import Profile
from cobblers.workflow.table_model.inspection import (
    column_kinds,
    describe,
    free_texts,
    known_levels,
    set_threads,
)
from cobblers.workflow.table_model.predictor import TablePredictor

if TYPE_CHECKING:
    from cobblers.workflow.table_model.evaluation import Evaluation


@dataclass(frozen=True, eq=False, repr=False)
class TableModel(TablePredictor):
    """A fitted model that reads new rows as its training table was read.

    Get one from `TableModel.load`, or as the `model` of a study. Each method takes a path, a frame,
    a dict or a list of dicts, and finds columns by name. Its `reading` is a `ReadOptions`. It adds
    what the user should know, such as unseen categories or drift, to a list `notes`.

    Attributes
    ----------
    estimator : estimator
        The model itself, with scikit-learn's interface.
    target : str or None
        The label's column, if the model records it.
    summary : dict
        The results of the study that chose the model, as `cobblers fit --json` prints them.
    layout
        How each column of the training table was read.
    profile
        The training columns' counts and sizes, by which drift is told.
    """

    summary: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        trusted: Iterable[object] = (),
        *,
        n_jobs: int | None = -1,
    ) -> Self:
        """Open a file from `cobblers fit` or `cobblers.save`.

        `trusted` is as for `cobblers.load`. The model predicts on `n_jobs` threads, or with None on
        as many as it was saved with.
        """
        estimator = load(path, trusted)
        layout, target, summary = _training_table(estimator, path)
        if n_jobs is not None:
            set_threads(estimator, n_jobs)
        return cls(estimator, layout, target, summary, n_jobs=n_jobs, profile=_stored_profile(path))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, from which `cobblers.load` gets the estimator."""
        record = {"layout": self.layout.to_json(), "target": self.target, "summary": self.summary}
        record["profile"] = self.profile.to_json()
        save(self.estimator, path, notes={TABLE_NOTE: record} if self.target else None)

    def predict_proba(
        self, data: Any, *, reading: ReadOptions | None = None, notes: list[str] | None = None
    ) -> Floats:
        """An array of probabilities, with a column for each of `classes`."""
        if self.classes is None or not hasattr(self.estimator, "predict_proba"):
            raise InputError("The model gives no probabilities of classes. Use predict.")
        layout, features = self._locate_features(data, reading, [])
        batches = self._batches(data, layout, features, (), reading, [] if notes is None else notes)
        return np.vstack([self._answer(batch, "predict_proba") for batch in batches])

    def overview(self) -> dict[str, Any]:
        """The study's summary, the model's parts and the columns that it needs, as plain data."""
        kinds: dict[str, str] = {name: self.layout.readings[name].kind for name in self.features}
        return self.summary | {
            "task": _task_name(self.estimator, self.classes),
            "target": self.target,
            "classes": None if self.classes is None else self.classes.tolist(),
            "columns": kinds | dict.fromkeys(free_texts(self.estimator), "text"),
            "model": list(describe(self.estimator)),
        }

    def evaluate(
        self,
        data: Any,
        *,
        target: str | None = None,
        weight: str | None = None,
        metric: Any = None,
        threshold: float | None = None,
        reading: ReadOptions | None = None,
        notes: list[str] | None = None,
    ) -> "Evaluation":
        """Score the model on labelled rows, by the usual scores and its own or another metric.

        `target` and `weight` name columns; the label is by default that of training. `threshold`
        replaces the model's own.
        """
        # Imported here, so that a process that only predicts does not wait for the metrics.
        from cobblers.metrics.names import checked_scorer_name
        from cobblers.metrics.scoring import CUSTOM
        from cobblers.workflow.table_model.evaluation import evaluate_table

        if (task := _task_name(self.estimator, self.classes)) not in (
            "regression",
            "classification",
        ):
            raise InputError(f"The model is for {task}, and has no label to be scored on.")
        notes, target = [] if notes is None else notes, target or self.target
        if target is None:
            raise InputError("The model does not record its label. Name it with --target.")
        if not metric and self.summary.get("metric") != CUSTOM:  # a scorer is not saved
            metric = self.summary.get("metric")
        metric = metric and checked_scorer_name(metric, self.classes)
        request = Request.of(self.estimator, threshold, None, notes)
        layout, features, extras = self._locate(data, reading, [target, *filter(None, [weight])])
        if extras[0] in features:
            raise InputError(f"{quoted(extras[0])} is one of the model's features.")
        if extras[0] != self.target:
            label = Reading() if self.classes is None else class_reading(self.classes)
            layout = layout.with_readings({extras[0]: label})
        columns = list(dict.fromkeys([*features, *extras]))
        batches: Iterable[pl.DataFrame]
        batches = self._batches(data, layout, columns, (), reading, notes, labelled=True)
        if callable(metric):  # it may read the features, so they are kept
            batches = list(batches)
        answers = [(*self._answers(batch, request), batch[extras]) for batch in batches]
        tables, choices, labels = zip(*answers, strict=True)
        table, known = np.vstack(tables), pl.concat(labels, how="vertical_relaxed")
        evaluation = evaluate_table(table, known, self.classes, metric, notes, np.hstack(choices))
        if callable(metric):
            is_labelled = known[:, 0].is_not_null()
            X = pl.concat(batches, how="vertical_relaxed").filter(is_labelled)[features]
            rows = X if self._has_names else X.to_numpy()
            evaluation = replace(
                evaluation, X=rows, estimator=self.estimator if threshold is None else None
            )
        return evaluation.as_trained(self.summary, self.classes)


def _task_name(estimator: Any, classes: Any) -> str:
    from sklearn.base import is_outlier_detector  # slow to import

    if not hasattr(estimator, "predict"):
        return "transformation"
    if is_outlier_detector(estimator):
        return "outlier detection"
    return "regression" if classes is None else "classification"


def load_table_predictor(path: str | os.PathLike[str], n_jobs: int) -> TablePredictor:
    """Open a model file only to predict, which for most models needs no scikit-learn."""
    if (predictor := load_predictor(path, n_jobs)) is None:
        return TableModel.load(path, n_jobs=n_jobs)
    layout, target, _ = _training_table(predictor, path)
    return TablePredictor(predictor, layout, target, profile=_stored_profile(path))


def _stored_profile(path: str | os.PathLike[str]) -> Profile:
    """Empty for a model that was saved without one, so that no column is said to drift."""
    match read_notes(path).get(TABLE_NOTE):
        case {"profile": stored}:
            return Profile.from_json(stored)
    return Profile()


def _training_table(
    estimator: Any, path: str | os.PathLike[str]
) -> tuple[Layout, str | None, dict[str, Any]]:
    """The layout, the label and the study's summary, for a model that was read from `path`."""
    names = _column_names(estimator, path)
    match None if names is None else read_notes(path).get(TABLE_NOTE):
        case None:
            return layout_of(estimator, path), None, {}
        case {"layout": noted, "target": str(target), "summary": dict(summary)}:
            layout = attached_layout(estimator) or Layout.from_json(noted)
            if {*(names or ()), target} <= set(layout.names):
                return layout, target, summary
    raise InputError(f"{path} is damaged: its record of the table does not suit the model.")


def _column_names(estimator: Any, holder: object) -> list[str] | None:
    fitted = outermost_fitted(estimator)
    names = getattr(fitted, "feature_names_in_", None)
    has_columns = names is not None or hasattr(fitted, "n_features_in_")
    if not has_columns or getattr(fitted, "n_outputs_", 1) != 1:
        raise InputError(f"{holder} must hold a model that was fitted to one label of a table.")
    return None if names is None else list(names)


def layout_of(estimator: Any, holder: object) -> Layout:
    """For a model from Python: what its parts know of the columns. Errors name `holder`."""
    if (names := _column_names(estimator, holder)) is None:
        return Layout.of_names(name_columns([""] * outermost_fitted(estimator).n_features_in_))
    attached = attached_layout(estimator)
    if attached and set(attached.names).issuperset(names):
        return replace(attached, readings={name: attached.readings[name] for name in names})
    layout, levels = Layout.of_names(names, column_kinds(estimator)), known_levels(estimator)
    category = Reading("category", numeric_codes=True)
    return layout.with_readings(dict.fromkeys(levels, category)).with_levels(levels)
